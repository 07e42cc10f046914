#include "client/files/contracts/trading_hours.h"

namespace theo::files {
namespace {

// The last stock options trade this long after their stocks.
constexpr absl::Duration kQuotedPastClose = absl::Minutes(15);
// Cboe's global hours start on the evening before a trading day.
constexpr absl::Duration kOvernightOpen = absl::Minutes(20 * 60 + 15);
constexpr absl::Duration kOvernightClose = absl::Hours(17);

// Unless a root is `surely_us`, another zone than New York's says that it trades elsewhere.
Calendar::Pointer CalendarOf(const Product& product, bool surely_us,
                             const market::MarketHours& given) {
  if (product.calendar != nullptr) return product.calendar;
  if (given.calendar != nullptr) return given.calendar;
  const bool abroad = !surely_us && given.zone_name != market::MarketHours().zone_name;
  if (product.root.empty() || abroad) return nullptr;
  return Calendar::Named("XNYS").value_or(nullptr);
}

Moment LocalTime(absl::Time time, const market::MarketHours& hours) {
  return MomentAt(time, LoadZone(hours.zone_name).value_or(absl::UTCTimeZone()));
}

}  // namespace

TradingHours::TradingHours(const Product& product, bool in_symbols, const Assumptions& given)
    : clock_(given.clock),
      exchange_{given.clock.zone_name},
      calendar_(CalendarOf(product, in_symbols && !given.expiry_time, given.clock)),
      always_open_(product.always_open()),
      overnight_since_(product.overnight_since) {
  if (calendar_ != nullptr) {
    const auto [open, close] = calendar_->regular_hours();
    exchange_ = {calendar_->zone().name(), open, close};
  }
  expires_at_ = product.settles_at_open ? exchange_.open : product.settles_at;
  if (always_open_) exchange_.close = expires_at_.value_or(exchange_.close);
  if (!given.has_time_zone) clock_ = exchange_;
  expiries_ = {exchange_.zone_name, exchange_.open, product.settles_at.value_or(exchange_.close)};
  if (given.expiry_time) {
    expires_at_ = expiries_.close = *given.expiry_time;
    expiries_.zone_name = clock_.zone_name;
  }
}

Moment TradingHours::WithoutMidnight(const Moment& expiry) const {
  if (!expiry.time_of_day || !expiry.zone) return expiry;
  const absl::StatusOr<absl::Time> time = clock_.At(expiry, {});
  if (!time.ok()) return expiry;
  const Moment local = LocalTime(*time, expiries_);
  if (local.time_of_day == absl::ZeroDuration()) return {local.day};
  // Far away, the true hour may fall on midnight.
  const absl::Duration late = *local.time_of_day - expires_at_.value_or(CloseOn(local.day));
  const bool stands = late == absl::ZeroDuration() || local.time_of_day == expiries_.close;
  return expiry.time_of_day == absl::ZeroDuration() && !stands ? Moment{expiry.day} : expiry;
}

absl::CivilDay TradingHours::NextTradingDay(absl::CivilDay day) const {
  while (!Trades(++day)) {
  }
  return day;
}

absl::CivilDay TradingHours::DayOf(absl::Time time) const { return LocalTime(time, clock_).day; }

bool TradingHours::Trades(absl::CivilDay day) const {
  const absl::StatusOr<Calendar::Day> hours =
      calendar_ ? calendar_->On(day) : absl::NotFoundError("");
  return hours.ok() ? hours->trades : absl::GetWeekday(day) < absl::Weekday::saturday;
}

absl::Duration TradingHours::CloseOn(absl::CivilDay day) const {
  if (calendar_ == nullptr || always_open_) return exchange_.close;
  const absl::StatusOr<Calendar::Day> hours = calendar_->On(day);
  if (!hours.ok()) return exchange_.close;
  return absl::Seconds(calendar_->zone().At(hours->close).cs - absl::CivilSecond(day));
}

absl::StatusOr<absl::Time> TradingHours::Expiry(const Moment& expiry) const {
  return (expiry.time_of_day ? clock_ : expiries_)
      .At(expiry, expires_at_.value_or(CloseOn(expiry.day)));
}

std::string TradingHours::UsualExpiry() const {
  return expiries_.Format(expires_at_.value_or(exchange_.close));
}

absl::StatusOr<absl::Time> TradingHours::Stamp(const Moment& stamp) const {
  return (stamp.time_of_day ? clock_ : exchange_).At(stamp, CloseOn(stamp.day));
}

absl::Time TradingHours::LastQuoted(absl::Time time) const {
  if (always_open_) return time;
  const Moment local = LocalTime(time, exchange_);
  const absl::Duration hour = *local.time_of_day;
  absl::CivilDay day = local.day;
  // A session may open on the evening before its day.
  const bool overnight = overnight_since_ && day >= *overnight_since_;
  if (overnight || exchange_.open >= exchange_.close) {
    if (hour >= (overnight ? kOvernightOpen : exchange_.open) && Trades(day + 1)) return time;
    const bool late = overnight && CloseOn(day) == exchange_.close;
    if (hour <= (late ? kOvernightClose : CloseOn(day) + kQuotedPastClose) && Trades(day))
      return time;
  } else if (hour < exchange_.open) {
    --day;
  } else if (hour <= CloseOn(day) + kQuotedPastClose && Trades(day)) {
    return time;
  }
  while (!Trades(day)) --day;
  return exchange_.At({day}, CloseOn(day)).value_or(time);
}

}  // namespace theo::files
