// `theo`: turns the flags into a job, and its outcome into an exit status.
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <csignal>
#include <iostream>

#include "absl/synchronization/mutex.h"
#include "absl/time/clock.h"
#include "client/cli/commands/commands.h"
#include "client/cli/commands/gas.h"
#include "client/cli/flags.h"
#include "client/cli/system/exit_status.h"
#include "client/cli/system/interrupt.h"
#include "client/cli/table/status.h"
#include "client/probe/command.h"

namespace theo::cli {
namespace {

absl::StatusOr<DaemonChoice> ChooseDaemon(const Flags& flags) {
  const TlsOptions& tls = flags.tls;
  const bool use_tls =
      flags.use_tls || !tls.ca_file.empty() || !tls.cert_file.empty() || !tls.server_name.empty();
  if (!flags.server && flags.command != "health") {
    if (use_tls) return Unreadable("TLS needs --server");
    DaemonChoice own{.backend = flags.backend};
    if (flags.command == "solve") own.service = "linear";
    if (flags.command == "gas") own.service = "gas";
    return own;
  }
  ConnectOptions server;
  if (flags.server) server.address = *flags.server;
  if (use_tls) server.tls = tls;
  server.connect_timeout = std::chrono::milliseconds(std::llround(flags.connect_seconds * 1000));
  return DaemonChoice{.server = server};
}

absl::Status CheckSettings(const v1::Settings& settings) {
  const bool paper = settings.accuracy() == v1::ACCURACY_PAPER;
  if (paper && settings.method() == v1::METHOD_CLOSED_FORM) {
    return Unreadable("--accuracy paper is a grid, not a closed form");
  }
  if (!paper && settings.has_paper_grid()) {
    return Unreadable("--price-steps and --time-step need --accuracy paper");
  }
  return absl::OkStatus();
}

absl::StatusOr<Ladder> ChooseLadder(const Flags& flags) {
  const auto read = [](const char* flag, absl::string_view text, bool fractions) {
    const absl::StatusOr<std::vector<double>> shifts = ReadShifts(text, fractions);
    return shifts.ok() ? shifts : Within(flag, shifts.status());
  };
  const char* usual_spots = flags.vol_shifts || flags.day_shifts ? "0" : "-10%:10%:5%";
  Ladder ladder;
  THEO_ASSIGN_OR_RETURN(ladder.spot_shifts,
                        read("--spot-shifts", flags.spot_shifts.value_or(usual_spots), true));
  THEO_ASSIGN_OR_RETURN(ladder.vol_shifts,
                        read("--vol-shifts", flags.vol_shifts.value_or("0"), true));
  THEO_ASSIGN_OR_RETURN(ladder.day_shifts,
                        read("--day-shifts", flags.day_shifts.value_or("0"), false));
  if (std::ranges::min(ladder.spot_shifts) <= -1)
    return Unreadable("--spot-shifts: must be above -100%");
  if (std::ranges::min(ladder.day_shifts) < 0) return Unreadable("--day-shifts: must be 0 or more");
  return ladder;
}

absl::StatusOr<Job> MakeJob(Flags flags) {
  if (flags.watch.follow_clock) flags.assumptions.as_of = "now";
  const bool aligned = flags.format == "auto" ? isatty(STDOUT_FILENO) : flags.format == "table";
  Job job{.file = flags.file,
          .settings = flags.settings,
          .greeks = flags.greeks,
          .layout = aligned ? Layout::kAligned : Layout::kCsv};
  THEO_ASSIGN_OR_RETURN(job.assumptions, ReadAssumptions(flags.assumptions, absl::Now()));
  THEO_ASSIGN_OR_RETURN(job.daemon, ChooseDaemon(flags));
  THEO_RETURN_IF_ERROR(CheckSettings(job.settings));
  return job;
}

absl::StatusOr<SolveJob> MakeSolveJob(SolveJob job, const Assumptions& assumptions) {
  if (job.matrix_file == "-" && job.rhs_file == "-") {
    return Unreadable("only one of A and B can come from standard input");
  }
  if (job.json && job.out == "-") return Unreadable("--json and --out - would mix their output");
  job.decimal = assumptions.decimal;
  return job;
}

int Run(const Flags& flags, Messages& messages) {
  const std::string& command = flags.command;
  const auto exit_status = [&](const absl::Status& status, int on_error = kFailed) {
    if (status.ok()) return 0;
    messages.Say(status.message());
    return on_error;
  };
  const absl::StatusOr<Job> job = MakeJob(flags);
  if (!job.ok()) return exit_status(job.status(), kWrongCall);
  if (command == "price") return exit_status(RunPrice(*job, messages));
  if (command == "implied-vol") return exit_status(RunImpliedVol(*job, messages));
  if (command == "chain") return exit_status(RunChain(*job, messages));
  if (command == "watch") return exit_status(RunWatch(*job, flags.watch, messages));
  if (command == "health") return exit_status(RunHealth(*job->daemon.server));
  if (command == "gas") return RunGasOnDaemon(flags.gas, job->daemon, messages);
  if (command == "solve") {
    const absl::StatusOr<SolveJob> solve = MakeSolveJob(flags.solve, job->assumptions);
    if (!solve.ok()) return exit_status(solve.status(), kWrongCall);
    return exit_status(RunSolve(*solve, job->daemon, messages));
  }
  if (command == "scenario") {
    const absl::StatusOr<Ladder> ladder = ChooseLadder(flags);
    if (!ladder.ok()) return exit_status(ladder.status(), kWrongCall);
    return exit_status(RunScenario(*job, *ladder, flags.totals, messages));
  }
  const absl::StatusOr<Daemon> daemon = Daemon::Open(job->daemon);
  if (!daemon.ok()) return exit_status(daemon.status());
  return probe::Run(flags.probe, daemon->connect_options());
}

int Main(int argc, char** argv) {
  const std::variant<Flags, int> parsed = ParseFlags(argc, argv);
  if (const int* status = std::get_if<int>(&parsed)) return *status;
  Messages messages(std::cerr, isatty(STDERR_FILENO));
  const int status = Run(std::get<Flags>(parsed), messages);
  // A shell stops its script only if the signal itself ends the command.
  if (status != 0 && Interrupt::caught() != 0) std::raise(Interrupt::caught());
  return status;
}

}  // namespace
}  // namespace theo::cli

int main(int argc, char** argv) {
  // It slows each of gRPC's locks; see docs/tuning.md.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  return theo::cli::Main(argc, argv);
}
