#include "client/files/contracts/chain_sources.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "client/files/contracts/chain_file.h"
#include "client/files/table/setting.h"
#include "client/files/table/status.h"
#include "client/files/table/text.h"

namespace theo::files {
namespace {

class SourceChooser {
 public:
  SourceChooser(const Table& table, CellReader& cells, const Assumptions& given, Messages& messages)
      : table_(table), cells_(cells), given_(given), messages_(messages) {}

  absl::StatusOr<ChainSources> Choose() {
    const bool needs_rate = !given_.rate && given_.rate_curve.empty();
    THEO_ASSIGN_OR_RETURN(sources_.sides, FindSides(table_, cells_, needs_rate, messages_));
    THEO_RETURN_IF_ERROR(cells_.Settle());
    const Side& side = sources_.sides[0];
    sources_.date_order = given_.date_order.value_or(
        side.expiry ? cells_.notation(*side.expiry).date_order : DateOrder::kUnknown);
    sources_.heading.ReadTitles(table_, cells_.notation(side.bid ? *side.bid : *side.price),
                                sources_.date_order);
    sources_.has_symbols = std::ranges::any_of(sources_.sides, &Side::has_symbols);
    if (sources_.has_symbols && given_.root)
      return Unreadable("the file's symbols give the roots; leave out ", Setting("root"));
    if (sources_.sides.size() == 2 && !side.named_type) NameSides();
    std::vector<std::string> missing;
    std::vector<absl::string_view> inputs;
    const auto lack = [&](absl::string_view input, const auto&... words) {
      inputs.push_back(input);
      missing.push_back(absl::StrCat(words...));
    };
    if (!side.strike && !sources_.has_symbols) lack("strike", "no column \"strike\"");
    if (!ChooseSpot())
      lack("spot", "no spot (add ", Setting("spot"), ", or ", Setting("future"), ")");
    if (!ChooseTime()) lack("as_of", "no time for its quotes (add ", Setting("as_of"), ")");
    if (!missing.empty())
      return NoColumn(table_, "the file has " + absl::StrJoin(missing, " and "), inputs);
    if (side.rate) messages_.Say("rate from ", ColumnName(table_, *side.rate));
    if (side.price) messages_.Say("quotes from ", ColumnName(table_, *side.price));
    return std::move(sources_);
  }

 private:
  // Nothing but the numbers may tell the sides apart: call - put falls as the strike rises.
  void NameSides() {
    const auto number = [&](size_t row, Side::Place column) {
      if (!column) return kNoValue;
      return ReadAmount(table_.cell(row, *column), cells_.notation(*column)).value_or(kNoValue);
    };
    const auto quote = [&](size_t row, const Side& s) {
      return number(row, s.ask ? s.ask : s.price);
    };
    int falls = 0;
    double last_strike = kNoValue;
    double last_gap = kNoValue;
    for (size_t row = 0; row < table_.row_count(); ++row) {
      const double strike = number(row, sources_.sides[0].strike);
      const double gap = quote(row, sources_.sides[0]) - quote(row, sources_.sides[1]);
      const double slope = (gap - last_gap) * (strike - last_strike);
      falls += static_cast<int>(slope < 0) - static_cast<int>(slope > 0);
      last_strike = strike;
      last_gap = gap;
    }
    sources_.sides[0].named_type = falls >= 0 ? OptionType::kCall : OptionType::kPut;
    sources_.sides[1].named_type = falls >= 0 ? OptionType::kPut : OptionType::kCall;
    if (sources_.has_symbols || sources_.sides[0].type) return;
    messages_.Say("reading calls on the ", falls >= 0 ? "left" : "right",
                  falls != 0 ? ", as their prices show" : ", as is usual");
  }

  bool ChooseSpot() {
    const auto from_value = [&](std::optional<double> value, bool future,
                                absl::string_view source) {
      if (!value) return false;
      sources_.spot = *value;
      sources_.on_future = future;
      messages_.Say(future ? "future " : "spot ", absl::StrFormat("%.10g", sources_.spot), " from ",
                    source);
      return true;
    };
    const auto from_column = [&](Side::Place column, bool future) {
      if (!column) return false;
      sources_.spot_column = column;
      sources_.on_future = future;
      messages_.Say(future ? "future" : "spot", " from ", ColumnName(table_, *column));
      return true;
    };
    const auto from_quotes = [&](const Side& side) {
      sources_.spot_is_mid = side.spot_bid && side.spot_ask;
      if (sources_.spot_is_mid)
        messages_.Say("spot midway from ", ColumnName(table_, *side.spot_bid), " to its ask");
      return sources_.spot_is_mid;
    };
    return from_value(given_.future, true, Setting("future")) ||
           from_value(given_.spot, false, Setting("spot")) ||
           from_column(sources_.sides[0].future, true) ||
           from_column(sources_.sides[0].spot, false) ||
           from_value(sources_.heading.future, true, "the title") ||
           from_value(sources_.heading.spot, false, "the title") || from_quotes(sources_.sides[0]);
  }

  bool ChooseTime() {
    sources_.as_of_column = given_.as_of ? std::nullopt : sources_.sides[0].as_of;
    sources_.time_source = given_.as_of            ? Setting("as_of")
                           : sources_.as_of_column ? ColumnName(table_, *sources_.as_of_column)
                                                   : "the title";
    for (const Side::Place column : {sources_.as_of_column, sources_.sides[0].time})
      sources_.stamps_in_utc |= column && !given_.has_time_zone && IsInUtc(table_, *column);
    return given_.as_of || sources_.as_of_column || sources_.heading.as_of;
  }

  const Table& table_;
  CellReader& cells_;
  const Assumptions& given_;
  Messages& messages_;
  ChainSources sources_;
};

}  // namespace

absl::StatusOr<ChainSources> ChooseSources(const Table& table, CellReader& cells,
                                           const Assumptions& given, Messages& messages) {
  return SourceChooser(table, cells, given, messages).Choose();
}

std::string ColumnName(const Table& table, size_t column) {
  return absl::StrCat("the column ", Quoted(table.columns()[column].name));
}

}  // namespace theo::files
