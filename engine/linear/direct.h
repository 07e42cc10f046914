// Solves by LU factorisation and iterative refinement, on the CPU.
#pragma once

#include "absl/status/statusor.h"
#include "engine/linear/attempt.h"

namespace theo::linear {

absl::StatusOr<Attempt> SolveByLu(const Context& context);

// A rough time for that in the caller's arena, by formula like Device::StepSeconds.
double LuSeconds(int size, Precision precision);

}  // namespace theo::linear
