// Linked in place of cuda_device.cc where there is no nvcc.
#include "cuda_kernels/linear/cuda_device.h"

namespace theo::cuda {

absl::StatusOr<std::unique_ptr<linear::Device>> OpenLinearDevice(
    // NOLINTNEXTLINE(performance-unnecessary-value-param): the real one keeps the card.
    std::shared_ptr<JobCard> /*card*/) {
  return absl::UnavailableError("this build has no CUDA support");
}

}  // namespace theo::cuda
