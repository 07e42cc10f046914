// When a product is quoted, and when it expires.
#pragma once

#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "client/files/contracts/assumptions.h"
#include "client/files/contracts/product.h"

namespace theo::files {

// Without a calendar or beyond its table, each weekday has the regular hours.
class TradingHours {
 public:
  // `in_symbols`: the root was read from an option's symbol.
  TradingHours(const Product& product, bool in_symbols, const Assumptions& given);

  // Their close is the hour at which a date expires, unless that is the open.
  const market::MarketHours& expiries() const { return expiries_; }

  // The zone of times that name none.
  const market::MarketHours& clock() const { return clock_; }
  absl::CivilDay DayOf(absl::Time time) const;
  absl::CivilDay NextTradingDay(absl::CivilDay day) const;

  // Midnight, the exchange's or the file's, stands for the date alone.
  Moment WithoutMidnight(const Moment& expiry) const;
  absl::StatusOr<absl::Time> Expiry(const Moment& expiry) const;
  // "16:00 America/New_York".
  std::string UsualExpiry() const;

  // A date alone means its close.
  absl::StatusOr<absl::Time> Stamp(const Moment& stamp) const;

  // The time itself, or the last close if the market was shut by then.
  absl::Time LastQuoted(absl::Time time) const;

 private:
  bool Trades(absl::CivilDay day) const;
  absl::Duration CloseOn(absl::CivilDay day) const;

  market::MarketHours clock_;
  market::MarketHours exchange_;  // Its regular hours.
  market::MarketHours expiries_;
  Calendar::Pointer calendar_;                // May be null.
  std::optional<absl::Duration> expires_at_;  // Else at the day's close.
  bool always_open_;
  std::optional<absl::CivilDay> overnight_since_;
};

}  // namespace theo::files
