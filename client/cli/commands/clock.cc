#include "client/cli/commands/clock.h"

#include "client/files/table/status.h"
#include "proto/timestamps.h"

namespace theo::cli {

absl::StatusOr<v1::Market> ClockOf(const files::Assumptions& given) {
  const market::MarketHours& hours = given.clock;
  v1::Market clock;
  if (const Calendar::Pointer& calendar = hours.calendar) {
    if (calendar->built_in()) {
      clock.mutable_calendar()->set_name(calendar->name());
    } else {
      clock.mutable_calendar()->set_json(calendar->text());
    }
  }
  if (given.closed_weight) clock.set_closed_weight(*given.closed_weight);
  for (const auto& [when, weight] : given.variance_curve) {
    v1::Curve& curve = *clock.mutable_variance_curve();
    curve.add_forward_rates(weight);
    if (const files::Moment* moment = std::get_if<files::Moment>(&when)) {
      THEO_ASSIGN_OR_RETURN(const absl::Time time, hours.At(*moment, hours.close));
      curve.add_unix_nanos(absl::ToUnixNanos(time));
    } else {
      curve.add_years(std::get<double>(when));
    }
  }
  for (const auto& [when, move] : given.events) {
    v1::VarianceEvent& event = *clock.add_events();
    event.set_move(move);
    if (const files::Moment* moment = std::get_if<files::Moment>(&when)) {
      THEO_ASSIGN_OR_RETURN(const absl::Time time, hours.At(*moment, hours.close));
      internal::SetTime(time, *event.mutable_time());
    } else {
      event.set_years(std::get<double>(when));
    }
  }
  return clock;
}

absl::StatusOr<Market> ClockFrom(const files::Assumptions& given, absl::Time as_of) {
  Market clock = {.valuation_time = as_of,
                  .calendar = given.clock.calendar,
                  .closed_weight = given.closed_weight};
  if (!given.variance_curve.empty()) clock.variance_curve = Curve();
  for (const auto& [when, weight] : given.variance_curve) {
    THEO_ASSIGN_OR_RETURN(const double years, files::YearsTo(when, as_of, given.clock));
    clock.variance_curve->years.push_back(years);
    clock.variance_curve->forward_rates.push_back(weight);
  }
  for (const auto& [when, move] : given.events) {
    THEO_ASSIGN_OR_RETURN(const double years, files::YearsTo(when, as_of, given.clock));
    clock.events.push_back({.years = years, .move = move});
  }
  return clock;
}

void TakeClock(const Market& clock, const market::MarketHours& hours, files::Assumptions& given) {
  const std::string zone = given.clock.zone_name;
  given.clock = clock.calendar != nullptr ? market::MarketHours::Of(clock.calendar) : hours;
  if (given.has_time_zone) given.clock.zone_name = zone;
  given.closed_weight = clock.closed_weight;
  if (const std::optional<Curve>& curve = clock.variance_curve) {
    for (size_t i = 0; i < curve->years.size(); ++i)
      given.variance_curve.push_back({curve->years[i], curve->forward_rates[i]});
  }
  for (const VarianceEvent& event : clock.events)
    given.events.push_back({*event.years, event.move});
}

void AddClock(const v1::Market& clock, const files::Option& option, v1::Market& market) {
  market.MergeFrom(clock);
  if (option.as_of) internal::SetTime(*option.as_of, *market.mutable_valuation_time());
}

}  // namespace theo::cli
