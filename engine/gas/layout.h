// How a case, or a slab of it, lies in memory and is swept.
#pragma once

#include <array>
#include <cstdint>

#include "absl/status/statusor.h"
#include "engine/gas/case.h"
#include "engine/gas/cells.h"
#include "engine/gas/device.h"
#include "engine/gas/slab.h"
#include "engine/gas/sweep.h"

namespace theo::gas {

static_assert(kGhostLayers == kReach);

struct Layout {
  Cells CellsOf(Range range) const {
    return {range.first * cells_per_layer, range.end * cells_per_layer};
  }

  // The layers that a neighbour reads, and those that are read of it.
  Range Edge(Side side) const {
    return side == kLow ? Range{layers.first, layers.first + kReach}
                        : Range{layers.end - kReach, layers.end};
  }
  Range Ghosts(Side side) const {
    return side == kLow ? Range{layers.first - kReach, layers.first}
                        : Range{layers.end, layers.end + kReach};
  }

  // The layers and their ghosts.
  Range Stored() const {
    return {layers.first - (has_neighbour[kLow] ? kReach : 0),
            layers.end + (has_neighbour[kHigh] ? kReach : 0)};
  }

  // The layers that need no ghost, and the rest of them on each side. Any may be empty.
  Range Interior() const {
    const int first = layers.first + (has_neighbour[kLow] ? kReach : 0);
    return {first, Max(first, layers.end - (has_neighbour[kHigh] ? kReach : 0))};
  }
  std::array<Range, 2> Margins() const {
    return {Range{layers.first, Interior().first}, Range{Interior().end, layers.end}};
  }

  // The bytes of planes for some cells.
  double PlaneBytes(int64_t count) const;

  // Of the present state and the next.
  double StorageBytes() const { return 2 * PlaneBytes(CellsOf(Stored()).count()); }

  Precision precision = Precision::kFloat;
  int64_t cells_per_layer = 0;
  Range layers;
  std::array<bool, 2> has_neighbour{};
};

// INVALID_ARGUMENT for layers that are no slab of the case.
absl::StatusOr<Layout> LayOut(const Case& problem, const VolumeOptions& options);

// A sweep of all the layout's layers, with no planes and no time step yet.
template <class Real>
Sweep<Real> NewSweep(const Case& problem, const Layout& layout);

// The same sweep over other layers.
template <class Real>
Sweep<Real> Over(Range layers, Sweep<Real> sweep) {
  sweep.extent[sweep.rank - 1] = layers;
  return sweep;
}

}  // namespace theo::gas
