#include "client/files/contracts/chain_checks.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/strings/str_format.h"
#include "client/files/table/setting.h"
#include "client/files/table/status.h"
#include "engine/base/median.h"

namespace theo::files {
namespace {

bool IsQuoted(const Option& option) { return option.status == kOk && option.quote > 0; }

double Payoff(const Option& option) {
  return (option.spot - option.strike) * (option.type == OptionType::kCall ? 1 : -1);
}

bool IsDeep(const Option& option) { return Payoff(option) >= 0.01 * option.spot; }

struct Straddle {
  std::vector<size_t> calls, puts;
};
using Strikes = std::map<double, Straddle>;
using ExpiryKey = std::tuple<uint32_t, absl::Time, double>;

ExpiryKey KeyOf(const Chain& chain, size_t i) {
  const Option& option = chain.book.options[i];
  return {option.underlying, chain.listings[i].as_of, option.years};
}

std::map<ExpiryKey, Strikes> QuotedExpiries(const Chain& chain) {
  std::map<ExpiryKey, Strikes> expiries;
  for (size_t i = 0; i < chain.listings.size(); ++i) {
    const Option& option = chain.book.options[i];
    if (!IsQuoted(option)) continue;
    Straddle& straddle = expiries[KeyOf(chain, i)][option.strike];
    (option.type == OptionType::kCall ? straddle.calls : straddle.puts).push_back(i);
  }
  return expiries;
}

// In coin, call - put = 1 - strike / forward. NaN without a call and a put at one strike.
double CoinForward(const Book& book, const Strikes& strikes) {
  constexpr size_t kNearest = 3;
  std::vector<std::pair<double, double>> by_distance;
  for (const auto& [strike, straddle] : strikes) {
    if (straddle.calls.empty() || straddle.puts.empty()) continue;
    const double gap = book.options[straddle.calls[0]].quote - book.options[straddle.puts[0]].quote;
    if (gap < 1) by_distance.emplace_back(std::abs(gap), strike / (1 - gap));
  }
  std::ranges::sort(by_distance);
  std::vector<double> forwards(std::min(by_distance.size(), kNearest));
  for (size_t i = 0; i < forwards.size(); ++i) forwards[i] = by_distance[i].second;
  return base::Median(forwards);
}

// No option is worth more in coin, but for a wide spread.
bool FitsCoin(const Option& option) {
  return option.quote < 2 * std::max(1.0, option.strike / option.spot);
}

// Whether call - put falls by 1 / spot for each unit of strike, and not by 1. Empty without two
// straddles of one expiry.
std::optional<bool> ParityIsInCoin(const Book& book, const std::map<ExpiryKey, Strikes>& expiries,
                                   uint32_t root) {
  std::vector<double> slopes;
  double spot = 0;
  for (const auto& [key, strikes] : expiries) {
    if (std::get<0>(key) != root) continue;
    std::optional<std::pair<double, double>> lowest;
    for (const auto& [strike, straddle] : strikes) {
      if (straddle.calls.empty() || straddle.puts.empty()) continue;
      const Option& call = book.options[straddle.calls[0]];
      const double gap = call.quote - book.options[straddle.puts[0]].quote;
      if (lowest) slopes.push_back((lowest->second - gap) / (strike - lowest->first));
      if (!lowest) lowest = {strike, gap};
      spot = call.spot;
    }
  }
  const double slope = base::Median(slopes);
  if (!(slope > 0)) return std::nullopt;
  return std::abs(std::log(slope * spot)) < std::abs(std::log(slope));
}

// Some exchanges quote in dollars under the same symbols.
bool IsQuotedInCoin(const Chain& chain, const std::map<ExpiryKey, Strikes>& expiries,
                    uint32_t root) {
  size_t quoted = 0;
  size_t fitting = 0;
  bool dear = true;
  for (const Option& option : chain.book.options) {
    if (option.underlying != root || !IsQuoted(option)) continue;
    ++quoted;
    fitting += FitsCoin(option);
    dear &= option.spot > kDearCoin;
  }
  if (10 * fitting <= 9 * quoted) return false;
  return dear || chain.products[root].unit_is_sure ||
         ParityIsInCoin(chain.book, expiries, root).value_or(false);
}

}  // namespace

std::set<uint32_t> PricedRoots(const Chain& chain) {
  std::set<uint32_t> roots;
  for (const Option& option : chain.book.options) {
    if (option.status == kOk) roots.insert(option.underlying);
  }
  return roots;
}

void MendStrikeUnit(Chain& chain, std::span<const size_t> listings, Messages& messages) {
  std::vector<double> ratios;
  for (const size_t i : listings) {
    const Option& option = chain.book.options[i];
    if (!IsQuoted(option)) continue;
    // Then it is the spot that is wrong.
    if (option.type == OptionType::kCall && option.quote > 1.5 * option.spot) return;
    if (option.strike != std::round(option.strike)) return;
    ratios.push_back(option.strike / option.spot);
  }
  const double ratio = base::Median(ratios);
  if (!(ratio > 50 && ratio < 3000)) return;
  const bool cents = ratio < 300;
  for (const size_t i : listings) chain.book.options[i].strike /= cents ? 100 : 1000;
  messages.Say(cents ? "the strikes are about 100 times the spot; reading them as cents"
                     : "the strikes are about 1,000 times the spot; reading them as thousandths");
}

bool QuotesLookLikeCoin(const Chain& chain) {
  size_t deep = 0;
  size_t like_coin = 0;
  for (const Option& option : chain.book.options) {
    if (!IsQuoted(option)) continue;
    if (!FitsCoin(option)) return false;
    if (!IsDeep(option)) continue;
    const double payoff = Payoff(option);
    ++deep;
    like_coin += option.quote < payoff / 4 && option.quote * option.spot > payoff / 2;
  }
  return deep >= 2 && 10 * like_coin >= 9 * deep;
}

void ConvertCoinQuotes(Chain& chain, bool has_future, Messages& messages) {
  std::vector<Option>& options = chain.book.options;
  if (std::ranges::none_of(chain.products, &Product::in_coin)) return;
  const std::map<ExpiryKey, Strikes> expiries = QuotedExpiries(chain);
  std::set<uint32_t> coins;
  for (const uint32_t root : PricedRoots(chain)) {
    if (!chain.products[root].in_coin) continue;
    if (IsQuotedInCoin(chain, expiries, root)) {
      coins.insert(root);
    } else {
      messages.Say("taking the quotes of ", chain.products[root].root,
                   " as currency, not coin (see ", Setting("products"), ")");
    }
  }
  if (coins.empty()) return;
  const auto in_coin = [&](const Option& o) { return coins.contains(o.underlying); };
  std::map<ExpiryKey, double> forwards;
  if (!has_future) {
    for (const auto& [key, strikes] : expiries) forwards[key] = CoinForward(chain.book, strikes);
  }
  for (size_t i = 0; i < options.size(); ++i) {
    Option& option = options[i];
    if (!in_coin(option)) continue;
    const auto forward = forwards.find(KeyOf(chain, i));
    if (forward != forwards.end() && forward->second > 0) option.spot = forward->second;
    // The price in coin is Black's, undiscounted, over the forward.
    const double unit = option.spot * std::exp(-option.rate * std::fmax(option.years, 0));
    for (double* quote : {&option.quote, &chain.listings[i].bid, &chain.listings[i].ask})
      *quote = std::round(*quote * unit * 1e10) / 1e10;
  }
  messages.Say("the quotes are in coin; turning them into currency at each expiry's future",
               has_future ? "" : ", which is from parity, or else the spot");
  if (!std::ranges::all_of(options, in_coin)) return;
  if (!chain.has_rate) messages.Say("rate 0, as these vols do not depend on it");
  chain.on_future = chain.has_rate = true;
}

absl::Status CheckQuoteUnit(const Chain& chain) {
  for (const OptionType type : {OptionType::kCall, OptionType::kPut}) {
    size_t deep = 0;
    size_t cheap = 0;
    for (const Option& option : chain.book.options) {
      if (!IsQuoted(option) || option.type != type || !IsDeep(option)) continue;
      ++deep;
      cheap += option.quote < Payoff(option) / 4;
    }
    if (deep < 2 || 10 * cheap < 9 * deep) return absl::OkStatus();
  }
  return Unreadable(
      "calls and puts in the money cost a small part of their payoffs; give the strikes and the "
      "spot in the unit of the quotes");
}

Repeats FindRepeats(const Chain& chain) {
  Repeats repeats;
  for (const auto& [key, strikes] : QuotedExpiries(chain)) {
    for (const auto& [strike, straddle] : strikes) {
      for (const std::vector<size_t>* same : {&straddle.calls, &straddle.puts}) {
        for (size_t n = 1; n < same->size(); ++n) {
          const size_t first = same->front();
          const size_t again = (*same)[n];
          const bool differ = chain.book.options[first].quote != chain.book.options[again].quote;
          if (repeats.count++ == 0 || (differ && !repeats.differ))
            repeats = {repeats.count, differ, first, again};
        }
      }
    }
  }
  return repeats;
}

void CompareWithVendor(const Chain& chain, std::span<const double> vols,
                       std::span<const double> deltas, Messages& messages) {
  // Gives whether there was anything to compare.
  const auto compare = [&](const char* name, double Listing::* field,
                           std::span<const double> ours) {
    std::vector<double> own, theirs;
    for (size_t i = 0; i < ours.size(); ++i) {
      const bool near = std::abs(std::abs(deltas[i]) - 0.5) < 0.25;
      if (!near || std::isnan(chain.listings[i].*field)) continue;
      own.push_back(std::abs(ours[i]));
      theirs.push_back(std::abs(chain.listings[i].*field));
    }
    if (own.empty()) return false;
    const double level = base::Median(own);
    const double unit = base::Median(theirs) > 10 * level ? 0.01 : 1;
    for (size_t i = 0; i < own.size(); ++i) own[i] = std::abs(own[i] - unit * theirs[i]);
    const double gap = base::Median(own);
    messages.Say(
        absl::StrFormat("near the money, the file's own %s differ from these by a median of %.4f",
                        name, gap),
        gap > 0.1 * level ? "; that is much, so check the spot, the times and the style above"
                          : "");
    return true;
  };
  if (!compare("vols", &Listing::vol, vols)) compare("deltas", &Listing::delta, deltas);
}

}  // namespace theo::files
