// Eigen's routines for the parts of an LU factorisation. Each runs on the calling thread alone.
#pragma once

#include <cstddef>

namespace theo::linear {

// A view of part of a column-major matrix.
template <class Real>
struct Block {
  Real* values;
  int rows;
  int columns;
  ptrdiff_t stride;
};

template <class Real>
struct LuKernels {
  // Factors a tall block in place with partial pivoting: row k was swapped with row swaps[k].
  void (*factor)(Block<Real> panel, int* swaps);
  // b = L^-1 b, where L is the unit lower triangle of `factors`.
  void (*solve_lower)(Block<Real> factors, Block<Real> b);
  // b = U^-1 b for one column, where U is the upper triangle of `factors`.
  void (*solve_upper)(Block<Real> factors, Block<Real> b);
  // c -= a b.
  void (*subtract_product)(Block<Real> a, Block<Real> b, Block<Real> c);
};

enum class InstructionSet { kBaseline, kAvx2, kAvx512 };

// Eigen picks its instructions at compile time, so lu_kernels.cc is compiled once for each set.
template <class Real, InstructionSet kSet>
LuKernels<Real> LuKernelsFor();

}  // namespace theo::linear
