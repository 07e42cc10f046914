// A step of one tile, in the widest SIMD that the processor has. Every width gives the same bits.
#pragma once

#include "engine/gas/clock.h"
#include "engine/gas/sweep.h"

namespace theo::gas {

// With its rim, the tile's cross-section must fit CpuTileShape.
Verdict StepCpuTile(const Sweep<float>& sweep, const Extent& tile);
Verdict StepCpuTile(const Sweep<double>& sweep, const Extent& tile);

}  // namespace theo::gas
