#include "client/files/contracts/book_columns.h"

#include <string>

#include "client/files/contracts/symbol.h"
#include "client/files/table/number.h"
#include "client/files/table/status.h"
#include "client/files/table/text.h"
#include "re2/re2.h"

namespace theo::files {
namespace {

// 0 where the word is neither.
int SignOf(absl::string_view word) {
  if (IsOneOf(word, "long l buy b bought buytoopen bto")) return 1;
  return IsOneOf(word, "short s sell sold sellshort selltoopen sto") ? -1 : 0;
}

bool HoldsSides(const Table& table, size_t column, bool wary) {
  // Under another name, "buy" may be advice and "short" a tenor.
  static const RE2 side_key(".*(side|direction)|action|longshort|buysell|[bl]s|(position)?type");
  if (!RE2::FullMatch(table.columns()[column].key, side_key)) return false;
  for (size_t row = 0; row < table.row_count(); ++row) {
    const int sign = SignOf(Keyword(table.cell(row, column)));
    if (sign < 0 || (wary && sign > 0)) return true;
  }
  return false;
}

bool HoldsNegatives(const Table& table, size_t column) {
  for (size_t row = 0; row < table.row_count(); ++row) {
    const auto number = ReadNumber(table.cell(row, column), DecimalMark::kLikelyPoint);
    if (number.ok() && number->value < 0) return true;
  }
  return false;
}

}  // namespace

absl::StatusOr<double> ReadSide(absl::string_view text) {
  const std::string word = Keyword(text);
  const int sign = SignOf(word);
  if (sign != 0 || word.empty()) return sign;
  return Unreadable(Quoted(text), " is neither long nor short");
}

std::optional<size_t> FindSideColumn(const Table& table, size_t positions, bool wary) {
  for (size_t column = 0; column < table.columns().size(); ++column) {
    if (HoldsSides(table, column, wary))
      return HoldsNegatives(table, positions) ? std::nullopt : std::optional(column);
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
