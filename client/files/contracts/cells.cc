#include "client/files/contracts/cells.h"

#include <algorithm>
#include <cmath>
#include <string>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "client/files/table/setting.h"
#include "client/files/table/text.h"

namespace theo::files {
namespace {

constexpr absl::string_view kMalformedRow = "malformed_row";

bool IsFraction(const Field& field) {
  return field.kind == Field::Kind::kRate || field.kind == Field::Kind::kVol;
}

}  // namespace

std::vector<size_t> FindColumns(const Table& table, const Field& field, absl::string_view prefix,
                                absl::string_view suffix) {
  std::vector<size_t> found;
  const bool any_chosen = std::ranges::any_of(table.columns(), &Column::chosen);
  for (const bool chosen : {true, false}) {
    if (chosen && !any_chosen) continue;
    for (const absl::string_view stem : absl::StrSplit(field.keys, ' ')) {
      const std::string key = absl::StrCat(prefix, stem, suffix);
      for (size_t i = 0; i < table.columns().size(); ++i) {
        // "Strike (%)" is not the strike.
        const Column& column = table.columns()[i];
        if (column.key == key && column.chosen == chosen &&
            (column.exponent == 0 || chosen || IsFraction(field))) {
          found.push_back(i);
        }
      }
      if (!found.empty()) return found;
    }
  }
  return found;
}

absl::StatusOr<std::optional<size_t>> FindColumn(const Table& table, const Field& field) {
  const std::vector<size_t> found = FindColumns(table, field);
  if (found.empty()) return std::nullopt;
  if (found.size() == 1) return found[0];
  return Unreadable("columns ", table.columns()[found[0]].position + 1, " and ",
                    table.columns()[found[1]].position + 1, " both hold the ", field.name,
                    "; rename or remove one, or choose with ", Setting("column"), " ", field.name,
                    "=#", table.columns()[found[0]].position + 1);
}

absl::Status NoColumn(const Table& table, absl::string_view lack,
                      const std::vector<absl::string_view>& inputs) {
  std::string remedy;
  for (const absl::string_view input : inputs)
    absl::StrAppend(&remedy, " ", Setting("column"), " ", input, "=HEADER");
  return Unreadable(lack, "; the columns are ", table.ColumnNames(), "; if ",
                    inputs.size() == 1 ? "it is" : "they are", " among them, add", remedy);
}

CellReader::CellReader(const Table& table, const Assumptions& assumptions, Messages& messages)
    : table_(table),
      assumptions_(assumptions),
      messages_(messages),
      uses_(table.columns().size()) {}

void CellReader::Declare(size_t column, const Field& field) {
  Use& use = uses_[column];
  if (use.field != nullptr) return;
  use.field = &field;
  // Beside a 0 or a 2, a 1 could be either type.
  for (size_t row = 0; field.name == "type" && row < table_.row_count() && !use.signed_types; ++row)
    use.signed_types = absl::StartsWith(table_.cell(row, column), "-1");
  if (field.kind == Field::Kind::kText) return;
  for (size_t row = 0; row < table_.row_count(); ++row) {
    const absl::string_view text = table_.cell(row, column);
    if (field.kind == Field::Kind::kList) {
      SurveyList(text, use.decimals, use.dates);
    } else if (field.kind != Field::Kind::kMoment) {
      use.decimals.Count(text);
    } else if (row == 0 || text != table_.cell(row - 1, column)) {
      use.dates.Count(text);
    }
  }
}

absl::Status CellReader::Settle() {
  DecimalVotes decimals;
  DateVotes dates;
  for (const Use& use : uses_) {
    decimals.point += use.decimals.point;
    decimals.comma += use.decimals.comma;
    dates.day_first += use.dates.day_first;
    dates.month_first += use.dates.month_first;
  }
  for (size_t column = 0; column < uses_.size(); ++column) {
    Use& use = uses_[column];
    const DateOrder own_order = use.dates.Conclude();
    use.notation = {
        assumptions_.decimal.value_or(Conclude(use.decimals, decimals, table_.separator())),
        assumptions_.date_order.value_or(own_order == DateOrder::kUnknown ? dates.Conclude()
                                                                          : own_order),
        table_.columns()[column].exponent, use.signed_types};
  }
  THEO_RETURN_IF_ERROR(ApplyPercentSetting());
  for (size_t column = 0; column < uses_.size(); ++column) {
    const Use& use = uses_[column];
    if (use.field == nullptr || !IsFraction(*use.field) || use.notation.exponent != 0) continue;
    THEO_RETURN_IF_ERROR(
        CheckFractions(column, use.field->kind == Field::Kind::kVol ? kVolRange : kRateRange));
  }
  return absl::OkStatus();
}

absl::Status CellReader::ApplyPercentSetting() {
  for (const std::string& name : assumptions_.percent_columns) {
    bool found = false;
    for (size_t column = 0; column < uses_.size(); ++column) {
      Use& use = uses_[column];
      if (use.field == nullptr || !IsFraction(*use.field)) continue;
      if (name != use.field->name && NameColumn(name).key != table_.columns()[column].key) continue;
      use.notation.exponent = -2;
      found = true;
    }
    if (!found)
      return Unreadable(Setting("percent"), ": no vol, rate or yield column is ", Quoted(name));
  }
  return absl::OkStatus();
}

// Among vols of 25 and 30, an 8 is not 800%, so the file must stop. Among vols of 0.2 and 0.3, a
// 25 is one bad cell.
absl::Status CellReader::CheckFractions(size_t column, FractionRange range) const {
  size_t usual = 0;
  size_t unusual = 0;
  std::optional<size_t> first_unusual;
  std::optional<size_t> first_ambiguous;
  for (size_t row = 0; row < table_.row_count(); ++row) {
    const auto number = ReadNumber(table_.cell(row, column), notation(column).decimal);
    if (!number.ok() || number->value == 0 || !table_.CheckShape(row).ok()) continue;
    const double size = number->percent ? 0 : std::abs(number->value);
    ++(size > range.unusual_above ? unusual : usual);
    if (size > range.unusual_above && !first_unusual) first_unusual = row;
    if (size > range.ambiguous_above && !first_ambiguous) first_ambiguous = row;
  }
  if (unusual <= usual) return absl::OkStatus();
  const size_t row = first_ambiguous.value_or(*first_unusual);
  const absl::string_view text = table_.cell(row, column);
  const std::string remedy = absl::StrCat("if the column holds percentages, add ",
                                          Setting("percent"), " ", uses_[column].field->name);
  if (first_ambiguous) {
    const absl::Status cause = ReadFraction(text, notation(column), range).status();
    return Unsettled(table_.Place(row, column), ": ", cause.message(), "; ", remedy);
  }
  messages_.Say(table_.Place(row, column), ": reading ", Quoted(text), " as ",
                100 * ReadNumber(text, notation(column).decimal)->value, "%; ", remedy);
  return absl::OkStatus();
}

RowReader::RowReader(const CellReader& cells, size_t row) : cells_(cells), row_(row) {
  const absl::Status shape = cells.table_.CheckShape(row);
  if (shape.ok()) return;
  fault_ = kMalformedRow;
  cells.messages_.SayOfRow(shape.message());
}

void RowReader::Fail(std::optional<size_t> column, absl::string_view fault,
                     const absl::Status& cause) {
  if (!fault_.empty()) return;
  fault_ = fault;
  const Table& table = cells_.table_;
  const absl::Status placed =
      Within(column ? table.Place(row_, *column) : table.Place(row_), cause);
  if (IsUnsettled(cause)) {
    unsettled_ = placed;
  } else {
    cells_.messages_.SayOfRow(placed.message());
  }
}

absl::StatusOr<double> ReadRate(absl::string_view text, const Notation& notation) {
  return ReadFraction(text, notation, kRateRange);
}

}  // namespace theo::files
