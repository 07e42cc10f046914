// The GPU as a device of the linear solver.
#pragma once

#include <memory>

#include "absl/status/statusor.h"
#include "cuda_kernels/runtime/open_job_card.h"
#include "engine/linear/device.h"

namespace theo::cuda {

// Call it at start-up: it prepares every kernel.
absl::StatusOr<std::unique_ptr<linear::Device>> OpenLinearDevice(std::shared_ptr<JobCard> card);

}  // namespace theo::cuda
