#include "client/files/contracts/book_columns.h"

#include <string>

#include "client/files/contracts/symbol.h"
#include "client/files/table/number.h"
#include "client/files/table/status.h"
#include "client/files/table/text.h"
#include "re2/re2.h"

namespace theo::files {

absl::StatusOr<double> ReadSide(absl::string_view text) {
  const std::string word = Keyword(text);
  if (word.empty()) return 0;
  if (IsOneOf(word, "long l buy b bought buytoopen bto")) return 1;
  if (IsOneOf(word, "short s sell sold sellshort selltoopen sto")) return -1;
  return Unreadable(Quoted(text), " is neither long nor short");
}

std::optional<size_t> FindSideColumn(const Table& table, size_t positions, bool wary) {
  // Under another name, "buy" may be advice and "short" a tenor.
  static const RE2 side_key(".*(side|direction)|action|longshort|buysell|[bl]s|(position)?type");
  const auto holds_sides = [&](size_t column) {
    if (!RE2::FullMatch(table.columns()[column].key, side_key)) return false;
    for (size_t row = 0; row < table.row_count(); ++row) {
      const double side = ReadSide(table.cell(row, column)).value_or(0);
      if (side < 0 || (wary && side > 0)) return true;
    }
    return false;
  };
  for (size_t row = 0; row < table.row_count(); ++row) {
    const auto held = ReadNumber(table.cell(row, positions), DecimalMark::kLikelyPoint);
    if (held.ok() && held->value < 0) return std::nullopt;
  }
  for (size_t column = 0; column < table.columns().size(); ++column) {
    if (holds_sides(column)) return column;
  }
  return std::nullopt;
}

std::optional<size_t> FindTickerColumn(const Table& table) {
  constexpr size_t kRows = 40;
  for (size_t column = 0; column < table.columns().size(); ++column) {
    if (IsOneOf(table.columns()[column].key, "chainsymbol financialinstrument")) return column;
    for (size_t row = 0; row < table.row_count() && row < kRows; ++row) {
      if (ReadSymbol(table.cell(row, column))) return column;
    }
  }
  return std::nullopt;
}

}  // namespace theo::files
