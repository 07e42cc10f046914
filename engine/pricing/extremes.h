// The least and the greatest of a column, in SIMD. The column must not be empty.
#pragma once

#include <array>
#include <cstdint>
#include <span>

namespace theo::pricing {

std::array<int32_t, 2> Extremes(std::span<const int32_t> column);

// If an entry is NaN, so is one of the two.
std::array<double, 2> Extremes(std::span<const double> column);

}  // namespace theo::pricing
