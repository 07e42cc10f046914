// Drives BiCG or BiCGSTAB on a device: restarts, refinement and the judgement of failure.
#pragma once

#include <cstdint>

#include "absl/status/statusor.h"
#include "engine/linear/attempt.h"
#include "engine/linear/device.h"

namespace theo::linear {

struct IterativePlan {
  Method method;
  bool jacobi;
  int64_t max_iterations;
  bool impatient = false;  // Gives up early if the residual falls too slowly to meet the tolerance.
};

// Any error of the device is returned, with the iterations so far counted in the journal.
absl::StatusOr<Attempt> SolveIteratively(const Context& context, const IterativePlan& plan,
                                         Device& device);

// The rows whose diagonal entry is zero, or lost in the round-off of the row's largest.
int CountUnusableDiagonal(const System& system);

}  // namespace theo::linear
