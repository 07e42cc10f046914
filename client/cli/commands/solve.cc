#include "client/cli/commands/solve.h"

#include <filesystem>
#include <nlohmann/json.hpp>

#include "absl/strings/str_format.h"
#include "client/cli/jobs/words.h"
#include "client/cli/linear/solution_file.h"
#include "client/cli/linear/system_reader.h"
#include "client/cli/system/interrupt.h"
#include "client/cli/table/writer.h"
#include "theo/client.h"

namespace theo::cli {
namespace {

absl::StatusOr<NamedBytes> OpenInput(const std::string& name, const SolveJob& job) {
  if (std::error_code absent; job.out && std::filesystem::equivalent(name, *job.out, absent)) {
    return Unreadable("--out would replace the input ", name);
  }
  absl::StatusOr<ByteSource> source = OpenBytes(name);
  if (!source.ok()) return InFile(name, source.status());
  return NamedBytes{name, *std::move(source)};
}

absl::StatusOr<SystemReader> OpenSystem(const SolveJob& job, Messages& messages) {
  THEO_ASSIGN_OR_RETURN(NamedBytes matrix, OpenInput(job.matrix_file, job));
  std::optional<NamedBytes> rhs;
  if (job.rhs_file) {
    THEO_ASSIGN_OR_RETURN(rhs, OpenInput(*job.rhs_file, job));
  }
  if (job.out) THEO_RETURN_IF_ERROR(CheckWritable(*job.out));
  return SystemReader::Open(std::move(matrix), std::move(rhs), job.decimal, messages);
}

std::string ProgressLine(const v1::LinearProgress& progress) {
  const auto& residuals = progress.relative_residuals();
  if (residuals.empty()) return Word(progress.method()) + ": solving";
  return absl::StrFormat("%s: iteration %d, residual %.1e", Word(progress.method()),
                         progress.first_iteration() + residuals.size() - 1, *residuals.rbegin());
}

absl::StatusOr<LinearSolution> Solve(SystemReader& system, const SolveJob& job,
                                     const DaemonChoice& choice, Messages& messages) {
  const Interrupt interrupt;
  THEO_ASSIGN_OR_RETURN(const Daemon daemon, Daemon::Open(choice));
  THEO_ASSIGN_OR_RETURN(const Client client, Client::Connect(daemon.connect_options()));
  v1::LinearSetup setup;
  setup.set_size(system.size());
  *setup.mutable_settings() = job.settings;
  const auto upload = [&] {
    messages.ShowState(
        absl::StrCat("reading A: ", static_cast<int>(100 * system.share_done()), "%"));
    return system.NextUpload();
  };
  const SolveOptions options{
      .job = {.stop = interrupt.token(),
              .on_queued = [&](const auto& queued) { messages.ShowState(Describe(queued)); }},
      .on_progress = [&](const auto& progress) { messages.ShowState(ProgressLine(progress)); }};
  absl::StatusOr<LinearSolution> solution = client.SolveStreamed(setup, upload, options);
  if (interrupt.token().stop_requested()) return Interrupted();
  return solution;
}

std::string Summary(const v1::LinearResult& result) {
  std::string effort;
  if (result.iterations() > 0) effort += Counted(result.iterations(), "iteration") + ", ";
  if (result.restarts() > 0) effort += Counted(result.restarts(), "restart") + ", ";
  return absl::StrFormat("%s on %s, %srelative residual %.2g, %.2g s", Word(result.method()),
                         Hardware(result.backend()), effort, result.relative_residual(),
                         result.solve_seconds());
}

std::string Json(const LinearSolution& solution, bool with_x) {
  const v1::LinearResult& result = solution.result;
  nlohmann::ordered_json out = {{"format_version", 1},
                                {"status", Word(result.status())},
                                {"method", Word(result.method())},
                                {"backend", Word(result.backend())},
                                {"size", solution.x.size()},
                                {"iterations", result.iterations()},
                                {"restarts", result.restarts()},
                                {"relative_residual", result.relative_residual()},
                                {"solve_seconds", result.solve_seconds()},
                                {"detail", result.detail()}};
  if (with_x) out["x"] = solution.x;
  return out.dump(2) + "\n";
}

}  // namespace

absl::Status RunSolve(const SolveJob& job, const DaemonChoice& daemon, Messages& messages) {
  THEO_ASSIGN_OR_RETURN(SystemReader system, OpenSystem(job, messages));
  THEO_ASSIGN_OR_RETURN(const LinearSolution solution, Solve(system, job, daemon, messages));
  const v1::LinearResult& result = solution.result;
  if (!result.detail().empty()) messages.Say(result.detail());
  if (solution.converged()) {
    messages.Say("converged: ", Summary(result));
    if (job.out) THEO_RETURN_IF_ERROR(WriteSolution(*job.out, solution.x));
    if (job.json) return WriteText(Json(solution, /*with_x=*/!job.out), stdout);
    return job.out ? absl::OkStatus() : WriteText(SolutionCsv(solution.x), stdout);
  }
  if (job.json) THEO_RETURN_IF_ERROR(WriteText(Json(solution, /*with_x=*/false), stdout));
  return absl::AbortedError(absl::StrCat("failed (", Word(result.status()), "): ", Summary(result),
                                         "; ", job.out.value_or("x"), " is not written"));
}

}  // namespace theo::cli
