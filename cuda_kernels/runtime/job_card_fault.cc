#include "cuda_kernels/runtime/job_card.h"

namespace theo::cuda {

absl::Status CheckForFault(const JobCard& card) {
  const absl::Status entered = card.Enter();
  return entered.ok() ? ToStatus(cudaStreamSynchronize(card.stream()), "running a job") : entered;
}

}  // namespace theo::cuda
