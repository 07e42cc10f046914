// The columns of a broker's positions that are known by what they hold.
#pragma once

#include <cstddef>
#include <optional>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "client/files/table/table.h"

namespace theo::files {

// 1 for long, -1 for short, and 0 for an empty cell.
absl::StatusOr<double> ReadSide(absl::string_view text);

// A column that says which positions are short, where their own signs do not. If `wary`, one
// that marks only long ones counts too, so that an unknown word in it fails its row.
std::optional<size_t> FindSideColumn(const Table& table, size_t positions, bool wary);

// A column of options' symbols, or of a broker's names for the underlyings.
std::optional<size_t> FindTickerColumn(const Table& table);

}  // namespace theo::files
