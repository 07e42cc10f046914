// When to move layers between ranks, and where to.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "server/mpi/partition.h"

namespace theo::mpi {

// The seconds that each rank worked, waits left out, over some steps.
using Timing = std::vector<double>;

// The rule. `history` holds windows of steps under the present partition, the newest last. It gives
// the partition that suits the median speeds of either
// - the last three windows, if that would have shortened each of them by 5%; or
// - all of twelve or more, if it would have shortened their sum by 5%. That finds an imbalance
//   which noise hides in some windows.
// What it would have saved so far must pay for a move. So a hiccup moves nothing, and moves never
// cost more than the imbalance has already wasted.
std::optional<Partition> BetterPartition(const Partition& present, std::span<const Timing> history,
                                         double move_seconds);

class Balancer {
 public:
  virtual ~Balancer() = default;

  // Called after each step. `move_seconds` is what a move is expected to take.
  virtual std::optional<Partition> Observe(const Partition& present, const Timing& step,
                                           double move_seconds) = 0;
};

// Gathers steps into windows for BetterPartition.
std::unique_ptr<Balancer> NewBalancer();

}  // namespace theo::mpi
