// The least and the greatest of a column, in SIMD. The column must not be empty.
#pragma once

#include <array>
#include <cstdint>
#include <span>

namespace theo::pricing {

std::array<int32_t, 2> Extremes(std::span<const int32_t> column);

// Bounds that are wider by up to a millionth. If an entry is not a finite number above 0, then one
// of the bounds is not either.
std::array<double, 2> Bounds(std::span<const double> column);

}  // namespace theo::pricing
