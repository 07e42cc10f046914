#include "client/cli/input/market_clock.h"

#include "client/cli/table/status.h"

namespace theo::cli {

absl::StatusOr<absl::Time> MarketClock::At(const Moment& moment, absl::Duration usual_time) const {
  // Loaded only where needed, so that other tables can be read on a system without tzdata.
  const absl::StatusOr<absl::TimeZone> zone = moment.zone ? *moment.zone : LoadZone(zone_name);
  if (!zone.ok()) return Unsettled("a time without an offset ", zone.status().message());
  absl::Duration subsecond;
  const int64_t seconds =
      absl::IDivDuration(moment.time_of_day.value_or(usual_time), absl::Seconds(1), &subsecond);
  return absl::FromCivil(absl::CivilSecond(moment.day) + seconds, *zone) + subsecond;
}

std::string MarketClock::Format(absl::Time time) const {
  return absl::FormatTime("%Y-%m-%d %H:%M:%S %Z", time,
                          LoadZone(zone_name).value_or(absl::UTCTimeZone()));
}

std::string MarketClock::Format(absl::Duration time_of_day) const {
  return absl::FormatTime("%H:%M ", absl::UnixEpoch() + time_of_day, absl::UTCTimeZone()) +
         zone_name;
}

std::optional<absl::CivilDay> MarketClock::DayOfLastClose(const Moment& local, bool index) const {
  const auto is_weekend = [](absl::CivilDay day) {
    return absl::GetWeekday(day) >= absl::Weekday::saturday;
  };
  absl::CivilDay day = local.day;
  if (!is_weekend(day)) {
    if (index) return std::nullopt;
    if (*local.time_of_day > close + absl::Minutes(15)) return day;
    if (*local.time_of_day >= open) return std::nullopt;
  }
  do {
    --day;
  } while (is_weekend(day));
  return day;
}

absl::CivilDay LastTradingDay(absl::CivilDay expiry) {
  const bool saturday = absl::GetWeekday(expiry) == absl::Weekday::saturday;
  return saturday && expiry < absl::CivilDay(2015, 2, 15) ? expiry - 1 : expiry;
}

}  // namespace theo::cli
