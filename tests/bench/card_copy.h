// The limit on any kernel that streams through the card's memory.
#pragma once

#include "absl/status/statusor.h"
#include "cuda_kernels/runtime/open_job_card.h"

namespace theo::bench {

// Bytes read and written a second by a copy within the card's memory.
absl::StatusOr<double> CopyBandwidth(const cuda::JobCard& card);

}  // namespace theo::bench
