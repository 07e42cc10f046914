// Whether the numbers of a chain add up: their units, contracts listed twice, the vendor's own
// vols.
#pragma once

#include <cstddef>
#include <cstdint>
#include <set>
#include <span>

#include "client/files/contracts/chain_file.h"

namespace theo::files {

// Above this price, a quote's size tells whether it is in coin.
inline constexpr double kDearCoin = 500;

// The indices of the underlyings that have a contract with good quotes.
std::set<uint32_t> PricedRoots(const Chain& chain);

// Divides the strikes of those listings if they are in thousandths or in cents.
void MendStrikeUnit(Chain& chain, std::span<const size_t> listings, Messages& messages);

// Whether options in the money cost their payoff in units of the underlying, and not in currency.
bool QuotesLookLikeCoin(const Chain& chain);

// Turns the quotes of products that are quoted in coin into currency, and their spots into futures.
// Those come from parity, unless each row `has_future` of its own.
void ConvertCoinQuotes(Chain& chain, bool has_future, Messages& messages);

// Fails where calls and puts alike cost a small part of their payoffs.
absl::Status CheckQuoteUnit(const Chain& chain);

// Listings with good quotes, whose contract and time are those of an earlier one.
struct Repeats {
  size_t count = 0;
  bool differ = false;  // Some have another price, and then so has the example.
  size_t first = 0;
  size_t again = 0;
};
Repeats FindRepeats(const Chain& chain);

// Says how far these results, NaN where there is none, lie from the vendor's near the money.
void CompareWithVendor(const Chain& chain, std::span<const double> vols,
                       std::span<const double> deltas, Messages& messages);

}  // namespace theo::files
