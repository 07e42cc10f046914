// Which cells a region takes.
#pragma once

#include <cstdint>

#include "engine/gas/case.h"
#include "engine/gas/sweep.h"

namespace theo::gas {

inline double CellCentre(const Grid& grid, int axis, int64_t index) {
  return (static_cast<double>(index) + 0.5) * grid.size[axis] /
         static_cast<double>(grid.cells[axis]);
}

// The cells, along the case's axes, whose centres lie in the shape's bounding box.
Extent BoundingCells(const Grid& grid, const Region& region);

// For a point of the bounding box.
bool Contains(const Region& region, const Vector& point);

}  // namespace theo::gas
