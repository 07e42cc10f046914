// Linked in place of job_card.cc where there is no nvcc.
#include "cuda_kernels/runtime/open_job_card.h"

namespace theo::cuda {

absl::StatusOr<std::shared_ptr<JobCard>> OpenJobCard(const JobCardSettings& /*settings*/) {
  return absl::UnavailableError("this build has no CUDA support");
}

absl::Status CheckForFault(const JobCard& /*card*/) { return absl::OkStatus(); }

}  // namespace theo::cuda
