// A launch of the step kernel, as plain data.
#pragma once

#include <cstdint>

#include "engine/gas/clock.h"
#include "engine/gas/sweep.h"

namespace theo::cuda {

// A block has a thread for each cell of a tile's cross-section, rim included. In 3-D it is as large
// as a multiprocessor's registers and 99 KB of shared memory allow, so that the rim costs least.
template <class Real, int kRank, bool kViscous>
struct BlockShape {
  static constexpr bool kFloat = sizeof(Real) == 4;
  static constexpr int kWidth = kRank == 1 ? 256 : kRank == 2 || kFloat ? 32 : kViscous ? 16 : 24;
  static constexpr int kHeight = kRank == 1 ? 1 : kRank == 3 && kFloat && !kViscous ? 24 : 16;
  // For each multiprocessor. With no layers to march through, only other blocks hide a load's
  // delay.
  static constexpr int kBlocks = kRank == 3 ? 1 : kFloat ? 3 : 2;
};

// The step of a Position that no kernel has reached.
inline constexpr int64_t kNotReached = -1;

template <class Real>
struct Launch {
  gas::Sweep<Real> sweep;
  gas::Tiling tiling;
  unsigned first_tile = 0;  // No card holds 2^32 tiles, and a wider division is slow.
  int blocks = 0;           // One for each tile.

  // The step's verdict is joined into that of `to`. Given `from`, the kernel picks the time step
  // and sets the clock of `to`, or does nothing if the run halts there.
  gas::Position* to = nullptr;
  const gas::Position* from = nullptr;
  gas::Goal goal;
};

}  // namespace theo::cuda
