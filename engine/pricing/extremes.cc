#include "engine/pricing/extremes.h"

#include <algorithm>
#include <bit>
#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/pricing/extremes.cc"
#include "hwy/foreach_target.h"
// The per-target headers must follow foreach_target.h.
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace theo::pricing::HWY_NAMESPACE {

// Of each entry's upper 32 bits, which order positive doubles, and keep a NaN's mark.
template <class Bits, class T>
HWY_INLINE std::array<int32_t, 2> UpperExtremes(std::span<const T> column) {
  int32_t low = std::numeric_limits<int32_t>::max();
  int32_t high = std::numeric_limits<int32_t>::min();
  for (const T entry : column) {
    const auto key = static_cast<int32_t>(std::bit_cast<Bits>(entry) >> (8 * sizeof(T) - 32));
    low = std::min(low, key);
    high = std::max(high, key);
  }
  return {low, high};
}

std::array<int32_t, 2> OfIntegers(std::span<const int32_t> column) {
  return UpperExtremes<uint32_t>(column);
}
std::array<int32_t, 2> OfDoubles(std::span<const double> column) {
  return UpperExtremes<uint64_t>(column);
}

}  // namespace theo::pricing::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace theo::pricing {

HWY_EXPORT(OfIntegers);
HWY_EXPORT(OfDoubles);

std::array<int32_t, 2> Extremes(std::span<const int32_t> column) {
  return HWY_DYNAMIC_DISPATCH(OfIntegers)(column);
}

std::array<double, 2> Bounds(std::span<const double> column) {
  const auto [low, high] = HWY_DYNAMIC_DISPATCH(OfDoubles)(column);
  return {std::bit_cast<double>(static_cast<uint64_t>(low) << 32),
          std::bit_cast<double>(static_cast<uint64_t>(high) << 32 | 0xffff'ffff)};
}

}  // namespace theo::pricing
#endif
