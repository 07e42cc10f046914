// Where each input of a chain comes from: a setting, a column or a title.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "client/files/contracts/assumptions.h"
#include "client/files/contracts/cells.h"
#include "client/files/contracts/chain_heading.h"
#include "client/files/contracts/chain_layout.h"

namespace theo::files {

struct ChainSources {
  bool has_one_spot() const { return !spot_column && !spot_is_mid; }

  std::vector<Side> sides;
  Heading heading;  // What the titles say.
  DateOrder date_order = DateOrder::kUnknown;
  bool has_symbols = false;

  // The spot is in `spot_column`, or midway between a side's quotes of it, or else is `spot`.
  Side::Place spot_column;
  bool spot_is_mid = false;
  double spot = 0;
  bool on_future = false;

  Side::Place as_of_column;
  bool stamps_in_utc = false;
  std::string time_source;  // For messages.
};

// Settles `cells`, and says what it chose. Fails where an input has no source.
absl::StatusOr<ChainSources> ChooseSources(const Table& table, CellReader& cells,
                                           const Assumptions& given, Messages& messages);

// For a message: the column "Strike".
std::string ColumnName(const Table& table, size_t column);

}  // namespace theo::files
