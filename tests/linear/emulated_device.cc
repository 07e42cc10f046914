#include "tests/linear/emulated_device.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>
#include <vector>

#include "cuda_kernels/linear/layout.h"
#include "cuda_kernels/linear/tile_product.h"

namespace theo::testing {
namespace {

using cuda::kWarpLanes;
using linear::Precision;

struct EmulatedBlock {
  int warps;

  template <class Body>
  void Run(Body body) const {
    for (int thread = 0; thread < warps * kWarpLanes; ++thread) body(thread);
  }

  template <int kCount>
  void StoreWarpSums(int lane, const double (&values)[kCount], double* to) const {
    for (int i = 0; i < kCount; ++i) to[i] = (lane == 0 ? 0 : to[i]) + values[i];
  }

  template <class Pack>
  Pack Load(const Pack* from) const {
    return *from;
  }
};

template <class Real>
class EmulatedWorkspace final : public linear::Workspace {
 public:
  // Memory starts as NaNs, and has the exact size so that a sanitizer sees any overrun.
  EmulatedWorkspace(const linear::Operand& operand, const cuda::Layout& layout,
                    std::stop_token stop)
      : memory_(layout.total_bytes(), std::byte{0xff}),
        product_(layout.At(memory_.data())),
        stop_(std::move(stop)) {
    std::memset(memory_.data(), 0, layout.state_bytes());
    layout.PackLines(operand, 0, static_cast<int>(layout.line_count()),
                     &memory_[layout.state_bytes()]);
  }

  absl::Status Begin(const linear::Cycle& cycle) override {
    BeginOnHost(cycle, product_.state);
    return absl::OkStatus();
  }

  absl::StatusOr<linear::Log> Run(std::span<const linear::Step> steps, int iterations) override {
    if (stop_.stop_requested()) return absl::CancelledError("stopped");
    const linear::Log& log = *product_.state.log;
    for (int iteration = 0; iteration < iterations; ++iteration) {
      for (const linear::Step step : steps) {
        if (log.scalars.halt != linear::Halt::kNone) return log;
        NeedsTranspose(step) ? Multiply<true>() : Multiply<false>();
        linear::SerialTeam team;
        TakeStep(team, step, product_.state);
      }
    }
    return log;
  }

  absl::StatusOr<std::vector<double>> BestIterate() override {
    return std::vector(product_.state.best_x, product_.state.best_x + product_.state.size);
  }

 private:
  template <bool kTranspose>
  void Multiply() {
    EmulatedBlock block = {cuda::kTileWarps};
    std::vector<double> shared(cuda::kTileWarps * cuda::kTileColumns);
    for (int strip = 0; strip < product_.tiling.strips(); ++strip) {
      for (int band = 0; band < product_.tiling.bands(); ++band)
        cuda::MultiplyTile<Real, kTranspose>(block, product_, band, strip, shared.data());
    }
    block = {cuda::kGatherWarps};
    shared.resize(2 * cuda::kGatherThreads);
    for (int first = 0; first < product_.height; first += kWarpLanes)
      cuda::GatherShares(block, product_, kTranspose, first, shared.data());
  }

  std::vector<std::byte> memory_;
  cuda::Product product_;
  std::stop_token stop_;
};

class EmulatedDevice final : public linear::Device {
 public:
  std::string name() const override { return "emulated GPU"; }

  // As a real card's, so that kAuto chooses as it would there.
  double StepSeconds(int /*size*/, Precision /*precision*/) const override { return 10e-6; }

  absl::StatusOr<std::unique_ptr<linear::Workspace>> Load(const linear::Operand& operand,
                                                          const std::stop_token& stop) override {
    const cuda::Layout layout(operand.a.size(), operand.precision);
    if (operand.precision == Precision::kMixed)
      return std::make_unique<EmulatedWorkspace<float>>(operand, layout, stop);
    return std::make_unique<EmulatedWorkspace<double>>(operand, layout, stop);
  }
};

}  // namespace

std::unique_ptr<linear::Device> NewEmulatedLinearDevice() {
  return std::make_unique<EmulatedDevice>();
}

}  // namespace theo::testing
