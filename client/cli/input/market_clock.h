// Turns dates into instants, and instants into year fractions.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "client/cli/table/moment.h"

namespace theo::cli {

// Actual/365.
inline constexpr absl::Duration kYear = absl::Hours(365 * 24);

inline double YearsBetween(absl::Time from, absl::Time to) {
  return absl::FDivDuration(to - from, kYear);
}

// The zone and hours of a market. By default, New York's.
struct MarketClock {
  // `usual_time` stands in where the moment has no time of day.
  absl::StatusOr<absl::Time> At(const Moment& moment, absl::Duration usual_time) const;

  // "2026-01-16 16:00:00 EST".
  std::string Format(absl::Time time) const;

  // "16:00 America/New_York".
  std::string Format(absl::Duration time_of_day) const;

  std::string zone_name = "America/New_York";
  absl::Duration open = absl::Hours(9) + absl::Minutes(30);
  absl::Duration close = absl::Hours(16);
};

}  // namespace theo::cli
