// Opens a JobCard, for code that is also built without CUDA.
#pragma once

#include <cstdint>
#include <memory>

#include "absl/status/statusor.h"

namespace theo::cuda {

class JobCard;

struct JobCardSettings {
  int ordinal = 0;
  double share = 1;          // Of the multiprocessors.
  int64_t memory_bytes = 0;  // 0: three quarters of what is free at the start.
};

// Slow, and may stall the card: call it at start-up.
absl::StatusOr<std::shared_ptr<JobCard>> OpenJobCard(const JobCardSettings& settings);

// An error once the card has faulted, which lasts until the process ends.
absl::Status CheckForFault(const JobCard& card);

}  // namespace theo::cuda
