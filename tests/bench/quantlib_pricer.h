// QuantLib's engines for American options, as peers.
#pragma once

#include <functional>
#include <string>

#include "tests/reference/option.h"

namespace theo::bench {

// Prices one option afresh at each call. Its objects are built once, outside what is timed, as a
// desk that reprices would keep them. Times must be whole days.
using Repricer = std::function<double()>;

enum class FixedPointScheme { kFast, kAccurate, kHighPrecision };

// QdFpAmericanEngine, which knows no cash dividends.
Repricer QuantLibFixedPoint(const reference::Option& option, FixedPointScheme scheme);

// FdBlackScholesVanillaEngine with its default scheme and the spot dividend model.
Repricer QuantLibGrid(const reference::Option& option, int time_steps, int nodes);

std::string QuantLibVersion();

}  // namespace theo::bench
