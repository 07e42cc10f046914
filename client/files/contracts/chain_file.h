// Option chains as exchanges, brokers and data libraries export them.
#pragma once

#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/civil_time.h"
#include "client/files/contracts/assumptions.h"
#include "client/files/contracts/book.h"
#include "client/files/contracts/product.h"
#include "client/files/table/messages.h"

namespace theo::files {

inline constexpr double kNoValue = std::numeric_limits<double>::quiet_NaN();

// What the file says of one contract, as far as it could be read.
struct Listing {
  std::string symbol;
  std::optional<OptionType> type;
  std::optional<absl::CivilDay> expiry;
  absl::Time as_of;
  absl::CivilDay quote_day;
  double bid = kNoValue;
  double ask = kNoValue;
  // The vendor's own, as fractions or in percent.
  double vol = kNoValue;
  double delta = kNoValue;
};

struct Chain {
  std::vector<Listing> listings;
  // One option a listing, whose underlying is its root and whose quote is the mid. Numbers that
  // could not be read are kNoValue. Yields are not yet set.
  Book book;
  std::vector<Product> products;           // One for each of the book's underlyings.
  std::vector<market::MarketHours> hours;  // Likewise: the zone and close of its expiries.
  bool has_rate = false;
  bool on_future = false;  // The spots are futures prices.
};

// Says where it took the spot, the time and the style from.
absl::StatusOr<Chain> ReadChain(std::string bytes, const Assumptions& assumptions,
                                Messages& messages);

}  // namespace theo::files
