// Linked in place of cuda_device.cc where there is no nvcc.
#include "cuda_kernels/gas/cuda_device.h"

namespace theo::cuda {

// NOLINTNEXTLINE(performance-unnecessary-value-param): the real one keeps it.
absl::StatusOr<std::unique_ptr<gas::Device>> OpenGasDevice(std::shared_ptr<JobCard> /*card*/) {
  return absl::UnavailableError("this build has no CUDA support");
}

}  // namespace theo::cuda
