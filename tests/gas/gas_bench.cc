#include "tests/gas/gas_bench.h"

#include <oneapi/tbb/task_arena.h>

#include <chrono>
#include <cmath>
#include <stdexcept>

#include "cuda_kernels/gas/cuda_device.h"
#include "engine/gas/device.h"
#include "engine/gas/run.h"
#include "tests/bench/card_copy.h"
#include "tests/gas/must.h"

namespace theo::bench {
namespace {

using gas::Precision;
using testing::Must;

struct Load {
  std::array<int64_t, 3> cells;
  int steps;
  bool all_physics = false;
  Precision precision = Precision::kFloat;
};

// A blast in a stream, beside a solid. No formula branches, so the flow does not affect the time.
gas::Case CaseOf(const Load& load) {
  const gas::State stream{.density = 1, .velocity = {0.3, 0.2, 0.1}, .pressure = 1, .reactant = 1};
  gas::Case problem{
      .grid = {load.cells},
      .background = stream,
      .regions = {{gas::Sphere{{0.4, 0.5, 0.5}, 0.2}, gas::CellType::kGas, {2, {}, 10, 1.3}},
                  {gas::Box{{0.7, 0.4, 0.4}, {0.8, 0.6, 0.6}}, gas::CellType::kSolid}},
      .end_time = 1e6,
      .max_steps = load.steps,
      .precision = load.precision};
  problem.edges[0] = {gas::EdgeType::kInflow, stream};
  problem.edges[1].type = gas::EdgeType::kOutflow;
  if (load.all_physics) problem.physics = {1, 1e-4, 1e-4, 1e-4, {100, 15, 5}};
  Must(gas::Validate(problem));
  return problem;
}

double SecondsSince(std::chrono::steady_clock::time_point start) {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

// By the host's clock, through the whole run loop, from the end of its first stretch of steps.
// `bandwidth` is that of a copy, where it is known.
Json Measure(gas::Device& device, const Load& load, double bandwidth = 0) {
  const gas::Case problem = CaseOf(load);
  const gas::Footprint footprint = Must(device.Needs(problem, {}));
  auto start = std::chrono::steady_clock::now();
  const auto volume = Must(device.NewVolume(problem, {}, {}));
  const double setup_seconds = SecondsSince(start);

  int64_t untimed = 0;
  const auto progress = [&](const gas::Clock& clock) {
    if (untimed == 0) {
      untimed = clock.step;
      start = std::chrono::steady_clock::now();
    }
    return absl::OkStatus();
  };
  const gas::Outcome outcome = Must(gas::Run(problem, *volume, {}, {progress}, {}));
  const double steps_per_second = static_cast<double>(load.steps - untimed) / SecondsSince(start);
  if (outcome.ending != gas::Ending::kMaxSteps) throw std::runtime_error(outcome.message);

  const double updates = steps_per_second * static_cast<double>(gas::CellCount(problem.grid));
  const double traffic = updates * 2 * gas::StateBytesPerCell(load.precision);
  Json figures = {{"cells", load.cells},
                  {"cell_updates_per_second", updates},
                  {"steps_per_second", steps_per_second},
                  {"state_gb_per_second", traffic / 1e9},
                  {"setup_seconds", setup_seconds}};
  if (bandwidth > 0) figures["share_of_copy_bandwidth"] = traffic / bandwidth;
  if (footprint.streamed) figures["device_mib"] = std::ceil(footprint.device_bytes / (1 << 20));
  return figures;
}

Json OnCpu() {
  const auto cpu = gas::NewCpuDevice();
  const Load load{{256, 256, 256}, 11};
  return {{"threads", tbb::this_task_arena::max_concurrency()},
          {"inviscid", Measure(*cpu, load)},
          {"all_physics", Measure(*cpu, {load.cells, load.steps, true})},
          {"inviscid_double", Measure(*cpu, {load.cells, load.steps, false, Precision::kDouble})},
          {"inviscid_one_thread",
           tbb::task_arena(1).execute([&] { return Measure(*cpu, {load.cells, 4}); })}};
}

std::unique_ptr<gas::Device> OpenCard(const cuda::JobCardSettings& settings) {
  return Must(cuda::OpenGasDevice(Must(cuda::OpenJobCard(settings))));
}

Json OnCard() {
  const auto card = cuda::OpenJobCard({});
  if (absl::IsUnavailable(card.status()))
    return {{"skipped", std::string(card.status().message())}};
  const double bandwidth = Must(CopyBandwidth(*Must(card)));
  const auto device = Must(cuda::OpenGasDevice(*card));
  const auto resident = [&](const Load& load) -> Json {
    const auto needs = device->Needs(CaseOf(load), {});
    if (!needs.ok() || needs->streamed) return {{"skipped", "it does not fit this card"}};
    return Measure(*device, load, bandwidth);
  };
  constexpr std::array<int64_t, 3> kCube{512, 512, 512};
  return {
      {"card", device->name()},
      {"copy_gb_per_second", bandwidth / 1e9},
      {"inviscid", resident({kCube, 100})},
      {"all_physics", resident({kCube, 40, true})},
      {"inviscid_double", resident({kCube, 30, false, Precision::kDouble})},
      {"all_physics_double", resident({kCube, 15, true, Precision::kDouble})},
      {"inviscid_1000_cubed", resident({{1000, 1000, 1000}, 20})},
      {"inviscid_2d", resident({{4096, 4096, 1}, 300})},
      {"inviscid_1d", resident({{400, 1, 1}, 10'000})},
      {"inviscid_on_three_quarters", Measure(*OpenCard({.share = 0.75}), {kCube, 60}, bandwidth)},
      {"inviscid_streamed", Measure(*OpenCard({.memory_bytes = 1 << 30}), {kCube, 5})}};
}

}  // namespace

Json Gas() { return {{"cpu", OnCpu()}, {"gpu", OnCard()}}; }

}  // namespace theo::bench
