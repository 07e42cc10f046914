#include "client/files/contracts/chain_products.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "client/files/contracts/chain_checks.h"
#include "client/files/contracts/symbol.h"
#include "client/files/contracts/trading_hours.h"
#include "client/files/table/setting.h"
#include "client/files/table/status.h"
#include "client/files/table/text.h"
#include "engine/pricing/market/day_count.h"

namespace theo::files {
namespace {

absl::string_view JudgeQuotes(const Listing& listing, const Option& option) {
  if (option.years <= 0) return "expired";
  if (listing.bid <= 0 || listing.ask <= 0 || !(option.quote > 0)) return "no_quote";
  return listing.bid > listing.ask ? "crossed" : kOk;
}

// Vendors' other words here, such as for cash or physical, say nothing of the hour.
std::optional<bool> SettlesAtOpen(absl::string_view text) {
  const std::string word = Keyword(text);
  if (IsOneOf(word, "am a 1 true")) return true;
  return IsOneOf(word, "pm p 0 false") ? std::optional(false) : std::nullopt;
}

class ProductApplier {
 public:
  ProductApplier(const Products& products, const Table& table, const ChainSources& sources,
                 const Assumptions& given, ChainRows& rows, Messages& messages)
      : products_(products),
        table_(table),
        sources_(sources),
        given_(given),
        rows_(rows),
        chain_(rows.chain),
        messages_(messages),
        by_last_trade_(
            !sources.has_symbols && !given.expiry && sources.sides[0].expiry &&
            Keyword(table.columns()[*sources.sides[0].expiry].name).starts_with("lasttrad")),
        unmarked_coin_(!sources.has_symbols && QuotesLookLikeCoin(rows.chain)) {}

  absl::Status Apply() {
    AddProducts();
    for (size_t i = 0; i < rows_.dates.size(); ++i) THEO_RETURN_IF_ERROR(Settle(i));
    // Coin exchanges give each expiry's future as its underlying.
    const auto is_coin = [](const Product& p) { return p.on_future && p.always_open(); };
    chain_.on_future |= sources_.spot_column && std::ranges::any_of(chain_.products, is_coin) &&
                        table_.columns()[*sources_.spot_column].key == "underlyingprice";
    ConvertCoinQuotes(chain_, chain_.on_future && !sources_.has_one_spot(), messages_);
    constexpr size_t kRootsShown = 10;
    size_t shown = 0;
    for (const uint32_t index : PricedRoots(chain_)) {
      if (shown++ < kRootsShown) DescribeRoot(index);
    }
    return absl::OkStatus();
  }

 private:
  absl::Status Settle(size_t index) {
    Listing& listing = chain_.listings[index];
    Option& option = chain_.book.options[index];
    auto [row, expiry, stamp] = rows_.dates[index];
    const Side& side = sources_.sides[0];
    if (expiry) {
      expiry = hours_[option.underlying].WithoutMidnight(*expiry);
      listing.expiry = expiry->day;
    }
    if (expiry && !sources_.has_symbols && !given_.root) {
      option.underlying =
          rows_.RootIndex(RootOf(row, chain_.book.underlyings[option.underlying], expiry->day));
      AddProducts();
    }
    const TradingHours& hours = hours_[option.underlying];
    const Product& product = chain_.products[option.underlying];
    if (given_.style || !side.style) option.style = given_.style.value_or(product.style);
    if (expiry && stamp) {
      if (sources_.has_symbols) expiry->day = market::LastTradingDay(expiry->day);
      // What settles at the open was last traded the day before.
      if (by_last_trade_ && product.settles_at_open && !expiry->time_of_day)
        listing.expiry = expiry->day = hours.NextTradingDay(expiry->day);
      THEO_ASSIGN_OR_RETURN(const absl::Time end, hours.Expiry(*expiry));
      THEO_ASSIGN_OR_RETURN(const absl::Time stamped, hours.Stamp(*stamp));
      const bool hours_known = !given_.as_of && (sources_.has_symbols || product.listed);
      listing.as_of = hours_known ? hours.LastQuoted(stamped) : stamped;
      listing.quote_day = hours.DayOf(stamped);
      if (schedules_.empty()) DescribeTime(hours.clock(), stamped, listing.as_of);
      const auto [entry, is_new] = schedules_.try_emplace(listing.as_of);
      if (is_new) {
        THEO_ASSIGN_OR_RETURN(entry->second, AddSchedule(listing.as_of));
      }
      option.schedule = entry->second;
      if (given_.has_variance_clock()) option.as_of = listing.as_of;
      option.years = market::YearsBetween(listing.as_of, end);
    }
    if (option.status == kOk) option.status = JudgeQuotes(listing, option);
    if (listing.symbol.empty()) listing.symbol = SymbolFor(listing, option);
    return absl::OkStatus();
  }

  // Where the file has no symbols, `named` may be only the underlying.
  std::string RootOf(size_t row, const std::string& named, absl::CivilDay expiry) const {
    const Side& side = sources_.sides[0];
    if (side.series) {
      const Product series = products_.Of(RootNamed(table_.cell(row, *side.series)));
      if (named.empty() ? series.listed : series.underlying == products_.Of(named).underlying)
        return series.root;
    }
    if (!side.root || absl::StrContains(table_.columns()[*side.root].key, "root")) return named;
    return products_.RootOn(
        named, expiry,
        side.settlement ? SettlesAtOpen(table_.cell(row, *side.settlement)) : std::nullopt);
  }

  // The funds of these names cost far less.
  bool IsCoin(uint32_t index) const {
    if (unmarked_coin_) return true;
    return !sources_.has_symbols && IsOneOf(chain_.book.underlyings[index], "BTC ETH") &&
           std::ranges::any_of(chain_.book.options, [&](const Option& o) {
             return o.underlying == index && o.spot > kDearCoin;
           });
  }

  // For each underlying that has none yet.
  void AddProducts() {
    while (hours_.size() < chain_.book.underlyings.size()) {
      const std::string& root = chain_.book.underlyings[hours_.size()];
      Product product = products_.Of(root);
      if (!product.listed && IsCoin(hours_.size())) {
        product = products_.Of(root + "-USD");
        product.unit_is_sure = unmarked_coin_;
        if (root.empty()) product.underlying.clear();
      }
      product.series = products_.RootsOf(product.underlying);
      hours_.emplace_back(product, sources_.has_symbols, given_);
      chain_.hours.push_back(hours_.back().expiries());
      chain_.products.push_back(std::move(product));
    }
  }

  absl::StatusOr<uint32_t> AddSchedule(absl::Time as_of) {
    if (given_.dividends.empty()) return 0;
    Schedule& schedule = chain_.book.schedules.emplace_back();
    for (const DividendTerm& term : given_.dividends) {
      double years = 0;
      if (const Moment* moment = std::get_if<Moment>(&term.when)) {
        THEO_ASSIGN_OR_RETURN(const absl::Time ex, given_.clock.ExTime(*moment));
        years = market::YearsBetween(as_of, ex);
      } else {
        years = std::get<double>(term.when);
      }
      schedule.push_back(term.After(years));
    }
    std::ranges::sort(schedule, {}, &Dividend::years);
    return chain_.book.schedules.size() - 1;
  }

  std::string SymbolFor(const Listing& listing, const Option& option) const {
    const std::string& root = chain_.book.underlyings[option.underlying];
    if (root.empty() || !listing.type || !listing.expiry || !(option.strike < 1e5)) return root;
    return FormatSymbol({root, *listing.expiry, *listing.type, option.strike});
  }

  void DescribeTime(const market::MarketHours& clock, absl::Time stamped, absl::Time as_of) const {
    messages_.Say(
        "as of ", clock.Format(as_of),
        as_of == stamped ? ""
                         : absl::StrCat(", the last close before ", clock.Format(stamped) + ","),
        " from ", sources_.time_source, sources_.as_of_column ? " (each row its own)" : "");
  }

  void DescribeRoot(uint32_t index) const {
    const std::string& root = chain_.book.underlyings[index];
    const Product& product = chain_.products[index];
    const Side::Place style_column = sources_.sides[0].style;
    const std::string style =
        given_.style ? absl::StrCat(Name(*given_.style), " by ", Setting("style"))
        : style_column
            ? absl::StrCat("style from ", ColumnName(table_, *style_column))
            : absl::StrCat(Name(product.style), " by default (see ", Setting("style"), ")");
    messages_.Say(
        root, root.empty() ? "" : ": ", style, ", a date expires at ", hours_[index].UsualExpiry(),
        product.adjusted ? "; an adjusted root, priced as if it delivered the stock" : "");
  }

  const Products& products_;
  const Table& table_;
  const ChainSources& sources_;
  const Assumptions& given_;
  ChainRows& rows_;
  Chain& chain_;
  Messages& messages_;
  const bool by_last_trade_;         // The expiries are last days of trading.
  const bool unmarked_coin_;         // Only the size of the quotes shows their unit.
  std::vector<TradingHours> hours_;  // One a product.
  absl::flat_hash_map<absl::Time, uint32_t> schedules_;
};

}  // namespace

absl::Status ApplyProducts(const Products& products, const Table& table,
                           const ChainSources& sources, const Assumptions& given, ChainRows& rows,
                           Messages& messages) {
  return ProductApplier(products, table, sources, given, rows, messages).Apply();
}

}  // namespace theo::files
