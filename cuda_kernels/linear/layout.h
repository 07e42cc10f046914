// Where a solve's data lie in the GPU's memory.
#pragma once

#include <cstddef>
#include <cstdint>

#include "cuda_kernels/linear/tile_product.h"
#include "engine/linear/device.h"

namespace theo::cuda {

// One allocation: first the state and the shares, which must start as zeros, and then the matrix.
class Layout {
 public:
  Layout(int size, linear::Precision precision);

  size_t state_bytes() const;
  size_t line_bytes() const;
  int64_t line_count() const { return int64_t{tiling_.strips()} * height_; }
  size_t total_bytes() const { return state_bytes() + (line_count() * line_bytes()); }

  // `memory` need not be the host's.
  Product At(std::byte* memory) const;

  // Writes `count` lines of the matrix from `first` on, in the caller's oneTBB arena.
  void PackLines(const linear::Operand& operand, int64_t first, int count, std::byte* to) const;

 private:
  template <class Real>
  void PackLine(const linear::Operand& operand, int64_t line, Real* to) const;

  bool in_float_;
  linear::Tiling tiling_;
  int height_;
  size_t stride_;  // Of the vectors.
};

}  // namespace theo::cuda
