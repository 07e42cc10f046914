// A part of a volume, for runs that span processes.
//
// A layer is a cut across the last axis that is not thin: a plane of a 3-D case, a row of a 2-D one
// or a cell of a 1-D one. So layers [first, end) are always the cells from first * CellsPerLayer
// up to end * CellsPerLayer.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "engine/gas/case.h"

namespace theo::gas {

// How far a step reaches, and so the fewest layers that a slab may have.
inline constexpr int kGhostLayers = 2;

// 0, 1 or 2 for x, y or z.
inline int LayerAxis(const Grid& grid) { return grid.cells[2] > 1 ? 2 : grid.cells[1] > 1 ? 1 : 0; }
inline int64_t LayerCount(const Grid& grid) { return grid.cells[LayerAxis(grid)]; }
inline int64_t CellsPerLayer(const Grid& grid) { return CellCount(grid) / LayerCount(grid); }

struct Layers {
  int64_t first = 0;
  int64_t end = 0;

  constexpr int64_t count() const { return end - first; }
};

enum Side { kLow, kHigh };

// Whether another slab lies on that side, as it does across a periodic edge. A slab of all the
// layers has none.
inline bool HasNeighbour(const Case& problem, Layers layers, Side side) {
  const int64_t count = LayerCount(problem.grid);
  if (layers.count() == count) return false;
  if (problem.edges[2 * LayerAxis(problem.grid)].type == EdgeType::kPeriodic) return true;
  return side == kLow ? layers.first > 0 : layers.end < count;
}

// Carries edge layers between slabs. In each Try a slab sends its edges, works on its interior,
// receives its ghosts and then works on its edges. It keeps no ghosts from one step to the next, so
// a slab is rebuilt with other bounds by ReadState and WriteState alone.
//
// Each is called once in a Try for each side that has a neighbour, on the thread that called Try,
// and both Sends come before either Receive. A message is opaque, has the size of kGhostLayers
// layers of raw state, and is the same from every kind of device.
class Neighbours {
 public:
  virtual ~Neighbours() = default;

  // Where the slab is to write its message for that side. Aligned for a double.
  virtual absl::StatusOr<std::span<std::byte>> Outbox(Side side) = 0;

  // Starts to send the outbox, and does not wait.
  virtual absl::Status Send(Side side) = 0;

  // Waits for the message of the neighbour on that side. It is aligned for a double, and stays
  // valid until Try returns.
  virtual absl::StatusOr<std::span<const std::byte>> Receive(Side side) = 0;
};

}  // namespace theo::gas
