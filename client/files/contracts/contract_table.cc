#include "client/files/contracts/contract_table.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <tuple>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_join.h"
#include "client/files/contracts/book_columns.h"
#include "client/files/contracts/cells.h"
#include "client/files/contracts/product.h"
#include "client/files/contracts/symbol.h"
#include "client/files/table/setting.h"
#include "client/files/table/source.h"
#include "client/files/table/status.h"
#include "client/files/table/text.h"
#include "engine/pricing/market/day_count.h"

namespace theo::files {
namespace {

using Kind = Field::Kind;

enum FieldId {
  kType,
  kStyle,
  kSpot,
  kStrike,
  kYears,
  kDays,
  kExpiry,
  kRate,
  kYield,
  kDividends,
  kUnderlying,
  kVol,
  kVolSlope,
  kQuote,
  kPosition,
  kMultiplier,
  kSide,
  kMarketKind,
  kFieldCount
};

// In the order of FieldId.
constexpr std::array<Field, kFieldCount> kFields = {{
    {"type", Kind::kText, "type optiontype putcall callput cp pc cpflag right"},
    {"style", Kind::kText, "style exercise exercisestyle exercisetype optionstyle"},
    {"spot", Kind::kAmount, "spot spotprice underlyingprice stockprice s s0"},
    {"strike", Kind::kAmount, "strike strikeprice exerciseprice k"},
    {"years", Kind::kAmount,
     "years yearstoexpiry yearstomaturity expiryyears maturityyears timeyears tyears "
     "timetoexpiryyears timetomaturityyears timetoexpiry timetomaturity ttm tau t"},
    {"days", Kind::kAmount,
     "days daystoexpiry daystoexpiration daystomaturity dte expirydays maturitydays timedays tdays "
     "timetoexpirydays timetomaturitydays"},
    {"expiry", Kind::kMoment,
     "expiry expirydate expiration expirationdate expdate maturity maturitydate"},
    {"rate", Kind::kRate, "rate interestrate riskfreerate riskfree rf r"},
    {"yield", Kind::kRate, "yield dividendyield divyield borrow borrowrate borrowcost q"},
    {"dividends", Kind::kList, "dividends dividend divs cashdividends"},
    {"underlying", Kind::kText, "underlying underlyingsymbol ticker root symbol"},
    {"vol", Kind::kVol, "vol volatility sigma impliedvol impliedvolatility iv"},
    {"vol_slope", Kind::kVol, "volslope volatilityslope ivslope"},
    {"price", Kind::kAmount, "price optionprice marketprice premium mid quote"},
    {"position", Kind::kAmount, "position positions quantity qty"},
    {"multiplier", Kind::kAmount, "multiplier contractmultiplier"},
    {"side", Kind::kText, "side"},
    {"market_kind", Kind::kText, "marketkind"},
}};

bool IsKnown(absl::string_view key) {
  return std::ranges::any_of(kFields, [&](const Field& field) { return IsOneOf(key, field.keys); });
}

absl::StatusOr<double> ReadVol(absl::string_view text, const Notation& notation) {
  THEO_ASSIGN_OR_RETURN(const double vol, ReadFraction(text, notation, kVolRange));
  if (vol < 0) return Unreadable(Quoted(text), " is negative");
  return vol;
}

absl::StatusOr<double> ReadVolSlope(absl::string_view text, const Notation& notation) {
  return ReadFraction(text, notation, kVolRange);
}

// Finds columns and reads rows. It remembers each expiry, underlying and dividend list by its
// text, as few differ and they are slow to read.
class BookReader {
 public:
  BookReader(const Table& table, Needs needs, const Assumptions& assumptions, Messages& messages)
      : table_(table),
        needs_(needs),
        given_(assumptions),
        messages_(messages),
        cells_(table, assumptions, messages) {}

  absl::StatusOr<Book> Read() {
    THEO_RETURN_IF_ERROR(ChooseColumns());
    THEO_RETURN_IF_ERROR(cells_.Settle());
    THEO_RETURN_IF_ERROR(ReadSettings());
    DescribeColumns();
    book_.options.reserve(table_.row_count());
    for (size_t index = 0; index < table_.row_count(); ++index) {
      RowReader row(cells_, index);
      const Holding holding = HoldingOf(row);
      book_.options.push_back(holding == Holding::kOption ? ReadOption(row)
                                                          : ReadHolding(holding, row));
      THEO_RETURN_IF_ERROR(row.unsettled());
      messages_.Progress("reading", index + 1, table_.row_count());
    }
    DescribeTimes();
    THEO_RETURN_IF_ERROR(CheckOneSpot());
    return std::move(book_);
  }

  std::optional<size_t> column(FieldId id) const { return columns_[id]; }

  std::optional<size_t> time_column() const {
    if (columns_[kYears]) return columns_[kYears];
    return columns_[kDays] ? columns_[kDays] : columns_[kExpiry];
  }

 private:
  struct Expiry {
    std::optional<Moment> moment;
    double years = 0;
  };

  struct Times {
    double years = 0;  // To expiry.
    Schedule schedule;
  };

  // Whether a setting stands in for the column, or the command has no use for it.
  bool IsSpared(FieldId id) const {
    switch (id) {
      case kType:
        return given_.type.has_value();
      case kStyle:
        return given_.style.has_value();
      case kSpot:
        return given_.spot.has_value();
      case kYears:
      case kDays:
        return given_.expiry || columns_[kYears] ||
               (given_.as_of && !FindColumns(table_, kFields[kExpiry]).empty());
      case kExpiry:
        return given_.expiry || columns_[kYears] || columns_[kDays];
      case kRate:
        return given_.rate || !given_.rate_curve.empty() ||
               given_.market_kind > MarketKind::kFuture;
      case kYield:
        return given_.yield || !given_.yield_curve.empty();
      case kDividends:
        return !given_.dividends.empty();
      case kVol:
      case kVolSlope:
        return needs_ == Needs::kQuotes || given_.has_vols;
      case kQuote:
        return needs_ != Needs::kQuotes;
      case kPosition:
        return needs_ != Needs::kVolsAndAnyPositions && needs_ != Needs::kBook;
      case kMarketKind:
        return given_.market_kind.has_value();
      case kMultiplier:
        return !columns_[kPosition] || given_.multiplier;
      case kSide:
        return !columns_[kPosition];
      default:
        return false;
    }
  }

  absl::StatusOr<std::optional<size_t>> Find(FieldId id) const {
    if (id == kSide) {
      const std::vector<size_t> named = FindColumns(table_, kFields[id]);
      if (!named.empty() && table_.columns()[named[0]].chosen) return named[0];
      return FindSideColumn(table_, *columns_[kPosition], /*wary=*/needs_ == Needs::kBook);
    }
    THEO_ASSIGN_OR_RETURN(const std::optional<size_t> found, FindColumn(table_, kFields[id]));
    return !found && id == kUnderlying && NeedsTickers() ? FindTickerColumn(table_) : found;
  }

  bool NeedsTickers() const { return needs_ == Needs::kBook || given_.has_vols; }

  absl::Status ChooseColumns() {
    std::vector<std::string> missing;
    std::vector<absl::string_view> inputs;
    for (size_t index = 0; index < kFieldCount; ++index) {
      const auto id = static_cast<FieldId>(index);
      if (IsSpared(id)) continue;
      THEO_ASSIGN_OR_RETURN(columns_[id], Find(id));
      if (columns_[id]) {
        cells_.Declare(*columns_[id], kFields[id]);
      } else if (id == kExpiry) {
        missing.emplace_back("\"years\" (or \"expiry\")");
        inputs.emplace_back("expiry");
      } else if (IsOneOf(kFields[id].name, "type spot strike rate vol price")) {
        missing.push_back(Quoted(kFields[id].name));
        inputs.push_back(kFields[id].name);
      }
    }
    if (missing.empty()) return absl::OkStatus();
    return NoColumn(table_, "no column " + absl::StrJoin(missing, " or "), inputs);
  }

  // A misspelt "yield" must not pass for an absent one unseen.
  void DescribeColumns() {
    std::vector<std::string> renamed;
    for (size_t id = 0; id < kFieldCount; ++id) {
      if (!columns_[id]) continue;
      const Column& column = table_.columns()[*columns_[id]];
      if (!column.chosen && column.key == Keyword(kFields[id].name)) continue;
      renamed.push_back(absl::StrCat(Quoted(column.name), " as ", kFields[id].name));
    }
    if (!renamed.empty()) messages_.Say("reading ", absl::StrJoin(renamed, ", "));
    std::vector<std::string> unused;
    for (size_t i = 0; i < table_.columns().size(); ++i) {
      if (!cells_.declared(i)) unused.push_back(Quoted(table_.columns()[i].name));
    }
    if (!unused.empty()) messages_.Say("only copied, not used: ", absl::StrJoin(unused, ", "));
    if (needs_ == Needs::kBook && columns_[kPosition] && !columns_[kMultiplier] &&
        !given_.multiplier) {
      messages_.Say("positions are in units of the underlying; for contracts, add ",
                    Setting("multiplier"), " 100, or ", Setting("column"), " multiplier=HEADER");
    }
  }

  void DescribeTimes() {
    const market::MarketHours& clock = given_.clock;
    if (!used_clock_) return;
    if (clock.calendar != nullptr) {
      return messages_.Say("as of ", clock.Format(as_of_.value()), "; a date alone expires at ",
                           given_.expiry_time ? clock.Format(expiry_time()) : "its close",
                           " and goes ex the evening before, and a time without a zone is in ",
                           clock.zone_name);
    }
    messages_.Say("as of ", clock.Format(*clock.At(*given_.as_of, clock.close)),
                  "; a date alone expires at ", clock.Format(expiry_time()), " and goes ex at ",
                  clock.Format(clock.open), ", and a time without a zone is in that zone");
  }

  absl::Status CheckOneSpot() {
    const std::vector<std::string>& names = book_.underlyings;
    if (!given_.spot || given_.has_vols || names.size() < 3) return absl::OkStatus();
    THEO_ASSIGN_OR_RETURN(const Products products, Products::Load(std::nullopt, messages_));
    const std::string first = products.Of(TickerOf(names[1])).underlying;
    const auto other = std::find_if(names.begin() + 2, names.end(), [&](const std::string& name) {
      return products.Of(TickerOf(name)).underlying != first;
    });
    if (other == names.end()) return absl::OkStatus();
    const std::string fact = absl::StrCat(Setting("spot"), " stands for both ", Quoted(names[1]),
                                          " and ", Quoted(*other));
    if (needs_ == Needs::kBook) return Unreadable(fact, "; give a column \"spot\" instead");
    messages_.Say(fact);
    return absl::OkStatus();
  }

  absl::Status ReadAsOf() {
    const auto dated = [](const auto& term) { return std::holds_alternative<Moment>(term.when); };
    if (given_.as_of && given_.has_variance_clock()) {
      THEO_ASSIGN_OR_RETURN(as_of_, given_.clock.At(*given_.as_of, given_.clock.close));
    } else if (given_.clock.calendar != nullptr || std::ranges::any_of(given_.events, dated) ||
               std::ranges::any_of(given_.variance_curve, dated)) {
      return Unsettled("a calendar and dates need a valuation time; add ", Setting("as_of"),
                       " TIME, or now");
    }
    return absl::OkStatus();
  }

  absl::Status ReadSettings() {
    THEO_RETURN_IF_ERROR(ReadAsOf());
    THEO_ASSIGN_OR_RETURN(Times times, Resolve(given_.dividends, std::nullopt));
    book_.schedules[0] = std::move(times.schedule);
    terms_.push_back(given_.dividends);
    THEO_ASSIGN_OR_RETURN(book_.rate_curve, Resolve(given_.rate_curve, Setting("rate_curve")));
    THEO_ASSIGN_OR_RETURN(book_.yield_curve, Resolve(given_.yield_curve, Setting("yield_curve")));
    THEO_ASSIGN_OR_RETURN(times, Resolve({}, given_.expiry));
    expiries_[0] = {given_.expiry, times.years};
    return absl::OkStatus();
  }

  absl::Duration expiry_time() const { return given_.expiry_time.value_or(given_.clock.close); }

  // The years to each term, and then to `expiry` if there is one.
  template <typename Term>
  absl::StatusOr<std::vector<double>> YearsUntil(const std::vector<Term>& terms,
                                                 absl::Duration usual_time,
                                                 const std::optional<Moment>& expiry) {
    std::vector<market::Dated> dated;
    for (const Term& term : terms) {
      if (const Moment* at = std::get_if<Moment>(&term.when))
        dated.push_back({*at, usual_time, std::is_same_v<Term, DividendTerm>});
    }
    if (expiry) dated.push_back({*expiry, expiry_time()});
    std::vector<double> years;
    if (!dated.empty()) {
      if (!given_.as_of)
        return Unsettled("dates need a valuation time; add ", Setting("as_of"), " TIME, or now");
      const Moment& from = *given_.as_of;
      const bool by_the_clock = given_.expiry_time || given_.has_variance_clock();
      used_clock_ |= std::ranges::any_of(dated, [&](const market::Dated& to) {
        return (from.time_of_day || to.moment.time_of_day || by_the_clock) &&
               (!from.zone || !to.moment.zone);
      });
      THEO_ASSIGN_OR_RETURN(years, given_.clock.YearsTo(from, dated, by_the_clock));
    }
    for (size_t i = 0; i < terms.size(); ++i) {
      if (const double* given = std::get_if<double>(&terms[i].when))
        years.insert(years.begin() + static_cast<ptrdiff_t>(i), *given);
    }
    return years;
  }

  absl::StatusOr<Times> Resolve(const std::vector<DividendTerm>& terms,
                                const std::optional<Moment>& expiry) {
    THEO_ASSIGN_OR_RETURN(const std::vector<double> years,
                          YearsUntil(terms, given_.clock.open, expiry));
    Times times{.years = expiry ? years.back() : 0};
    for (size_t i = 0; i < terms.size(); ++i) times.schedule.push_back(terms[i].After(years[i]));
    return times;
  }

  absl::StatusOr<Curve> Resolve(const std::vector<CurveTerm>& terms, absl::string_view setting) {
    Curve curve{.forward = given_.forward_rates};
    THEO_ASSIGN_OR_RETURN(curve.years, YearsUntil(terms, expiry_time(), std::nullopt));
    for (size_t i = 0; i < terms.size(); ++i) {
      if (curve.years[i] <= (i == 0 ? 0 : curve.years[i - 1])) {
        return Unreadable(setting, ": the pillars must ascend from the valuation time");
      }
      curve.rates.push_back(terms[i].rate);
    }
    return curve;
  }

  // Gives an index into expiries_.
  absl::StatusOr<uint32_t> ReadExpiry(absl::string_view text, const Notation& notation) {
    if (const auto seen = expiry_indices_.find(text); seen != expiry_indices_.end())
      return seen->second;
    THEO_ASSIGN_OR_RETURN(const Moment expiry, ReadMoment(text, notation.date_order));
    THEO_ASSIGN_OR_RETURN(const Times times, Resolve({}, expiry));
    expiries_.push_back({expiry, times.years});
    return expiry_indices_[text] = expiries_.size() - 1;
  }

  absl::StatusOr<uint32_t> ReadSchedule(absl::string_view text, const Notation& notation) {
    if (const auto seen = schedules_.find(text); seen != schedules_.end()) return seen->second;
    THEO_ASSIGN_OR_RETURN(std::vector<DividendTerm> terms, ReadDividends(text, notation));
    THEO_ASSIGN_OR_RETURN(Times times, Resolve(terms, std::nullopt));
    if (terms.empty()) return schedules_[text] = 0;
    return schedules_[text] = AddSchedule(std::move(times.schedule), std::move(terms));
  }

  uint32_t AddSchedule(Schedule schedule, std::vector<DividendTerm> terms) {
    book_.schedules.push_back(std::move(schedule));
    terms_.push_back(std::move(terms));
    return book_.schedules.size() - 1;
  }

  // An expiry and a schedule are read apart, as many rows share each. Together they may have to be
  // read by the clock, so that each dividend stays on its own side of the expiry.
  absl::Status KeepOrder(uint32_t date, Option& option) {
    const std::optional<Moment>& expiry = expiries_[date].moment;
    if (!expiry || given_.as_of->time_of_day || terms_[option.schedule].empty())
      return absl::OkStatus();
    const std::pair key(date, option.schedule);
    if (!ordered_.contains(key)) {
      THEO_ASSIGN_OR_RETURN(Times times, Resolve(terms_[option.schedule], expiry));
      const auto due = [](const Schedule& schedule, double years) {
        return std::ranges::count_if(schedule, [&](auto& d) { return *d.years <= years; });
      };
      const bool same =
          due(times.schedule, times.years) == due(book_.schedules[option.schedule], option.years);
      ordered_[key] = same ? std::pair(option.years, option.schedule)
                           : std::pair(times.years, AddSchedule(std::move(times.schedule), {}));
    }
    std::tie(option.years, option.schedule) = ordered_[key];
    return absl::OkStatus();
  }

  uint32_t ReadUnderlying(absl::string_view text) {
    if (text.empty()) return 0;
    const auto [entry, is_new] = underlyings_.try_emplace(text, book_.underlyings.size());
    if (!is_new) return entry->second;
    std::string name = Plain(text);
    // A book is summed by underlying, and not by contract.
    if (needs_ == Needs::kBook) {
      if (const std::optional<Symbol> symbol = ReadSymbol(text)) name = symbol->root;
      if (table_.columns()[*columns_[kUnderlying]].key == "financialinstrument")
        name = TickerOf(text);
      const auto [root, is_new_root] = roots_.try_emplace(name, entry->second);
      if (!is_new_root) return entry->second = root->second;
    }
    book_.underlyings.push_back(std::move(name));
    return entry->second;
  }

  Holding HoldingOf(const RowReader& row) const {
    if (needs_ != Needs::kBook || !columns_[kType]) return Holding::kOption;
    const std::string word = Keyword(row.text(*columns_[kType]));
    return word == "stock"    ? Holding::kStock
           : word == "future" ? Holding::kFuture
                              : Holding::kOption;
  }

  // Gives an index into expiries_. At most one of the three columns is in use.
  uint32_t ReadYears(const auto& read, Option& option) {
    const auto expiry = [&](auto text, const auto& how) { return ReadExpiry(text, how); };
    const uint32_t date = read(kExpiry, "invalid_expiry", expiry, uint32_t{0});
    option.years = read(kYears, "invalid_expiry", ReadAmount, 0.0) +
                   market::YearsOfDays(read(kDays, "invalid_expiry", ReadAmount, 0.0)) +
                   expiries_[date].years;
    return date;
  }

  double ReadPosition(const auto& read, Holding holding) const {
    const double side = read(kSide, "invalid_position", ReadSide, 0.0);
    const auto count = [&](absl::string_view text, const Notation& how) -> absl::StatusOr<double> {
      THEO_ASSIGN_OR_RETURN(const double held, ReadAmount(text, how));
      if (side > 0 && held < 0)
        return Unreadable(Quoted(text), " is negative, and the side is long");
      return side < 0 ? -std::abs(held) : held;
    };
    return read(kPosition, "invalid_position", count, 0.0) *
           read(kMultiplier, "invalid_position", ReadPositiveAmount,
                holding == Holding::kStock ? 1 : given_.multiplier.value_or(1));
  }

  Option ReadHolding(Holding holding, RowReader& row) {
    const auto read = [&](FieldId id, absl::string_view fault, auto reader, auto otherwise) {
      const bool optional = id != kSpot && id != kPosition;
      if (!columns_[id] || (optional && IsBlank(row.text(*columns_[id])))) return otherwise;
      return row.Read(*columns_[id], fault, reader);
    };
    Option held = {.holding = holding};
    held.spot = read(kSpot, "invalid_spot", ReadPositiveAmount, given_.spot.value_or(0));
    held.position = ReadPosition(read, holding);
    if (holding == Holding::kFuture) ReadYears(read, held);
    if (columns_[kUnderlying]) held.underlying = ReadUnderlying(row.text(*columns_[kUnderlying]));
    if (!row.fault().empty()) held.status = row.fault();
    return held;
  }

  // A future's row may give its rate as its yield, as the output of a chain does.
  void ReadKind(RowReader& row, Option& option) const {
    option.market_kind = columns_[kMarketKind] ? row.Read(*columns_[kMarketKind],
                                                          "invalid_market_kind", ReadMarketKind)
                                               : given_.market_kind.value_or(MarketKind::kSpot);
    if (option.market_kind == MarketKind::kSpot) return;
    if (columns_[kYield] && option.yield != 0 && option.yield != option.rate)
      row.Fail(columns_[kYield], "invalid_yield", Unreadable("a future has no yield"));
    if (option.schedule != 0)
      row.Fail(columns_[kDividends], "invalid_dividends", Unreadable("a future has no dividends"));
  }

  Option ReadOption(RowReader& row) {
    const auto read = [&](FieldId id, absl::string_view fault, auto reader, auto otherwise) {
      return columns_[id] ? row.Read(*columns_[id], fault, reader) : otherwise;
    };
    const auto schedule = [&](auto text, const auto& how) { return ReadSchedule(text, how); };
    Option option;
    option.type = read(kType, "invalid_type", ReadTypeCell, given_.type.value_or(OptionType::kPut));
    option.style =
        read(kStyle, "invalid_style", ReadStyle, given_.style.value_or(given_.usual_style));
    option.spot = read(kSpot, "invalid_spot", ReadPositiveAmount, given_.spot.value_or(0));
    option.strike = read(kStrike, "invalid_strike", ReadPositiveAmount, 0.0);
    const uint32_t date = ReadYears(read, option);
    option.rate = read(kRate, "invalid_rate", ReadRate, given_.rate.value_or(0));
    option.yield = read(kYield, "invalid_yield", ReadRate, given_.yield.value_or(0));
    option.vol = read(kVol, "invalid_vol", ReadVol, 0.0);
    option.vol_slope = read(kVolSlope, "invalid_vol", ReadVolSlope, 0.0);
    option.schedule = read(kDividends, "invalid_dividends", schedule, uint32_t{0});
    option.quote = read(kQuote, "no_quote", ReadAmount, 0.0);
    option.position = ReadPosition(read, Holding::kOption);
    if (columns_[kUnderlying]) option.underlying = ReadUnderlying(row.text(*columns_[kUnderlying]));
    option.as_of = as_of_;
    ReadKind(row, option);
    if (row.fault().empty()) {
      const absl::Status ordered = KeepOrder(date, option);
      if (!ordered.ok()) row.Fail(columns_[kDividends], "invalid_dividends", ordered);
    }
    if (!row.fault().empty()) option.status = row.fault();
    return option;
  }

  const Table& table_;
  const Needs needs_;
  const Assumptions& given_;
  Messages& messages_;
  CellReader cells_;
  std::array<std::optional<size_t>, kFieldCount> columns_;
  Book book_;
  std::vector<Expiry> expiries_ = {{}};           // The first is the setting's, if any.
  std::vector<std::vector<DividendTerm>> terms_;  // Those of each of the book's schedules.
  bool used_clock_ = false;
  std::optional<absl::Time> as_of_;  // For a variance clock.
  absl::flat_hash_map<absl::string_view, uint32_t> expiry_indices_;
  // From an expiry and a schedule, to the years and the schedule of an option that has both.
  absl::flat_hash_map<std::pair<uint32_t, uint32_t>, std::pair<double, uint32_t>> ordered_;
  absl::flat_hash_map<absl::string_view, uint32_t> schedules_;
  absl::flat_hash_map<absl::string_view, uint32_t> underlyings_;
  absl::flat_hash_map<std::string, uint32_t> roots_;
};

}  // namespace

absl::StatusOr<ContractTable> ReadContractTable(std::string bytes, Needs needs,
                                                const Assumptions& assumptions,
                                                Messages& messages) {
  THEO_ASSIGN_OR_RETURN(Table table,
                        Table::Parse(std::move(bytes), IsKnown, messages, assumptions.table));
  BookReader reader(table, needs, assumptions, messages);
  THEO_ASSIGN_OR_RETURN(Book book, reader.Read());
  return ContractTable{std::move(table), std::move(book), reader.column(kSpot),
                       reader.time_column(), reader.column(kPosition).has_value()};
}

absl::StatusOr<ContractTable> LoadContracts(const std::string& file, Needs needs,
                                            const Assumptions& assumptions, Messages& messages) {
  absl::StatusOr<std::string> bytes = ReadBytes(file);
  if (!bytes.ok()) return InFile(file, bytes.status());
  auto contracts = ReadContractTable(*std::move(bytes), needs, assumptions, messages);
  if (!contracts.ok()) return InFile(file, contracts.status());
  if (contracts->table.row_count() == 0) messages.Say("the table has no rows");
  return contracts;
}

}  // namespace theo::files
