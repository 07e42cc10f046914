#include "server/mpi/partition.h"

#include <algorithm>
#include <numeric>

namespace theo::mpi {

gas::Layers LayersOf(const Partition& partition, int rank) {
  const int64_t first = std::reduce(partition.begin(), partition.begin() + rank);
  return {first, first + partition[rank]};
}

int UsableRanks(int64_t layers, int ranks) {
  return static_cast<int>(std::clamp<int64_t>(layers / gas::kGhostLayers, 1, ranks));
}

Partition SplitBySpeed(int64_t layers, std::span<const double> speeds) {
  const auto ranks = static_cast<int64_t>(speeds.size());
  if (ranks == 1) return {layers};
  // Each starts at no more than its due, with enough held back for every rank's least.
  const double due_per_speed = static_cast<double>(layers - ranks * gas::kGhostLayers) /
                               std::reduce(speeds.begin(), speeds.end());
  Partition partition;
  for (const double speed : speeds) {
    partition.push_back(
        std::max<int64_t>(gas::kGhostLayers, static_cast<int64_t>(speed * due_per_speed)));
  }
  // Each of the rest goes to whoever would be done with it first.
  const auto done_at = [&](int rank) {
    return static_cast<double>(partition[rank] + 1) / speeds[rank];
  };
  for (int64_t left = layers - std::reduce(partition.begin(), partition.end()); left > 0; --left) {
    int first = 0;
    for (int rank = 1; rank < ranks; ++rank) {
      if (done_at(rank) < done_at(first)) first = rank;
    }
    ++partition[first];
  }
  return partition;
}

}  // namespace theo::mpi
