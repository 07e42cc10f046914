// Turns sweeps of planes on the card into launches, and brings their verdicts back.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "cuda_kernels/gas/card.h"
#include "cuda_kernels/gas/launch.h"
#include "engine/gas/clock.h"
#include "engine/gas/sweep.h"

namespace theo::cuda {

template <class Real>
class Stepper {
 public:
  static constexpr int kMostSteps = 100;
  // At the start of the memory that it is given. A multiple of 256, to keep the rest aligned.
  static constexpr size_t kBytes = 4096;
  static_assert((kMostSteps + 1) * sizeof(gas::Position) <= kBytes);

  Stepper(GasCard& card, std::shared_ptr<std::byte> memory)
      : card_(card), memory_(std::move(memory)) {}

  GasCard& card() const { return card_; }
  std::byte* spare_memory() const { return memory_.get() + kBytes; }

  // The launches of a sweep, each of about 10 ms at most. Those that are started between
  // Begin and End have their verdicts joined.
  std::vector<Launch<Real>> Plan(const gas::Sweep<Real>& sweep) const;
  absl::Status Begin(const gas::Sweep<Real>& sweep);
  absl::StatusOr<gas::Verdict> End();

  // How many whole sweeps take as long as one launch may.
  int SweepsPerLaunch(const gas::Sweep<Real>& sweep) const;

  // Tries that many steps, to and fro between the sweep's planes, with no word from the host.
  // Returns the position after each; those past a fault or a halt are at kNotReached.
  absl::StatusOr<std::span<const gas::Position>> Run(gas::Sweep<Real> sweep,
                                                     const gas::Position& from,
                                                     const gas::Goal& goal, int steps);

 private:
  gas::Position* on_card() const { return reinterpret_cast<gas::Position*>(memory_.get()); }
  gas::Position* on_host() const {
    return reinterpret_cast<gas::Position*>(card_.chunk(GasCard::kPositionChunk).data());
  }

  // Of positions 1 to `steps`. Reset sends position 0 as well.
  absl::Status Reset(const gas::Sweep<Real>& sweep, int steps);
  absl::Status Fetch(int steps);

  GasCard& card_;
  std::shared_ptr<std::byte> memory_;
};

extern template class Stepper<float>;
extern template class Stepper<double>;

}  // namespace theo::cuda
