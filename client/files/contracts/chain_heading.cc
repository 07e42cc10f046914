#include "client/files/contracts/chain_heading.h"

#include <string>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "client/files/contracts/chain_fields.h"
#include "client/files/table/text.h"
#include "re2/re2.h"

namespace theo::files {
namespace {

// A title's "Last: 6711.2", or its cells "Last" and "6711.2". `rest` is the cell after the value.
struct Labelled {
  std::string label;
  absl::string_view value;
  absl::string_view rest;
};

Labelled SplitLabel(const std::vector<std::string>& cells, size_t i) {
  const auto cell = [&](size_t n) { return n < cells.size() ? cells[n] : absl::string_view(); };
  const auto [label, value] = std::pair<absl::string_view, absl::string_view>(
      absl::StrSplit(cell(i), absl::MaxSplits(absl::ByAnyChar(":="), 1)));
  if (HasDigit(label)) return {"", cell(i), cell(i + 1)};
  if (value.empty()) return {Keyword(label), cell(i + 1), cell(i + 2)};
  return {Keyword(label), value, cell(i + 1)};
}

// An unquoted "October 1, 2025" takes two cells.
std::optional<Moment> MomentIn(const Labelled& text, DateOrder order) {
  for (const std::string& value :
       {std::string(text.value), absl::StrCat(text.value, ", ", text.rest)}) {
    const absl::StatusOr<Moment> moment = ReadMoment(value, order);
    if (moment.ok()) return *moment;
  }
  return std::nullopt;
}

std::optional<double> AmountIn(absl::string_view text, const Notation& notation) {
  const absl::StatusOr<double> amount = ReadPositiveAmount(text, notation);
  return amount.ok() ? std::optional(*amount) : std::nullopt;
}

// Fidelity's "XYZ CORP Last Trade $100.00 as of 4/15/2026 4:00:00 PM", thinkorswim's "option quote
// for SPX on 4/15/26 16:00:00", Barchart's footer.
void ReadSentence(const std::string& text, const Notation& numbers, DateOrder date_order,
                  Heading& heading) {
  static const RE2 price(R"((?i)\blast trade \$?(\d[\d.,]*))");
  static const RE2 time(R"((?i)(?:\bas of|\bquote for \S+ on) (.+))");
  std::string found;
  if (!heading.spot && RE2::PartialMatch(text, price, &found))
    heading.spot = AmountIn(found, numbers);
  if (!heading.as_of && RE2::PartialMatch(text, time, &found))
    heading.as_of = MomentIn({.value = found}, date_order);
}

}  // namespace

void Heading::ReadTitles(const Table& table, const Notation& numbers, DateOrder date_order) {
  bool under_last = false;  // thinkorswim has a line of names over one of values.
  for (const std::vector<std::string>& cells : table.titles()) {
    if (cells.empty()) continue;
    if (std::exchange(under_last, Keyword(cells[0]) == "last") && !spot)
      spot = AmountIn(cells[0], numbers);
    // Cboe's old layout: "AAPL (Apple Inc.),202.63,-9.82" over "Aug 25 2019 @ 10:55 ET,Bid,...".
    if (!spot && cells.size() >= 2 && cells[0].ends_with(')')) spot = AmountIn(cells[1], numbers);
    for (size_t i = 0; i < cells.size(); ++i) {
      const Labelled text = SplitLabel(cells, i);
      if (IsOneOf(text.label, chain_fields::kSpot.keys) || IsOneOf(text.label, "last lastprice")) {
        if (!spot) spot = AmountIn(text.value, numbers);
      } else if (IsOneOf(text.label, chain_fields::kFuture.keys)) {
        future = AmountIn(text.value, numbers);
      } else if (IsOneOf(text.label, chain_fields::kExpiry.keys)) {
        expiry = MomentIn(text, date_order);
      } else if (IsOneOf(text.label, chain_fields::kAsOf.keys) ||
                 (text.label.empty() && absl::StrContains(text.value, ':'))) {
        if (!as_of) as_of = MomentIn(text, date_order);
      }
    }
  }
  for (const std::vector<std::string>& cells : table.titles())
    ReadSentence(absl::StrJoin(cells, " "), numbers, date_order, *this);
  // A caption with rows below it speaks only of those.
  for (const Caption& caption : table.captions()) {
    if (caption.next_row == table.row_count())
      ReadSentence(caption.text, numbers, date_order, *this);
  }
  // The first section's caption stands above the header.
  if (!table.titles().empty() && table.titles().back().size() == 1) {
    const std::string& last = table.titles().back()[0];
    if (!absl::StrContains(last, ':')) ReadCaption(last, date_order);
  }
}

void Heading::ReadCaption(absl::string_view text, DateOrder date_order) {
  if (const absl::StatusOr<OptionType> named = ReadType(text); named.ok()) {
    type = *named;
    return;
  }
  // "17 OCT 25 (11) 100" or "Expiry: 2025-10-17". Any other caption ends the section, so that its
  // rows cannot pass for those of the date before.
  const std::vector<std::string> cells = {std::string(text.substr(0, text.find('(')))};
  const Labelled labelled = SplitLabel(cells, 0);
  const bool dated = labelled.label.empty() || IsOneOf(labelled.label, chain_fields::kExpiry.keys);
  expiry = dated ? MomentIn(labelled, date_order) : std::nullopt;
}

}  // namespace theo::files
