#include "cuda_kernels/linear/layout.h"

#include <algorithm>

#include "engine/linear/parallel.h"
#include "engine/linear/simd.h"

namespace theo::cuda {
namespace {

using linear::RoundUp;
using linear::State;

// The log, and then the count of blocks.
constexpr size_t kHeaderBytes = RoundUp(sizeof(linear::Log) + sizeof(unsigned), 256);

// Tall tiles leave fewer shares to add, but there must be enough to fill the card. The tallest
// takes a block some tens of microseconds.
int TileRows(int size) {
  constexpr int kBands = 32;
  constexpr int kMaxRows = 256;
  return std::clamp(RoundUp(size / kBands, kTileRowUnit), kTileRowUnit, kMaxRows);
}

}  // namespace

Layout::Layout(int size, linear::Precision precision)
    : in_float_(precision == linear::Precision::kMixed),
      tiling_{size, TileRows(size), kTileColumns},
      height_(RoundUp(size, kTileRowUnit)),
      stride_(RoundUp(size, kTileColumns)) {}

size_t Layout::state_bytes() const {
  const int vectors = State::kVectors + tiling_.strips() + tiling_.bands();
  return kHeaderBytes + (vectors * stride_ * sizeof(double));
}

size_t Layout::line_bytes() const {
  return kTileColumns * (in_float_ ? sizeof(float) : sizeof(double));
}

Product Layout::At(std::byte* memory) const {
  auto* vectors = reinterpret_cast<double*>(memory + kHeaderBytes);
  const linear::Shares q_shares = {vectors + (State::kVectors * stride_), tiling_.strips(),
                                   stride_};
  return {
      .lines = memory + state_bytes(),
      .height = height_,
      .tiling = tiling_,
      .q_shares = q_shares,
      .shadow_q_shares = {q_shares[q_shares.count], tiling_.bands(), stride_},
      .state = State::At(reinterpret_cast<linear::Log*>(memory), vectors, tiling_.size, stride_),
      .gathered = reinterpret_cast<unsigned*>(memory + sizeof(linear::Log))};
}

template <class Real>
void Layout::PackLine(const linear::Operand& operand, int64_t line, Real* to) const {
  const auto row = static_cast<int>(line % height_);
  const auto column = static_cast<int>(line / height_) * kTileColumns;
  int count = 0;
  if (row < tiling_.size) {
    count = std::min(kTileColumns, tiling_.size - column);
    linear::CopyScaled(operand.a.row(row).subspan(column, count), operand.scale, to);
  }
  std::fill(to + count, to + kTileColumns, Real{0});
}

void Layout::PackLines(const linear::Operand& operand, int64_t first, int count,
                       std::byte* to) const {
  constexpr int kTaskLines = 64;
  linear::ForEachPiece(0, count, kTaskLines, {}, [&](int from, int lines) {
    for (int line = from; line < from + lines; ++line) {
      std::byte* place = to + (line * line_bytes());
      if (in_float_) {
        PackLine(operand, first + line, reinterpret_cast<float*>(place));
      } else {
        PackLine(operand, first + line, reinterpret_cast<double*>(place));
      }
    }
  });
}

}  // namespace theo::cuda
