// theo-bench: runs the named benchmarks and prints their figures.
#include <unistd.h>
#include <CLI/CLI.hpp>
#include <fstream>
#include <functional>
#include <iostream>
#include <map>

#include "absl/synchronization/mutex.h"
#include "engine/base/affinity.h"
#include "tests/bench/benchmarks.h"
#include "tests/bench/report.h"
#include "tests/bench/stress.h"
#include "tests/bench/transport/transport.h"
#include "tests/gas/gas_bench.h"
#include "tests/mpi/gas_mpi_bench.h"
#include "tests/support/gpu.h"

namespace {

using theo::bench::Json;

std::string ProcessorName() {
  std::ifstream info("/proc/cpuinfo");
  for (std::string line; std::getline(info, line);) {
    if (line.starts_with("model name")) return line.substr(line.find(':') + 2);
  }
  return "unknown";
}

bool HasError(const Json& figures) {
  return figures.is_structured() &&
         (figures.contains("error") ||
          (theo::testing::GpuIsRequired() && figures.contains("skipped")) ||
          std::any_of(figures.begin(), figures.end(), HasError));
}

}  // namespace

int main(int argc, char** argv) {
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);  // As in theod.
  namespace bench = theo::bench;
  std::string backend = "auto";
  bench::ManyUnderlyingsLoad load;
  const std::vector<std::pair<std::string, std::function<Json()>>> benchmarks = {
      {"cpu", bench::Cpu},
      {"peers", bench::Peers},
      {"stream", [&] { return bench::PutsOnStream(backend); }},
      {"tick", [&] { return bench::TickReadOff(backend); }},
      {"tick-solved", [&] { return bench::TickSolved(backend); }},
      {"sheet", [&] { return bench::Sheets(backend, load.daemon_flags); }},
      {"many", [&] { return bench::ManyUnderlyings(backend, 3, load); }},
      {"idle", [&] { return bench::IdleGaps(backend); }},
      {"overload", [&] { return bench::Overload(backend, load.daemon_flags); }},
      {"stress", [&] { return bench::Stress(backend); }},
      {"beside-jobs", [&] { return bench::BesideJobs(backend, load.daemon_flags); }},
      {"engine", [&] { return bench::InProcess(backend); }},
      {"renewal", [&] { return bench::Renewals(backend); }},
      {"market", [&] { return bench::WholeMarket(backend); }},
      {"fit", [&] { return bench::Fits(backend); }},
      {"fit-peers", bench::FitPeers},
      {"kernel", bench::Kernels},
      {"paper", bench::Paper},
      {"errors", [&] { return bench::Errors(backend); }},
      {"gas", bench::Gas},
      {"gas-mpi", bench::GasMpi},
      {"linear", bench::Linear},
  };

  CLI::App app("theo-bench: the benchmarks, each beside its baseline in the same run.",
               "theo-bench");
  app.set_version_flag("--version", "theo-bench " THEO_VERSION);
  app.footer("Example:\n  theo-bench kernel engine --backend cuda");
  std::vector<std::string> names;
  app.add_option("benchmarks", names, "Which to run; all by default")
      ->check(CLI::IsMember(benchmarks));
  app.add_option("--backend", backend, "For those that price through an engine or a daemon")
      ->check(CLI::IsMember({"auto", "cuda", "cpu"}))
      ->capture_default_str();
  // Programs have always read JSON from a pipe.
  bool json = isatty(STDOUT_FILENO) == 0;
  app.add_flag("--json,!--table", json, "By default, a terminal gets tables and a pipe JSON");
  app.add_option("--pollers", load.pollers,
                 "many: the daemon's pollers, or 0 for its default settings")
      ->capture_default_str();
  app.add_option("--connections", load.connections, "many: client connections")
      ->capture_default_str();
  app.add_option("--rate", load.ticks_per_second, "many: ticks a second in all")
      ->capture_default_str();
  app.add_option("--ticks-per-message", load.ticks_per_message, "many: ticks that are due together")
      ->capture_default_str();
  app.add_option(
         "--daemon-flag", load.daemon_flags,
         "many, sheet, overload, beside-jobs: a flag for the daemon, as in --daemon-flag=--lanes=2")
      ->allow_extra_args(false);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }

  Json figures = {
      {"format_version", 1}, {"processor", ProcessorName()}, {"cores", theo::base::UsableCores()}};
  for (const auto& [name, run] : benchmarks) {
    if (!names.empty() && std::find(names.begin(), names.end(), name) == names.end()) continue;
    std::cerr << "running " << name << '\n';
    try {
      figures[name] = run();
    } catch (const std::exception& error) {
      figures[name] = {{"error", error.what()}};
    }
  }
  if (json) {
    std::cout << figures.dump(2) << '\n';
  } else {
    bench::PrintReport(figures, std::cout);
  }
  return HasError(figures) ? 1 : 0;
}
