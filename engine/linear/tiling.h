// The one-pass product, as every device lays it out.
//
// A tile of the matrix is read once, and yields its share of both A p and A' shadow_p. The shares
// are then added in a fixed order, so a result does not depend on which tile finished first.
#pragma once

#include <cstddef>

namespace theo::linear {

constexpr int DivideUp(int count, int unit) { return (count + unit - 1) / unit; }
constexpr int RoundUp(int count, int unit) { return DivideUp(count, unit) * unit; }

// Tiles side by side form a band, and tiles one above another form a strip.
struct Tiling {
  int size;
  int tile_rows;
  int tile_columns;

  constexpr int bands() const { return DivideUp(size, tile_rows); }
  constexpr int strips() const { return DivideUp(size, tile_columns); }
};

// Vectors to be added, `stride` apart.
struct Shares {
  double* values;
  int count;
  size_t stride;

  constexpr double* operator[](int index) const { return values + (index * stride); }
};

}  // namespace theo::linear
