// A search for the standard grid's worst prices, which takes `precise` as the truth. A step costs a
// hundredth of one against tests/reference, so it climbs much further.
#pragma once

#include <cstdint>

#include "tests/support/search.h"

namespace theo::testing {

inline constexpr int kChildren = 16;  // The options of a generation.

// One climb, whose worst option is its only trial. The seed's parity picks the domain.
Findings ClimbAgainstPrecise(Pricer& pricer, uint64_t seed, int generations);

}  // namespace theo::testing
