// Which column of a downloaded option chain holds what.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "client/files/contracts/cells.h"
#include "client/files/contracts/terms.h"
#include "client/files/table/table.h"

namespace theo::files {

// The columns of one contract of each row. Calls and puts side by side make two sides.
struct Side {
  using Place = std::optional<size_t>;

  Place symbol, bid, ask, price, type;
  Place strike, expiry, days, style, root, spot, spot_bid, spot_ask, future, as_of, rate;
  Place time;                // Of day, where `as_of` has only the date.
  Place series;              // Which of an underlying's roots.
  Place settlement;          // Whether at the open or the close.
  Place vol, delta;          // The vendor's own.
  bool has_symbols = false;  // Else `symbol` holds some other name.
  // Where the quotes' names tell when in the day they were taken: "bid_1545".
  std::optional<absl::Duration> time_of_day;

  // Where the columns' names tell: "call bid".
  std::optional<OptionType> named_type;
};

bool IsChainKey(absl::string_view key);

// Declares the columns that it finds. A side has either a bid and an ask, or a price.
absl::StatusOr<std::vector<Side>> FindSides(const Table& table, CellReader& cells, bool needs_rate,
                                            Messages& messages);

// Whether the times in this column are UTC where they name no zone.
bool IsInUtc(const Table& table, size_t column);

}  // namespace theo::files
