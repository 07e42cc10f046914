// Runs of cells in planes on the host.
#pragma once

#include <cstdint>
#include <functional>

#include "absl/status/status.h"
#include "engine/gas/sweep.h"

namespace theo::gas {

// Indices in the whole grid. Those of ghosts across a periodic edge lie outside it.
struct Cells {
  int64_t first = 0;
  int64_t end = 0;

  int64_t count() const { return end - first; }
};

// A bit for each CellPart.
inline constexpr unsigned kAllParts = (1U << kCellParts) - 1;

// Reads or fills some cells of planes that the host can reach.
template <class Real>
using Visitor = std::function<absl::Status(const Planes<Real>& planes, Cells cells)>;

// A pitch for that many cells: an odd number of 256 bytes, so that parts share no cache set.
template <class Real>
int64_t PitchFor(int64_t count) {
  constexpr int64_t kUnit = 256 / sizeof(Real);
  return ((count + kUnit - 1) / kUnit | 1) * kUnit;
}

// In parallel.
template <class Real>
void CopyCells(const Planes<Real>& from, const Planes<Real>& to, Cells cells);

inline absl::Status Stopped() { return absl::CancelledError("the run was stopped"); }

}  // namespace theo::gas
