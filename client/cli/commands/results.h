// What the daemon answered, and how it is shown.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "client/cli/commands/commands.h"
#include "client/cli/input/book.h"
#include "client/cli/input/contract_table.h"

namespace theo::cli {

// Entries of a status and some numbers, which are NaN unless the status is kOk.
struct Results {
  // Each option has `repeats` entries in a row, which start with its own status.
  Results(const Book& book, size_t column_count, size_t repeats = 1);

  // The numbers, then the status.
  void Write(size_t entry, RowWriter& out) const;

  std::vector<absl::string_view> statuses;
  std::vector<std::vector<double>> columns;
};

// "price", and with `greeks` the five that follow it.
std::vector<std::string> ValuationNames(bool greeks);

// "3 of 40 rows failed: 1 expired, 2 no_quote", unless none did.
void ReportFailures(const std::vector<absl::string_view>& statuses, absl::string_view noun,
                    Messages& messages);

// The table's column names, then `added`, then "status".
std::vector<std::string> OutputNames(const Table& table, const std::vector<std::string>& added,
                                     Messages& messages);

void EchoRow(const Table& table, size_t row, RowWriter& out);

}  // namespace theo::cli
