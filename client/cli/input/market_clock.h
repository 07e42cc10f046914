// Turns dates into instants, and instants into year fractions.
#pragma once

#include <optional>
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

  // The day whose close gave the quotes of a US chain stamped at `local`, where the market was shut
  // by then. Index options trade through the night, and the last stock options until 16:15.
  std::optional<absl::CivilDay> DayOfLastClose(const Moment& local, bool index) const;

  std::string zone_name = "America/New_York";
  absl::Duration open = absl::Hours(9) + absl::Minutes(30);
  absl::Duration close = absl::Hours(16);
};

// Until February 2015, monthly options were dated the Saturday after their last day of trading.
absl::CivilDay LastTradingDay(absl::CivilDay expiry);

}  // namespace theo::cli
