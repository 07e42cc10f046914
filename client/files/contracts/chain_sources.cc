#include "client/files/contracts/chain_sources.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "client/files/contracts/chain_file.h"
#include "client/files/table/setting.h"
#include "client/files/table/status.h"
#include "client/files/table/text.h"
#include "re2/re2.h"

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
    if (side.price) DescribePrices(*side.price);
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

  // The first column that no input takes, for which `holds` its key and one of its first cells.
  Side::Place FindUnused(const auto& holds) const {
    constexpr size_t kRows = 40;
    for (size_t i = 0; i < table_.columns().size(); ++i) {
      for (size_t row = 0; !cells_.declared(i) && row < std::min(kRows, table_.row_count());
           ++row) {
        if (holds(table_.columns()[i].key, table_.cell(row, i))) return i;
      }
    }
    return std::nullopt;
  }

  void DescribePrices(size_t column) {
    const auto named = [&](absl::string_view word) {
      return FindUnused([&](const std::string& key, absl::string_view /*cell*/) {
        return absl::StrContains(key, word);
      });
    };
    const bool has_sides = !table_.columns()[column].chosen && named("bid") && named("ask");
    messages_.Say("quotes from ", ColumnName(table_, column),
                  has_sides ? absl::StrCat("; for a bid and an ask, add ", Setting("column"),
                                           " bid=HEADER ", Setting("column"), " ask=HEADER")
                            : "");
  }

  void DescribeTimeOfDay(const Side& side) {
    const absl::StatusOr<Moment> first =
        ReadMoment(table_.cell(0, *side.as_of), cells_.notation(*side.as_of).date_order);
    if (!first.ok() || first->time_of_day || side.time_of_day) return;
    if (side.time) {
      absl::StrAppend(&sources_.time_source, " and ", ColumnName(table_, *side.time));
      return;
    }
    static const RE2 of_another("trade|last|exp"), clock(R"(\d:\d\d)");
    const Side::Place other = FindUnused([](const std::string& key, absl::string_view cell) {
      return !RE2::PartialMatch(key, of_another) && RE2::PartialMatch(std::string(cell), clock);
    });
    if (!other) return;
    messages_.Say("a date alone means its close; if ", ColumnName(table_, *other),
                  " has the time of the quotes, and not of a trade, add ", Setting("column"),
                  " time=", table_.columns()[*other].name);
  }

  bool ChooseTime() {
    sources_.as_of_column = given_.as_of ? std::nullopt : sources_.sides[0].as_of;
    sources_.time_source = given_.as_of            ? Setting("as_of")
                           : sources_.as_of_column ? ColumnName(table_, *sources_.as_of_column)
                                                   : "the title";
    sources_.stamps_in_utc =
        sources_.as_of_column && !given_.has_time_zone && IsInUtc(table_, *sources_.as_of_column);
    if (sources_.as_of_column && table_.row_count() > 0) DescribeTimeOfDay(sources_.sides[0]);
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
