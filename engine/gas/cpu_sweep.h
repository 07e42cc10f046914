// A sweep on the cores of the caller's oneTBB arena.
#pragma once

#include <stop_token>

#include "absl/status/statusor.h"
#include "engine/gas/clock.h"
#include "engine/gas/sweep.h"

namespace theo::gas {

template <class Real>
absl::StatusOr<Verdict> SweepOnCpu(const Sweep<Real>& sweep, const std::stop_token& stop);

}  // namespace theo::gas
