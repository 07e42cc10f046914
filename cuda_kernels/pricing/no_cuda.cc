// Linked in place of cuda_device.cc where there is no nvcc.
#include "cuda_kernels/pricing/cuda_device.h"

namespace theo::cuda {

absl::StatusOr<std::unique_ptr<pricing::Device>> OpenDevice(int /*ordinal*/) {
  return absl::UnavailableError("this build has no CUDA support");
}

}  // namespace theo::cuda
