// One underlying's market data.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "engine/numerics/problem.h"

namespace theo::pricing {

inline constexpr double kDaysPerYear = 365;
inline constexpr double kSecondsPerYear = kDaysPerYear * 86'400;

// Every instant becomes years by this one formula, so that equal instants give equal years.
inline double YearsBetween(int64_t from_unix_nanos, int64_t to_unix_nanos) {
  int64_t nanos = 0;
  const bool overflows = __builtin_sub_overflow(to_unix_nanos, from_unix_nanos, &nanos);
  const double span =
      overflows ? static_cast<double>(to_unix_nanos) - static_cast<double>(from_unix_nanos)
                : static_cast<double>(nanos);
  return span / (kSecondsPerYear * 1e9);
}

// The forward rate from the pillar before up to this one.
struct Pillar {
  double years;
  double forward_rate;
};

struct Dividend {
  double years;
  double cash = 0;
  double fraction = 0;
};

struct Market {
  double spot = numerics::kNan;
  double rate = 0;  // Flat, and added to any curve in `events`.
  double yield = 0;
  std::vector<numerics::Event> events;
  int64_t valuation_unix_nanos = 0;
};

// Merges two curves, each empty or in ascending time, with dividends in any order. What lies at or
// before now is left out.
std::vector<numerics::Event> MergeEvents(std::span<const Pillar> rates,
                                         std::span<const Pillar> yields,
                                         std::span<const Dividend> dividends);

// The events as they will look after `years` have passed.
std::vector<numerics::Event> EventsAfter(std::span<const numerics::Event> events, double years);

}  // namespace theo::pricing
