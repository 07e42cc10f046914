#include "engine/gas/shapes.h"

#include <algorithm>
#include <cmath>
#include <variant>

namespace theo::gas {
namespace {

Vector Minus(const Vector& a, const Vector& b) { return {a[0] - b[0], a[1] - b[1], a[2] - b[2]}; }
double Dot(const Vector& a, const Vector& b) { return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]; }

Box Bounds(const Box& box) { return box; }

Box Bounds(const Sphere& sphere) {
  const Vector radius{sphere.radius, sphere.radius, sphere.radius};
  return {Minus(sphere.center, radius), Minus(sphere.center, Minus({}, radius))};
}

Box Bounds(const Cylinder& cylinder) {
  const Vector along = Minus(cylinder.end, cylinder.start);
  Box box;
  for (int axis = 0; axis < 3; ++axis) {
    const double cosine_squared = along[axis] * along[axis] / Dot(along, along);
    const double reach = cylinder.radius * std::sqrt(std::max(1 - cosine_squared, 0.0));
    box.low[axis] = std::min(cylinder.start[axis], cylinder.end[axis]) - reach;
    box.high[axis] = std::max(cylinder.start[axis], cylinder.end[axis]) + reach;
  }
  return box;
}

bool Holds(const Box& /*box*/, const Vector& /*point*/) { return true; }

bool Holds(const Sphere& sphere, const Vector& point) {
  const Vector offset = Minus(point, sphere.center);
  return Dot(offset, offset) <= sphere.radius * sphere.radius;
}

bool Holds(const Cylinder& cylinder, const Vector& point) {
  const Vector along = Minus(cylinder.end, cylinder.start);
  const Vector offset = Minus(point, cylinder.start);
  const double share = Dot(offset, along) / Dot(along, along);
  const Vector radial = Minus(offset, {share * along[0], share * along[1], share * along[2]});
  return share >= 0 && share <= 1 && Dot(radial, radial) <= cylinder.radius * cylinder.radius;
}

// The count of an axis's cells, from the first, whose centres pass a test.
template <class Test>
int CountLeading(const Grid& grid, int axis, Test test) {
  Range unknown{0, static_cast<int>(grid.cells[axis])};
  while (unknown.count() > 0) {
    const int middle = unknown.first + unknown.count() / 2;
    unknown = test(CellCentre(grid, axis, middle)) ? Range{middle + 1, unknown.end}
                                                   : Range{unknown.first, middle};
  }
  return unknown.first;
}

}  // namespace

Extent BoundingCells(const Grid& grid, const Region& region) {
  const Box box = std::visit([](const auto& shape) { return Bounds(shape); }, region.shape);
  Extent extent;
  for (int axis = 0; axis < 3; ++axis) {
    extent[axis] = {CountLeading(grid, axis, [&](double x) { return x < box.low[axis]; }),
                    CountLeading(grid, axis, [&](double x) { return x <= box.high[axis]; })};
  }
  return extent;
}

bool Contains(const Region& region, const Vector& point) {
  return std::visit([&](const auto& shape) { return Holds(shape, point); }, region.shape);
}

}  // namespace theo::gas
