#pragma once

#include "tests/reference/option.h"

namespace theo::bench {

// A baseline: the paper's CPU solver on its 150 x 15 grid, written for speed. It factors once,
// allocates nothing, never divides in a step, and uses fused multiply-adds where there are any.
double ScalarThomasPut(const reference::Option& put);

}  // namespace theo::bench
