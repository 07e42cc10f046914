#pragma once

#include "tests/bench/benchmarks.h"

namespace theo::bench {

// Cell updates a second on the CPU and on a card, resident and streamed.
Json Gas();

}  // namespace theo::bench
