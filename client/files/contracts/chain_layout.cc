#include "client/files/contracts/chain_layout.h"

#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "client/files/contracts/chain_fields.h"
#include "client/files/contracts/symbol.h"
#include "client/files/table/setting.h"
#include "client/files/table/status.h"
#include "client/files/table/text.h"
#include "re2/re2.h"

namespace theo::files {
namespace {

using namespace chain_fields;  // NOLINT(google-build-using-namespace)

struct Slot {
  const Field* field;
  Side::Place Side::* place;
  bool shared;  // One column may serve both sides.
};

constexpr Slot kSlots[] = {
    {&kSymbol, &Side::symbol, false},   {&kBid, &Side::bid, false},
    {&kAsk, &Side::ask, false},         {&kPrice, &Side::price, false},
    {&kType, &Side::type, false},       {&kStrike, &Side::strike, true},
    {&kExpiry, &Side::expiry, true},    {&kDays, &Side::days, true},
    {&kStyle, &Side::style, true},      {&kRoot, &Side::root, true},
    {&kSpot, &Side::spot, true},        {&kSpotBid, &Side::spot_bid, true},
    {&kSpotAsk, &Side::spot_ask, true}, {&kFuture, &Side::future, true},
    {&kAsOf, &Side::as_of, true},       {&kRate, &Side::rate, true},
    {&kVol, &Side::vol, false},         {&kDelta, &Side::delta, false},
    {&kTime, &Side::time, true},        {&kSettlement, &Side::settlement, true},
    {&kSeries, &Side::series, true}};

absl::string_view Labels(OptionType type) {
  return type == OptionType::kCall ? "calls call ce c" : "puts put pe p";
}

// "Call Bid", "c_bid" or "bid_call".
Side::Place FindLabelled(const Table& table, const Field& field, OptionType type) {
  Side::Place best;
  for (const absl::string_view label : absl::StrSplit(Labels(type), ' ')) {
    for (const auto& found :
         {FindColumns(table, field, label), FindColumns(table, field, "", label)}) {
      if (!found.empty() && (!best || table.columns()[found[0]].chosen)) best = found[0];
    }
  }
  return best;
}

absl::flat_hash_set<std::string> AllKeys() {
  const std::vector<std::string> labels =
      absl::StrSplit(absl::StrCat(Labels(OptionType::kCall), " ", Labels(OptionType::kPut)), ' ');
  absl::flat_hash_set<std::string> keys =
      absl::StrSplit(absl::StrCat(kCalls.keys, " ", kPuts.keys), ' ');
  for (const Slot& slot : kSlots) {
    for (const absl::string_view key : absl::StrSplit(slot.field->keys, ' ')) {
      keys.emplace(key);
      for (const std::string& label : labels)
        keys.insert({absl::StrCat(label, key), absl::StrCat(key, label)});
    }
  }
  return keys;
}

bool HasQuotes(const Side& side) { return (side.bid && side.ask) || side.price; }

// What some rows from all over the table show of a column.
struct Sample {
  bool holds_symbols() const { return 2 * (calls + puts) > filled; }

  size_t filled = 0;
  size_t calls = 0;
  size_t puts = 0;
};

Sample SampleOf(const Table& table, size_t column) {
  constexpr size_t kRows = 40;
  Sample sample;
  // An odd step meets both of two types that alternate.
  for (size_t row = 0; row < table.row_count(); row += table.row_count() / kRows | 1) {
    sample.filled += !IsBlank(table.cell(row, column));
    if (const std::optional<Symbol> symbol = ReadSymbol(table.cell(row, column)))
      ++(symbol->type == OptionType::kCall ? sample.calls : sample.puts);
  }
  return sample;
}

class Finder {
 public:
  explicit Finder(const Table& table) : table_(table) {
    for (size_t column = 0; column < table.columns().size(); ++column) {
      samples_.push_back(SampleOf(table, column));
      if (samples_.back().holds_symbols()) symbol_columns_.push_back(column);
    }
    by_price_ = IsChosen(Nth(kPrice, 0)) ||
                IsChosen(FindLabelled(table, kPrice, OptionType::kCall)) ||
                IsChosen(FindLabelled(table, kPrice, OptionType::kPut));
  }

  absl::StatusOr<std::vector<Side>> Sides(Messages& messages) const {
    std::vector<Side> sides = LabelledSides();
    if (sides.empty() && QuoteCount() == 2 && !RowsHaveTypes()) sides = RepeatedSides();
    if (sides.empty()) {
      THEO_ASSIGN_OR_RETURN(sides, OneSide());
    }
    for (size_t i = 0; i < sides.size(); ++i) {
      ChooseQuotes(sides[i]);
      FindSymbols(sides, i);
      ChooseTimes(sides[i]);
      if (sides[i].bid) MatchQuoteSet(sides[i], messages);
    }
    return sides;
  }

 private:
  static const Field& ColumnNamedFor(OptionType type) {
    return type == OptionType::kCall ? kCalls : kPuts;
  }

  std::vector<Side> LabelledSides() const {
    std::vector<Side> sides;
    for (const OptionType type : {OptionType::kCall, OptionType::kPut}) {
      Side side{.named_type = type};
      for (const Slot& slot : kSlots) {
        side.*slot.place = FindLabelled(table_, *slot.field, type);
        if (slot.shared && !(side.*slot.place)) side.*slot.place = Nth(*slot.field, 0);
      }
      if (!HasQuotes(side) && QuoteCount() == 0) side.price = Nth(ColumnNamedFor(type), 0);
      ChooseQuotes(side);
      if (HasQuotes(side)) sides.push_back(side);
    }
    return sides;
  }

  // Where the names repeat, the first of each pair is the left side's.
  std::vector<Side> RepeatedSides() const {
    std::vector<Side> sides(2);
    for (size_t i = 0; i < 2; ++i) {
      for (const Slot& slot : kSlots) {
        const bool paired = Nth(*slot.field, 1).has_value();
        if (paired || slot.shared) sides[i].*slot.place = Nth(*slot.field, paired ? i : 0);
      }
    }
    const Side::Place calls = Nth(kCalls, 0);
    const Side::Place puts = Nth(kPuts, 0);
    if (!calls || !puts) return sides;
    for (const OptionType type : {OptionType::kCall, OptionType::kPut}) {
      Side& side = sides[(type == OptionType::kCall) == (*calls < *puts) ? 0 : 1];
      side.named_type = type;
      if (!side.symbol) side.symbol = Nth(ColumnNamedFor(type), 0);
    }
    return sides;
  }

  absl::StatusOr<std::vector<Side>> OneSide() const {
    Side side;
    for (const Slot& slot : kSlots) {
      const absl::StatusOr<Side::Place> found = FindColumn(table_, *slot.field);
      const bool quotes = slot.field == &kBid || slot.field == &kAsk;
      const bool spare =
          IsOneOf(slot.field->name, "days spot_bid spot_ask iv delta time am_pm series");
      if (!found.ok() && !spare && !(quotes && by_price_)) return found.status();
      side.*slot.place = found.value_or(std::nullopt);
    }
    return std::vector{side};
  }

  void ChooseQuotes(Side& side) const {
    if (by_price_ || !side.bid || !side.ask) side.bid = side.ask = std::nullopt;
    if (side.bid || (by_price_ && !IsChosen(side.price))) side.price.reset();
  }

  void ChooseTimes(Side& side) const {
    // Beside a date of the bid, as in Tradier's, a trade date is that of the last trade.
    constexpr Field kBidTime = {"", Kind::kText, "biddate"};
    if (side.as_of && table_.columns()[*side.as_of].key == "tradedate" && Nth(kBidTime, 0))
      side.as_of.reset();
    // A bare "time" may also be that of the last trade, or the years to expiry.
    if (!side.time || IsChosen(side.time)) return;
    const std::string& key = table_.columns()[*side.time].key;
    if (!IsOneOf(key, "time timeutc hour")) return;
    static const RE2 minutes(R"(^\s*\d\d?:\d)"), hours(R"(^([01]?\d|2[0-3])$)");
    const RE2& clock = key == "hour" ? hours : minutes;
    bool sure = !Nth({"", Kind::kText, "last lastprice lastsale ltp"}, 0);
    for (size_t row = 0; sure && row < table_.row_count(); ++row)
      sure = RE2::PartialMatch(std::string(table_.cell(row, *side.time)), clock);
    if (!sure) side.time.reset();
  }

  // Then a name that repeats is a second set of quotes, and no second side.
  bool RowsHaveTypes() const {
    const auto mixed = [&](size_t i) { return samples_[i].calls > 0 && samples_[i].puts > 0; };
    const std::vector<size_t> types = FindColumns(table_, kType);
    return std::ranges::any_of(symbol_columns_, mixed) ||
           (types.size() == 1 && table_.row_count() > 0 && ReadType(table_.cell(0, types[0])).ok());
  }

  // A column's cells count for more than its name.
  void FindSymbols(std::vector<Side>& sides, size_t index) const {
    Side& side = sides[index];
    for (size_t row = 0; side.symbol && !side.has_symbols && row < table_.row_count(); ++row)
      side.has_symbols = ReadSymbol(table_.cell(row, *side.symbol)).has_value();
    if (side.has_symbols || IsChosen(side.symbol)) return;
    std::vector<size_t> columns = symbol_columns_;
    std::erase_if(columns, [&](size_t i) {
      if (!side.named_type) return false;
      return (side.named_type == OptionType::kCall ? samples_[i].puts : samples_[i].calls) > 0;
    });
    if (columns.empty() || (!side.named_type && columns.size() < sides.size())) return;
    side.symbol = index == 0 ? columns.front() : columns.back();
    side.has_symbols = true;
  }

  // "bid_eod" goes with "underlying_bid_eod", and not with "underlying_bid_1545".
  void MatchQuoteSet(Side& side, Messages& messages) const {
    static const RE2 bid_of_set(R"(bid(eod|(?:[01]\d|2[0-3])[0-5]\d))");
    const auto set_of = [&](const Column& column) {
      std::string set;
      RE2::FullMatch(NameColumn(column.name).key, bid_of_set, &set);
      return set;
    };
    const Column& bid = table_.columns()[*side.bid];
    const std::string set = set_of(bid);
    if (set.empty()) return;
    for (const Slot& slot : kSlots) {
      const std::vector<size_t> found = FindColumns(table_, *slot.field, "", set);
      if (!found.empty() && slot.field != &kPrice && !IsChosen(side.*slot.place))
        side.*slot.place = found[0];
    }
    if (int clock = 0; absl::SimpleAtoi(set, &clock))
      side.time_of_day = absl::Hours(clock / 100) + absl::Minutes(clock % 100);
    for (const Column& other : table_.columns()) {
      if (&other == &bid || set_of(other).empty()) continue;
      messages.Say("quotes from the set of ", Quoted(bid.name), "; for the other, add ",
                   Setting("column"), " bid=", other.name);
    }
  }

  size_t QuoteCount() const {
    const size_t bids = by_price_ ? 0 : FindColumns(table_, kBid).size();
    return bids > 0 ? bids : FindColumns(table_, kPrice).size();
  }

  bool IsChosen(Side::Place column) const { return column && table_.columns()[*column].chosen; }

  Side::Place Nth(const Field& field, size_t n) const {
    const std::vector<size_t> found = FindColumns(table_, field);
    return n < found.size() ? Side::Place(found[n]) : std::nullopt;
  }

  const Table& table_;
  std::vector<Sample> samples_;
  std::vector<size_t> symbol_columns_;
  bool by_price_ = false;  // The user has named a column of prices.
};

}  // namespace

bool IsChainKey(absl::string_view key) {
  static const absl::flat_hash_set<std::string> keys = AllKeys();
  return keys.contains(key);
}

absl::StatusOr<std::vector<Side>> FindSides(const Table& table, CellReader& cells, bool needs_rate,
                                            Messages& messages) {
  THEO_ASSIGN_OR_RETURN(std::vector<Side> sides, Finder(table).Sides(messages));
  for (Side& side : sides) {
    if (!needs_rate) side.rate.reset();
    if (!HasQuotes(side)) {
      const absl::Status lack = NoColumn(table, R"(no columns "bid" and "ask")", {"bid", "ask"});
      return Unreadable(lack.message(), ", or ", Setting("price_column"), " HEADER");
    }
    for (const Slot& slot : kSlots) {
      if (side.*slot.place) cells.Declare(*(side.*slot.place), *slot.field);
    }
  }
  return sides;
}

// Cboe's JSON says nothing of its zone.
bool IsInUtc(const Table& table, size_t column) {
  const auto has = [&](absl::string_view name) {
    return std::ranges::count(table.columns(), name, &Column::name) > 0;
  };
  return absl::StrContains(Keyword(table.columns()[column].name), "utc") ||
         (has("option") && has("underlying_current_price"));
}

}  // namespace theo::files
