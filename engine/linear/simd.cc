#include "engine/linear/simd.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/linear/simd.cc"
#include "hwy/foreach_target.h"
// The per-target headers must follow foreach_target.h.
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace theo::linear::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using Tag = hn::ScalableTag<double>;
using Vector = hn::Vec<Tag>;
constexpr int kLanes = static_cast<int>(hn::MaxLanes(Tag()));

HWY_INLINE Vector Load(const double* from) { return hn::LoadU(Tag(), from); }

HWY_INLINE Vector Load(const float* from) {
  return hn::PromoteTo(Tag(), hn::LoadU(hn::Rebind<float, Tag>(), from));
}

// Rows go several at a time, so that p and shadow_q are loaded once for them all.
template <int kRows, bool kTranspose, class Real>
HWY_INLINE void MultiplyRows(const TileProduct<Real>& tile, int first) {
  const Real* a = tile.a + (first * tile.stride);
  const size_t stride = tile.stride;
  const int columns = tile.columns;
  const double* p = tile.p;
  double* shadow_q = tile.shadow_q;
  Vector sums[kRows];
  Vector shadow_p[kRows];
  for (int row = 0; row < kRows; ++row) {
    sums[row] = hn::Zero(Tag());
    shadow_p[row] = hn::Set(Tag(), kTranspose ? tile.shadow_p[first + row] : 0);
  }
  int column = 0;
  for (; column + kLanes <= columns; column += kLanes) {
    const Vector across = Load(p + column);
    Vector down = kTranspose ? Load(shadow_q + column) : hn::Zero(Tag());
#pragma GCC unroll 8
    for (int row = 0; row < kRows; ++row) {
      const Vector entries = Load(a + (row * stride) + column);
      sums[row] = hn::MulAdd(entries, across, sums[row]);
      down = hn::MulAdd(entries, shadow_p[row], down);
    }
    if (kTranspose) hn::StoreU(down, Tag(), shadow_q + column);
  }
#pragma GCC unroll 8
  for (int row = 0; row < kRows; ++row) {
    double sum = hn::GetLane(hn::SumOfLanes(Tag(), sums[row]));
    for (int last = column; last < columns; ++last) {
      const double entry = a[(row * stride) + last];
      sum += entry * p[last];
      if (kTranspose) shadow_q[last] += entry * tile.shadow_p[first + row];
    }
    tile.q[first + row] = sum;
  }
}

template <bool kTranspose, class Real>
void MultiplyAllRows(const TileProduct<Real>& tile) {
  constexpr int kRows = kLanes >= 8 ? 8 : 4;  // As many as the registers hold.
  if (kTranspose) std::fill_n(tile.shadow_q, tile.columns, 0.0);
  int row = 0;
  for (; row + kRows <= tile.rows; row += kRows) MultiplyRows<kRows, kTranspose>(tile, row);
  for (; row < tile.rows; ++row) MultiplyRows<1, kTranspose>(tile, row);
}

void MultiplyDoubles(const TileProduct<double>& tile) {
  tile.shadow_p != nullptr ? MultiplyAllRows<true>(tile) : MultiplyAllRows<false>(tile);
}

void MultiplyFloats(const TileProduct<float>& tile) {
  tile.shadow_p != nullptr ? MultiplyAllRows<true>(tile) : MultiplyAllRows<false>(tile);
}

// What rounding took from product = a b.
HWY_INLINE Vector ProductError(Vector a, Vector b, Vector product) {
#if HWY_NATIVE_FMA
  return hn::MulSub(a, b, product);
#else
  // Dekker's product, with each factor split by a mask, which cannot overflow.
  const Vector mask = hn::BitCast(Tag(), hn::Set(hn::RebindToUnsigned<Tag>(), ~uint64_t{0} << 27));
  const Vector a_high = hn::And(a, mask);
  const Vector b_high = hn::And(b, mask);
  const Vector a_low = a - a_high;
  const Vector b_low = b - b_high;
  return a_high * b_high - product + a_high * b_low + a_low * b_high + a_low * b_low;
#endif
}

// A sum and what rounding has taken from it (Ogita, Rump and Oishi's Dot2).
template <class T>
struct CompensatedSum {
  T sum;
  T error;

  HWY_INLINE void Add(T term, T term_error) {
    const T next = sum + term;
    const T added = next - sum;
    error = error + (((sum - (next - added)) + (term - added)) + term_error);
    sum = next;
  }
};

Residual RowResidualOn(double b, std::span<const double> row, std::span<const double> x) {
  CompensatedSum<Vector> lanes = {hn::Zero(Tag()), hn::Zero(Tag())};
  Vector magnitudes = hn::Zero(Tag());
  const auto add = [&](const double* left, const double* right) HWY_ATTR {
    const Vector product = Load(left) * Load(right);
    lanes.Add(product, ProductError(Load(left), Load(right), product));
    magnitudes = magnitudes + hn::Abs(product);
  };
  size_t column = 0;
  for (; column + kLanes <= row.size(); column += kLanes) add(&row[column], &x[column]);
  std::array<double, kLanes> row_end{};
  std::array<double, kLanes> x_end{};
  std::ranges::copy(row.subspan(column), row_end.begin());
  std::ranges::copy(x.subspan(column), x_end.begin());
  add(row_end.data(), x_end.data());

  std::array<double, kLanes> sums{};
  std::array<double, kLanes> errors{};
  hn::StoreU(lanes.sum, Tag(), sums.data());
  hn::StoreU(lanes.error, Tag(), errors.data());
  CompensatedSum<double> total = {b, 0};
  for (int lane = 0; lane < kLanes; ++lane) total.Add(-sums[lane], -errors[lane]);
  const double round_off = 0x1p-52 * static_cast<double>(row.size() + kLanes);
  return {total.sum + total.error,
          round_off * round_off * hn::GetLane(hn::SumOfLanes(Tag(), magnitudes))};
}

// Magnitudes are ordered as their bits are, with infinity and then NaN at the top.
double LargestMagnitudeOn(std::span<const double> values) {
  constexpr int64_t kAllButSign = std::numeric_limits<int64_t>::max();
  int64_t largest = 0;
  for (const double value : values) {
    const int64_t bits = std::bit_cast<int64_t>(value) & kAllButSign;
    largest = bits > largest ? bits : largest;
  }
  const auto magnitude = std::bit_cast<double>(largest);
  return std::isnan(magnitude) ? std::numeric_limits<double>::infinity() : magnitude;
}

void CopyToDoubles(std::span<const double> from, double scale, double* to) {
  for (size_t i = 0; i < from.size(); ++i) to[i] = scale * from[i];
}

void CopyToFloats(std::span<const double> from, double scale, float* to) {
  for (size_t i = 0; i < from.size(); ++i) to[i] = static_cast<float>(scale * from[i]);
}

}  // namespace theo::linear::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace theo::linear {

HWY_EXPORT(MultiplyDoubles);
HWY_EXPORT(MultiplyFloats);
HWY_EXPORT(RowResidualOn);
HWY_EXPORT(LargestMagnitudeOn);
HWY_EXPORT(CopyToDoubles);
HWY_EXPORT(CopyToFloats);

void MultiplyTile(const TileProduct<double>& tile) { HWY_DYNAMIC_DISPATCH(MultiplyDoubles)(tile); }

void MultiplyTile(const TileProduct<float>& tile) { HWY_DYNAMIC_DISPATCH(MultiplyFloats)(tile); }

Residual RowResidual(double b, std::span<const double> row, std::span<const double> x) {
  return HWY_DYNAMIC_DISPATCH(RowResidualOn)(b, row, x);
}

double LargestMagnitude(std::span<const double> values) {
  return HWY_DYNAMIC_DISPATCH(LargestMagnitudeOn)(values);
}

void CopyScaled(std::span<const double> from, double scale, double* to) {
  HWY_DYNAMIC_DISPATCH(CopyToDoubles)(from, scale, to);
}

void CopyScaled(std::span<const double> from, double scale, float* to) {
  HWY_DYNAMIC_DISPATCH(CopyToFloats)(from, scale, to);
}

}  // namespace theo::linear
#endif
