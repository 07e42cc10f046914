#include "client/files/contracts/chain_layout.h"

#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "client/files/contracts/symbol.h"
#include "client/files/table/setting.h"
#include "client/files/table/status.h"
#include "client/files/table/text.h"
#include "re2/re2.h"

namespace theo::files {
namespace {

using Kind = Field::Kind;

// The layouts of all vendors: what each calls an input, the best name first.
constexpr Field kSymbol = {
    "symbol", Kind::kText,
    "contractsymbol optionsymbol occsymbol osisymbol contractname contractid "
    "contract option symbol instrument ticker instrumentname optioncode"};
constexpr Field kBid = {"bid", Kind::kAmount,
                        "bid bidprice bestbid bidpx bideod bestbidprice closebid pxbid bid1545"};
constexpr Field kAsk = {"ask", Kind::kAmount,
                        "ask askprice bestask offer bestoffer askpx askeod bestaskprice closeask "
                        "pxask ask1545"};
constexpr Field kPrice = {"price", Kind::kAmount,
                          "mid midpoint midprice mark markprice settle settlement settlementprice "
                          "settleprice optionprice price last lastprice lastsale ltp close "
                          "priorsettle premium optprice settlepr closeprice"};
constexpr Field kType = {"type", Kind::kText,
                         "optiontype putcall callput cp pc cpflag right type side contracttype "
                         "opttype optiontyp optionright"};
constexpr Field kStrike = {"strike", Kind::kAmount,
                           "strike strikeprice strikes exerciseprice strikepr"};
constexpr Field kExpiry = {"expiry", Kind::kMoment,
                           "expiry expiration expirydate expirationdate expiredate expdate exdate "
                           "exp expires maturity maturitydate optionexpiration expirationtimestamp "
                           "expirydt expirdate optexp"};
constexpr Field kDays = {"days", Kind::kAmount, "days dte daystoexpiry daystoexpiration"};
constexpr Field kStyle = {"style", Kind::kText, "style exercisestyle exercisetype"};
constexpr Field kRoot = {"root", Kind::kText,
                         "root optionroot tradingclass underlyingsymbol underlying ticker symbol "
                         "underlyingticker actsymbol"};
constexpr Field kSpot = {"spot", Kind::kAmount,
                         "spot spotprice underlyingprice underlyinglast underlyingcurrentprice "
                         "underlyingclose stockprice activeunderlyingprice stockpriceclose "
                         "underlyingvalue underlyinglastprice undprice stkpx indexprice"};
constexpr Field kSpotBid = {"spot_bid", Kind::kAmount, "spotbid underlyingbid"};
constexpr Field kSpotAsk = {"spot_ask", Kind::kAmount, "spotask underlyingask"};
constexpr Field kFuture = {"future", Kind::kAmount,
                           "future futures futureprice futuresprice futprice"};
constexpr Field kAsOf = {"as_of", Kind::kMoment,
                         "asof asofdate quotedatetime quotereadtime quotedate datepulled "
                         "valuationdate snapshottime datadate tradedate timestamp date recdate "
                         "creationtimestamp updated"};
constexpr Field kTime = {"time", Kind::kText, "time quotetime timeofday timeutc msofday"};
constexpr Field kSettlement = {"am_pm", Kind::kText, "ampm expirytod amsettlement settlementtype"};
constexpr Field kRate = {"rate", Kind::kRate, "rate riskfreerate interestrate"};
// These are only compared with, so their notation must not stop a file.
constexpr Field kVol = {"iv", Kind::kText,
                        "iv impliedvol impliedvolatility implvol implvolatility markiv midiv"};
constexpr Field kDelta = {"delta", Kind::kText, "delta"};

// Cboe's "Calls" and "Puts" hold symbols; in a table of three columns, they hold prices.
constexpr Field kCalls = {"calls", Kind::kText, "calls call"};
constexpr Field kPuts = {"puts", Kind::kText, "puts put"};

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
    {&kTime, &Side::time, true},        {&kSettlement, &Side::settlement, true}};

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
      const bool spare = IsOneOf(slot.field->name, "days spot_bid spot_ask iv delta time am_pm");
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
    // Others under this name hold the years to expiry.
    const auto is_time = [&](size_t column) {
      return table_.columns()[column].key == "msofday" ||
             (table_.row_count() > 0 && absl::StrContains(table_.cell(0, column), ':'));
    };
    if (side.time && !IsChosen(side.time) && !is_time(*side.time)) side.time.reset();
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
      if (IsOneOf(text.label, kSpot.keys) || IsOneOf(text.label, "last lastprice")) {
        if (!spot) spot = AmountIn(text.value, numbers);
      } else if (IsOneOf(text.label, kFuture.keys)) {
        future = AmountIn(text.value, numbers);
      } else if (IsOneOf(text.label, kExpiry.keys)) {
        expiry = MomentIn(text, date_order);
      } else if (IsOneOf(text.label, kAsOf.keys) ||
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
  const bool dated = labelled.label.empty() || IsOneOf(labelled.label, kExpiry.keys);
  expiry = dated ? MomentIn(labelled, date_order) : std::nullopt;
}

}  // namespace theo::files
