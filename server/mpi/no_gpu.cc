// Stands in for gpu.cc where there is no nvcc.
#include "server/mpi/gpu.h"

namespace theo::mpi {

absl::StatusOr<std::unique_ptr<gas::Device>> OpenGpu(Seat, int64_t) {
  return absl::UnavailableError("this program was built without CUDA");
}

}  // namespace theo::mpi
