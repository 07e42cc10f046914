#include "client/files/contracts/chain_rows.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "client/files/contracts/symbol.h"
#include "client/files/table/setting.h"
#include "client/files/table/status.h"
#include "client/files/table/text.h"

namespace theo::files {
namespace {

// Barchart marks a settlement price as 12.50s.
absl::StatusOr<double> ReadQuote(absl::string_view text, const Notation& notation) {
  if (IsBlank(text)) return kNoValue;
  return ReadAmount(absl::StripSuffix(text, "s"), notation);
}

// Futures vendors write the type after the strike: 5,700.00C.
std::optional<OptionType> TypeAfterStrike(absl::string_view text) {
  if (absl::EndsWith(text, "C")) return OptionType::kCall;
  if (absl::EndsWith(text, "P") && !absl::EndsWith(text, "GBP")) return OptionType::kPut;
  return std::nullopt;
}

absl::StatusOr<double> ReadStrike(absl::string_view text, const Notation& notation) {
  if (TypeAfterStrike(text)) text.remove_suffix(1);
  return ReadPositiveAmount(text, notation);
}

// Data libraries write a date as its midnight in UTC, which in New York is the evening before.
Moment WithoutUtcMidnight(Moment moment) {
  if (moment.time_of_day == absl::ZeroDuration() && moment.zone == absl::UTCTimeZone()) {
    return {moment.day};
  }
  return moment;
}

// Gives the day 1970-01-01 where the text has none.
absl::StatusOr<Moment> ReadTime(absl::string_view text, absl::string_view key, DateOrder order) {
  if (IsOneOf(key, "msofday hour")) {
    const absl::Duration time = ReadAmount(text, {}).value_or(-1) *
                                (key == "hour" ? absl::Hours(1) : absl::Milliseconds(1));
    if (time >= absl::ZeroDuration() && time < absl::Hours(24)) return Moment{.time_of_day = time};
  } else if (absl::StrContains(text, ':')) {
    absl::StatusOr<Moment> moment = ReadMoment(absl::StrCat("1970-01-01 ", text), order);
    if (!moment.ok()) moment = ReadMoment(text, order);
    if (moment.ok()) return moment;
  }
  return Unreadable(Quoted(text), " is not a time of day, such as 15:45");
}

// Rounded, so that 0.1 and 0.2 give 0.15.
double Mid(double bid, double ask) { return std::round((bid + ask) / 2 * 1e12) / 1e12; }

class ListingReader {
 public:
  ListingReader(const Table& table, const CellReader& cells, const ChainSources& sources,
                const Assumptions& given)
      : table_(table), cells_(cells), sources_(sources), given_(given), heading_(sources.heading) {}

  absl::StatusOr<ChainRows> Read(Messages& messages) {
    rows_.chain.on_future = sources_.on_future;
    rows_.chain.has_rate = given_.rate || sources_.sides[0].rate;
    rows_.chain.book.options.reserve(table_.row_count() * sources_.sides.size());
    rows_.chain.listings.reserve(table_.row_count() * sources_.sides.size());
    auto caption = table_.captions().begin();
    for (size_t index = 0; index < table_.row_count(); ++index) {
      for (; caption != table_.captions().end() && caption->next_row == index; ++caption) {
        heading_.ReadCaption(caption->text, sources_.date_order);
      }
      THEO_RETURN_IF_ERROR(ReadRow(index));
      messages.Progress("reading", index + 1, table_.row_count());
    }
    return std::move(rows_);
  }

 private:
  absl::Status ReadRow(size_t index) {
    const auto blank = [&](Side::Place place) {
      return !place || IsBlank(table_.cell(index, *place));
    };
    const auto is_separator = [&](const Side& s) {
      return blank(s.symbol) && blank(s.strike) && blank(s.bid) && blank(s.ask) && blank(s.price);
    };
    if (std::ranges::all_of(sources_.sides, is_separator)) return absl::OkStatus();
    for (const Side& side : sources_.sides) {
      RowReader row(cells_, index);
      ReadContract(side, row);
      THEO_RETURN_IF_ERROR(row.unsettled());
    }
    return absl::OkStatus();
  }

  void ReadContract(const Side& side, RowReader& row) {
    std::optional<Symbol> symbol = SymbolIn(side, row.row());
    if (!side.has_symbols && sources_.has_symbols) {
      symbol = SymbolIn(sources_.sides[sources_.sides[0].has_symbols ? 0 : 1], row.row());
      if (symbol) symbol->type = *side.named_type;
    }
    Listing listing;
    Option option{.years = kNoValue};
    option.underlying = rows_.RootIndex(symbol ? symbol->root : RootWithoutSymbol(side, row));
    listing.type = ReadContractType(side, symbol, row);
    option.type = listing.type.value_or(OptionType::kPut);
    option.strike = ReadContractStrike(side, symbol, row);
    if (side.style && !given_.style)
      option.style = row.Read(*side.style, "invalid_style", ReadStyle);
    option.spot = ReadSpot(side, row);
    option.rate =
        side.rate ? row.Read(*side.rate, "invalid_rate", ReadRate) : given_.rate.value_or(0);
    if (!symbol || !symbol->unit_is_sure) rows_.doubtful_strikes.push_back(rows_.dates.size());
    rows_.dates.push_back({row.row(), ReadExpiry(side, symbol, row), ReadStamp(side, row)});
    if (rows_.dates.back().expiry) listing.expiry = rows_.dates.back().expiry->day;
    ReadQuotes(side, row, listing, option);
    if (!row.fault().empty()) option.status = row.fault();
    const bool holds_root = side.symbol == side.root && !side.has_symbols && option.underlying != 0;
    if (side.symbol && !holds_root) listing.symbol = std::string(row.text(*side.symbol));
    rows_.chain.listings.push_back(std::move(listing));
    rows_.chain.book.options.push_back(option);
  }

  std::optional<Symbol> SymbolIn(const Side& side, size_t row) const {
    return side.has_symbols ? ReadSymbol(table_.cell(row, *side.symbol)) : std::nullopt;
  }

  // The root picks the style, the hour of expiry and the forward, so a contract whose symbol is
  // unreadable is priced only where its root is beyond doubt.
  std::string RootWithoutSymbol(const Side& side, RowReader& row) {
    if (!sources_.has_symbols) return given_.root ? RootNamed(*given_.root) : RootIn(side, row);
    for (size_t i = 0; !counted_roots_ && i < table_.row_count() && symbol_roots_.size() < 2; ++i) {
      for (const Side& any : sources_.sides) {
        if (const auto symbol = SymbolIn(any, i)) symbol_roots_.insert(symbol->root);
      }
    }
    counted_roots_ = true;
    if (symbol_roots_.size() > 1 || !side.strike || !(side.expiry || given_.expiry)) {
      row.Fail(side.symbol, "invalid_symbol", Unreadable("not an option's symbol"));
    }
    return *symbol_roots_.begin();
  }

  // A column "symbol" may hold the ticker, or else a name for the contract that is not the OCC's.
  static std::string RootIn(const Side& side, const RowReader& row) {
    if (!side.root) return "";
    const std::string root = RootNamed(row.text(*side.root));
    return !HasDigit(root) || (root.size() <= 6 && !IsNumber(root)) ? root : "";
  }

  std::optional<OptionType> ReadContractType(const Side& side, const std::optional<Symbol>& symbol,
                                             RowReader& row) const {
    std::optional<OptionType> type;
    if (side.type) {
      const absl::StatusOr<OptionType> named =
          ReadTypeCell(row.text(*side.type), row.notation(*side.type));
      if (named.ok()) type = *named;
      if (type && symbol && type != symbol->type) Contradict(row, *side.type, "invalid_type");
    }
    if (!type && symbol) type = symbol->type;
    if (!type) type = side.named_type;
    if (!type && side.strike) type = TypeAfterStrike(row.text(*side.strike));
    if (!type && !side.type) type = heading_.type;
    if (type && given_.type && type != given_.type) {
      row.Fail({}, "invalid_type",
               Unsettled("this is a ", Name(*type), "; leave out ", Setting("type")));
    }
    if (type || given_.type) return type ? type : given_.type;
    if (side.type) {
      row.Read(*side.type, "invalid_type", ReadType);
    } else if (sources_.has_symbols) {
      row.Fail(side.symbol, "invalid_symbol", Unreadable("not an option's symbol"));
    } else {
      row.Fail({}, "invalid_type", Lack("nothing says call or put", "type"));
    }
    return std::nullopt;
  }

  // The setting is right only where no column has the input.
  absl::Status Lack(absl::string_view lack, absl::string_view input) const {
    return Unsettled(NoColumn(table_, lack, {input}).message(),
                     "; or if all contracts share one, add ", Setting(input));
  }

  static double ReadContractStrike(const Side& side, const std::optional<Symbol>& symbol,
                                   RowReader& row) {
    if (!side.strike) return symbol ? symbol->strike : kNoValue;
    // Binance puts the expiry in front: 260311-66000.
    if (symbol && absl::EndsWith(row.text(*side.strike), absl::StrCat("-", symbol->strike)) &&
        HasDigit(row.text(*side.strike).substr(0, 1)))
      return symbol->strike;
    const double strike = row.Read(*side.strike, "invalid_strike", ReadStrike);
    if (symbol && std::abs(strike / 1000 - symbol->strike) < 1e-6) return symbol->strike;
    // Columns are rounded to the cent, symbols to a tenth of one.
    if (symbol && std::abs(strike - symbol->strike) > 0.006) {
      Contradict(row, *side.strike, "invalid_strike");
    }
    return strike > 0 ? strike : kNoValue;
  }

  static void Contradict(RowReader& row, size_t column, absl::string_view fault) {
    row.Fail(column, fault, Unreadable(Quoted(row.text(column)), " contradicts the symbol"));
  }

  double ReadSpot(const Side& side, RowReader& row) const {
    const auto read = [&](size_t column) {
      const double spot = row.Read(column, "invalid_spot", ReadPositiveAmount);
      return spot > 0 ? spot : kNoValue;
    };
    if (sources_.spot_column) return read(*sources_.spot_column);
    if (!sources_.spot_is_mid) return sources_.spot;
    const double bid = read(*side.spot_bid);
    return Mid(bid, read(*side.spot_ask));
  }

  // The setting may fill in an expiry, or give its hour. It must not move a chain's other expiries.
  void CheckGivenExpiry(const Side& side, const std::optional<Symbol>& symbol, RowReader& row) {
    std::optional<Moment> own = heading_.expiry;
    if (side.expiry && CachedMoment(row, *side.expiry).ok()) own = *CachedMoment(row, *side.expiry);
    if (symbol) own = Moment{symbol->expiry};
    rows_.expiry_is_only_given |= !own;
    if (!own || std::abs(own->day - given_.expiry->day) <= 1) return;
    row.Fail({}, "invalid_expiry",
             Unsettled("this expires on ", absl::FormatCivilTime(own->day), "; leave out ",
                       Setting("expiry")));
  }

  std::optional<Moment> ReadExpiry(const Side& side, const std::optional<Symbol>& symbol,
                                   RowReader& row) {
    if (given_.expiry) {
      CheckGivenExpiry(side, symbol, row);
      return given_.expiry;
    }
    if (!side.expiry) {
      if (symbol) return Moment{symbol->expiry};
      if (!heading_.expiry && side.days) return ExpiryInDays(side, row);
      if (!heading_.expiry) {
        row.Fail({}, "invalid_expiry", Lack("nothing gives the expiry", "expiry"));
      }
      return heading_.expiry;
    }
    const absl::StatusOr<Moment>& listed = CachedMoment(row, *side.expiry);
    if (!listed.ok() && symbol) return Moment{symbol->expiry};
    if (!listed.ok()) {
      row.Fail(side.expiry, "invalid_expiry", listed.status());
      return std::nullopt;
    }
    // Vendors differ by a day on Saturday expiries and on those that settle at the open.
    if (symbol && std::abs(listed->day - symbol->expiry) > 1) {
      Contradict(row, *side.expiry, "invalid_expiry");
    }
    return *listed;
  }

  std::optional<Moment> ExpiryInDays(const Side& side, RowReader& row) {
    constexpr double kMostDays = 36500;
    const std::optional<Moment> stamp = ReadStamp(side, row);
    const double days = row.Read(*side.days, "invalid_expiry", ReadAmount);
    if (days != std::floor(days) || std::abs(days) > kMostDays)
      row.Fail(side.days, "invalid_expiry", Unreadable("not a whole number of days"));
    if (!row.fault().empty() || !stamp) return std::nullopt;
    return Moment{stamp->day + static_cast<int>(days)};
  }

  const absl::StatusOr<Moment>& CachedMoment(const RowReader& row, size_t column) {
    const auto [entry, is_new] = moments_.try_emplace({column, row.text(column)});
    if (is_new) {
      entry->second = ReadMoment(row.text(column), row.notation(column).date_order);
      if (entry->second.ok()) entry->second = WithoutUtcMidnight(*entry->second);
    }
    return entry->second;
  }

  std::optional<Moment> ReadStamp(const Side& side, RowReader& row) {
    if (!sources_.as_of_column) return given_.as_of ? given_.as_of : heading_.as_of;
    const absl::StatusOr<Moment>& read = CachedMoment(row, *sources_.as_of_column);
    if (!read.ok()) {
      row.Fail(sources_.as_of_column, "invalid_time", read.status());
      return std::nullopt;
    }
    Moment stamp = *read;
    if (!stamp.time_of_day && !side.time_of_day && side.time)
      return OnDay(stamp.day, *side.time, row);
    if (sources_.stamps_in_utc && stamp.time_of_day && !stamp.zone)
      stamp.zone = absl::UTCTimeZone();
    if (!stamp.time_of_day) stamp.time_of_day = side.time_of_day;
    return stamp;
  }

  std::optional<Moment> OnDay(absl::CivilDay day, size_t column, RowReader& row) {
    const auto [entry, is_new] = moments_.try_emplace({column, row.text(column)});
    if (is_new) {
      entry->second = ReadTime(row.text(column), table_.columns()[column].key, sources_.date_order);
      if (entry->second.ok() && !entry->second->zone && !given_.has_time_zone &&
          IsInUtc(table_, column))
        entry->second->zone = absl::UTCTimeZone();
    }
    if (!entry->second.ok()) {
      row.Fail(column, "invalid_time", entry->second.status());
      return std::nullopt;
    }
    Moment time = *entry->second;
    if (time.day == absl::CivilDay()) time.day = day;
    return time;
  }

  void ReadQuotes(const Side& side, RowReader& row, Listing& listing, Option& option) const {
    const auto read = [&](size_t column) {
      const absl::StatusOr<double> quote = ReadQuote(row.text(column), row.notation(column));
      if (!quote.ok()) row.Fail(column, "no_quote", quote.status());
      return quote.value_or(kNoValue);
    };
    const auto own = [&](Side::Place column) {
      if (!column) return kNoValue;
      const DecimalMark mark = row.notation(side.bid ? *side.bid : *side.price).decimal;
      const absl::StatusOr<Number> number = ReadNumber(row.text(*column), mark);
      return number.ok() && number->value != 0 ? number->value : kNoValue;
    };
    listing.vol = own(side.vol);
    listing.delta = own(side.delta);
    if (side.price) {
      option.quote = read(*side.price);
      return;
    }
    listing.bid = read(*side.bid);
    listing.ask = read(*side.ask);
    option.quote = Mid(listing.bid, listing.ask);
  }

  const Table& table_;
  const CellReader& cells_;
  const ChainSources& sources_;
  const Assumptions& given_;
  Heading heading_;                     // With the captions so far.
  std::set<std::string> symbol_roots_;  // At most a few; filled when first needed.
  bool counted_roots_ = false;
  absl::flat_hash_map<std::pair<size_t, absl::string_view>, absl::StatusOr<Moment>> moments_;
  ChainRows rows_;
};

}  // namespace

uint32_t ChainRows::RootIndex(const std::string& root) {
  const auto [entry, is_new] = roots.try_emplace(root, chain.book.underlyings.size());
  if (is_new) chain.book.underlyings.push_back(root);
  return entry->second;
}

absl::StatusOr<ChainRows> ReadChainRows(const Table& table, const CellReader& cells,
                                        const ChainSources& sources, const Assumptions& given,
                                        Messages& messages) {
  return ListingReader(table, cells, sources, given).Read(messages);
}

}  // namespace theo::files
