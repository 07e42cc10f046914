// Which rank has which layers.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "engine/gas/slab.h"

namespace theo::mpi {

// The count of each rank's layers. The slabs lie in the order of the ranks.
using Partition = std::vector<int64_t>;

gas::Layers LayersOf(const Partition& partition, int rank);

// How many of `ranks` can have a slab.
int UsableRanks(int64_t layers, int ranks);

// The partition whose slowest rank is quickest, at these layers per second. The speeds are positive
// and finite, and no more than UsableRanks.
Partition SplitBySpeed(int64_t layers, std::span<const double> speeds);

}  // namespace theo::mpi
