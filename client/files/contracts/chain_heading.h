// What the lines above a chain's header, or a caption between its rows, say of the rows below.
#pragma once

#include <optional>

#include "client/files/contracts/terms.h"
#include "client/files/table/table.h"

namespace theo::files {

struct Heading {
  void ReadTitles(const Table& table, const Notation& numbers, DateOrder date_order);
  void ReadCaption(absl::string_view text, DateOrder date_order);

  std::optional<double> spot;
  std::optional<double> future;
  std::optional<Moment> as_of;
  std::optional<Moment> expiry;
  std::optional<OptionType> type;
};

}  // namespace theo::files
