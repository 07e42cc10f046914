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

}  // namespace theo::cli
