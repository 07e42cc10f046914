// The GPU as a gas device.
#pragma once

#include <memory>

#include "absl/status/statusor.h"
#include "cuda_kernels/runtime/open_job_card.h"
#include "engine/gas/device.h"

namespace theo::cuda {

// A volume is resident if it fits the card's memory budget, and streamed otherwise. Call this at
// start-up. It fails, saying why, in a build without CUDA.
absl::StatusOr<std::unique_ptr<gas::Device>> OpenGasDevice(std::shared_ptr<JobCard> card);

}  // namespace theo::cuda
