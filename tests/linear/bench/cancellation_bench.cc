#include <stdexcept>
#include <stop_token>

#include "engine/linear/solve.h"
#include "tests/linear/bench/parts.h"
#include "tests/linear/systems.h"

namespace theo::bench {
namespace {

using linear::Method;
using linear::Precision;
using Clock = std::chrono::steady_clock;

// The stops fall in the survey of the matrix, in its copy or upload, and in the work itself.
double WorstMilliseconds(const linear::Matrix& a, const linear::Settings& settings,
                         linear::Device* gpu) {
  const std::vector<double> b = testing::Wavy(a.size());
  std::chrono::duration<double, std::milli> worst{};
  for (const int delay_ms : {5, 40, 80, 160, 400}) {
    std::stop_source source;
    Clock::time_point stopped;
    std::thread stopper([&] {
      std::this_thread::sleep_for(std::chrono::milliseconds(delay_ms));
      stopped = Clock::now();
      source.request_stop();
    });
    const absl::Status status = Solve(a, b, settings, gpu, {.stop = source.get_token()}).status();
    const Clock::time_point returned = Clock::now();
    stopper.join();
    if (!absl::IsCancelled(status))
      throw std::runtime_error("a solve was not cancelled: " + status.ToString());
    worst = std::max<decltype(worst)>(worst, returned - stopped);
  }
  return worst.count();
}

}  // namespace

Json CancellationFigures(linear::Device* gpu, int size) {
  const linear::Matrix a = testing::ShiftedRandom(size, 0);
  Json figures = {{"size", size}};
  if (gpu != nullptr) figures["gpu_ms"] = WorstMilliseconds(a, {.method = Method::kBicg}, gpu);
  figures["cpu_mixed_ms"] =
      WorstMilliseconds(a, {.method = Method::kBicg, .precision = Precision::kMixed}, nullptr);
  figures["lu_ms"] = WorstMilliseconds(a, {.method = Method::kLu}, nullptr);
  return figures;
}

}  // namespace theo::bench
