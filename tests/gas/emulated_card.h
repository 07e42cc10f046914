// A card made of host memory, which runs the kernels' own source with a fiber for each thread.
#pragma once

#include <cstdint>
#include <memory>

#include "cuda_kernels/gas/card.h"

namespace theo::testing {

// A real card does its work at any time up to a Wait. Either extreme shows a missing one.
enum class Timing { kAtOnce, kAtWait };

// Its chunks are small, so that small volumes need many. It does the CPU's arithmetic.
std::unique_ptr<cuda::GasCard> NewEmulatedCard(int64_t memory_bytes, Timing timing);

}  // namespace theo::testing
