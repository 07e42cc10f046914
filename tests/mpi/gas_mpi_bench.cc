#include "tests/mpi/gas_mpi_bench.h"

#include <oneapi/tbb/task_arena.h>

#include <algorithm>
#include <barrier>
#include <chrono>
#include <filesystem>
#include <fstream>
#include <list>
#include <map>
#include <set>
#include <span>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include "absl/strings/str_cat.h"
#include "engine/base/affinity.h"
#include "engine/gas/device.h"
#include "tests/gas/must.h"
#include "tests/mpi/mpirun.h"
#include "tests/support/process.h"

namespace theo::bench {
namespace {

using Json = nlohmann::ordered_json;
using testing::Command;

constexpr char kProgram[] = "theo-gas-mpi";
constexpr int kSide = 72;
constexpr int kLayersPerRank = 384;
constexpr int kRounds = 10;
constexpr double kRunSeconds = 0.6;
constexpr double kSlowedRunSeconds = 8;  // What the balanced run would take without balancing.
constexpr std::chrono::seconds kPatience(60);

struct Cores {
  std::vector<int> order;  // One hardware thread of every core, and then their siblings.
  int physical = 0;
};

Cores FindCores() {
  Cores cores;
  std::vector<int> siblings;
  std::set<std::string> seen;
  for (const int core : base::AllowedCores()) {
    std::string group = absl::StrCat(core);
    std::ifstream("/sys/devices/system/cpu/cpu" + group + "/topology/thread_siblings_list") >>
        group;
    (seen.insert(group).second ? cores.order : siblings).push_back(core);
  }
  cores.physical = static_cast<int>(cores.order.size());
  cores.order.insert(cores.order.end(), siblings.begin(), siblings.end());
  return cores;
}

// Takes half of a core from whatever else runs there.
std::jthread Spin(int core) {
  return std::jthread([core](const std::stop_token& stop) {
    base::SettleThread("spinner", {core});
    const auto end = std::chrono::steady_clock::now() + kPatience;
    while (!stop.stop_requested() && std::chrono::steady_clock::now() < end) continue;
  });
}

struct Timed {
  double step_seconds = 0;
  std::string detail;
};

class Launcher {
 public:
  explicit Launcher(std::vector<int> cores) : cores_(std::move(cores)) {}

  Timed Together(int ranks, int steps, bool balance = true) const {
    std::vector<Command> commands;
    for (int rank = 0; rank < ranks; ++rank) commands.push_back(Rank(rank, ranks, steps));
    if (!balance) commands[0].emplace_back("--no-balance");
    testing::Process run(testing::UnderMpirun(commands));
    return Finish(run, steps);
  }

  // The slowest of as many one-rank runs at once, which exchange nothing and never wait.
  double SideBySide(int ranks, int steps) const {
    std::vector<Command> commands;
    for (int rank = 0; rank < ranks; ++rank) {
      // Launchers that start together would race to make one session folder.
      const std::filesystem::path own = folder_.path() / absl::StrCat(rank);
      std::filesystem::create_directory(own);
      commands.push_back(testing::UnderMpirun({Rank(rank, 1, steps)}));
      commands.back().insert(commands.back().begin(), {"env", "TMPDIR=" + own.string()});
    }
    std::list<testing::Process> runs(commands.begin(), commands.end());
    double slowest = 0;
    for (testing::Process& run : runs) slowest = std::max(slowest, Finish(run, steps).step_seconds);
    return slowest;
  }

 private:
  // Each slab has a blast of its own, so that all have the same work.
  Command Rank(int rank, int slabs, int steps) const {
    constexpr double kLength = 1.0 * kLayersPerRank / kSide;
    Json problem = {
        {"version", 1},
        {"grid",
         {{"cells", {kSide, kSide, kLayersPerRank * slabs}}, {"size", {1, 1, kLength * slabs}}}},
        {"background", {{"density", 1}, {"pressure", 1}}},
        {"end_time", 1e9},
        {"max_steps", steps}};
    for (int slab = 0; slab < slabs; ++slab) {
      problem["regions"].push_back(
          {{"sphere", {{"center", {0.5, 0.5, kLength * (slab + 0.5)}}, {"radius", 0.3}}},
           {"state", {{"density", 1}, {"pressure", 10}}}});
    }
    return {"taskset",
            "-c",
            absl::StrCat(cores_[rank]),
            testing::ProgramPath(kProgram),
            folder_.Write("case.json", problem.dump()),
            "--backend=cpu",
            "--threads=1",
            "--json"};
  }

  static Timed Finish(testing::Process& run, int steps) {
    if (run.Wait(kPatience) != 0) throw std::runtime_error("theo-gas-mpi failed: " + run.err());
    const Json result = Json::parse(run.out());
    // A run begins with a step of length 0, which measures the first state.
    return {result.at("solve_seconds").get<double>() / (steps + 1), result.at("detail")};
  }

  std::vector<int> cores_;
  testing::ScratchFolder folder_;
};

// Threads that each step a volume of their own, and only wait for one another after every step.
// That is the best that equal slabs with one time step can do on these cores.
double InLockstep(std::span<const int> cores, int steps) {
  const gas::Case problem{.grid = {{kSide, kSide, kLayersPerRank}},
                          .background = {.density = 1, .pressure = 1}};
  const auto device = gas::NewCpuDevice();
  std::vector<std::chrono::steady_clock::time_point> met;
  met.reserve(steps + 1);
  std::barrier all(std::ssize(cores),
                   [&met]() noexcept { met.push_back(std::chrono::steady_clock::now()); });
  const auto work = [&] {
    const auto volume = testing::Must(device->NewVolume(problem, {}, {}));
    all.arrive_and_wait();
    for (int step = 0; step < steps; ++step) {
      testing::Must(volume->Try(1e-4, {}));
      volume->Accept();
      all.arrive_and_wait();
    }
  };
  std::vector<std::jthread> threads;
  for (const int core : cores) {
    threads.emplace_back([&work, core] {
      base::SettleThread("lockstep", {core});
      tbb::task_arena(1).execute(work);
    });
  }
  threads.clear();
  return std::chrono::duration<double>(met.back() - met.front()).count() / steps;
}

double Median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

}  // namespace

Json GasMpi() {
  if (!std::filesystem::exists(testing::ProgramPath(kProgram)))
    return {{"skipped", "theo-gas-mpi was not built"}};
  if (!testing::HasMpirun()) return {{"skipped", "mpirun is not on PATH"}};
  const int usable = base::UsableCores();
  if (usable < 2) return {{"skipped", "it needs two cores"}};
  const Cores cores = FindCores();
  const Launcher launcher(cores.order);
  const std::set<int> counts = {2, std::min(10, usable)};
  const int steps =
      std::max(4, static_cast<int>(kRunSeconds / launcher.Together(1, 8).step_seconds));

  // In turns, so that a drift of the machine's speed falls on all alike.
  std::vector<double> alone;
  std::map<int, std::vector<double>> together;
  std::map<int, std::vector<double>> apart;
  std::map<int, std::vector<double>> lockstep;
  for (int round = 0; round < kRounds; ++round) {
    alone.push_back(launcher.Together(1, steps).step_seconds);
    for (const int ranks : counts) {
      together[ranks].push_back(launcher.Together(ranks, steps).step_seconds);
      apart[ranks].push_back(launcher.SideBySide(ranks, steps));
      lockstep[ranks].push_back(InLockstep(std::span(cores.order).first(ranks), steps + 1));
    }
  }
  Json figures = {{"physical_cores", cores.physical},
                  {"cells_per_rank", {kSide, kSide, kLayersPerRank}},
                  {"steps", steps},
                  {"repeats", alone.size()},
                  {"one_rank_step_ms", 1e3 * Median(alone)}};
  for (const int ranks : counts) {
    figures["weak_scaling"].push_back(
        {{"ranks", ranks},
         {"step_ms", 1e3 * Median(together[ranks])},
         {"efficiency", Median(alone) / Median(together[ranks])},
         {"independent_runs_efficiency", Median(alone) / Median(apart[ranks])},
         {"lockstep_threads_efficiency", Median(alone) / Median(lockstep[ranks])},
         {"efficiency_over_lockstep", Median(lockstep[ranks]) / Median(together[ranks])}});
  }

  // The balanced run starts even, so its time includes finding the imbalance and every move.
  const int ranks = *counts.rbegin();
  const double even = Median(together[ranks]);
  std::vector<double> unbalanced_runs;
  std::vector<double> balanced_runs;
  int balanced_steps = 0;
  Json outcome;
  for (int round = 0; round < kRounds; ++round) {
    const std::jthread spinner = Spin(cores.order[ranks / 2]);
    unbalanced_runs.push_back(launcher.Together(ranks, 3 * steps, false).step_seconds);
    balanced_steps = std::max(steps, static_cast<int>(kSlowedRunSeconds / unbalanced_runs[0]));
    const Timed run = launcher.Together(ranks, balanced_steps);
    balanced_runs.push_back(run.step_seconds);
    outcome = run.detail;
  }
  const double slowed = Median(unbalanced_runs);
  const double balanced = Median(balanced_runs);
  figures["one_rank_slowed"] = {{"ranks", ranks},
                                {"unbalanced_step_ms", 1e3 * slowed},
                                {"balanced_step_ms", 1e3 * balanced},
                                {"balanced_steps", balanced_steps},
                                {"loss_won_back", (slowed - balanced) / (slowed - even)},
                                {"outcome", outcome}};
  return figures;
}

}  // namespace theo::bench
