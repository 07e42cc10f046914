// The variance clock of the flags, as the API and the engine have it.
#pragma once

#include "absl/status/statusor.h"
#include "client/files/contracts/assumptions.h"
#include "client/files/contracts/book.h"
#include "theo/v1/market.pb.h"

namespace theo::cli {

// A market that has only the fields of its clock.
absl::StatusOr<v1::Market> ClockOf(const files::Assumptions& given);

// Likewise, as the engine has it from `as_of` on, with its pillars and events in years.
absl::StatusOr<Market> ClockFrom(const files::Assumptions& given, absl::Time as_of);

// Its inverse. `hours` serve where the clock has no calendar.
void TakeClock(const Market& clock, const market::MarketHours& hours, files::Assumptions& given);

// Gives the fields of ClockOf to the market of `option`.
void AddClock(const v1::Market& clock, const files::Option& option, v1::Market& market);

}  // namespace theo::cli
