// The inner loops over a matrix, for the best instruction set that the processor has.
#pragma once

#include <cstddef>
#include <span>

namespace theo::linear {

// A row-major tile, and the parts of the vectors that line up with it.
template <class Real>
struct TileProduct {
  const Real* a;
  size_t stride;
  int rows;
  int columns;
  const double* p;
  double* q;               // Set to a p.
  const double* shadow_p;  // Null where the transpose is not needed.
  double* shadow_q;        // Set to a' shadow_p.
};

// The arithmetic is in double for either.
void MultiplyTile(const TileProduct<double>& tile);
void MultiplyTile(const TileProduct<float>& tile);

struct Residual {
  double value;  // b - row . x, as if summed in twice the precision and then rounded.
  double doubt;  // A bound on the error before that rounding, unless products underflow.
};

Residual RowResidual(double b, std::span<const double> row, std::span<const double> x);

// Infinite if any value is not finite.
double LargestMagnitude(std::span<const double> values);

void CopyScaled(std::span<const double> from, double scale, double* to);
void CopyScaled(std::span<const double> from, double scale, float* to);

}  // namespace theo::linear
