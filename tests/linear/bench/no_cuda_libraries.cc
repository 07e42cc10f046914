// Linked in place of cuda_libraries.cc where there is no nvcc.
#include "tests/linear/bench/baseline.h"

namespace theo::bench {

absl::StatusOr<std::unique_ptr<Baseline>> OpenCudaLibraries() {
  return absl::UnavailableError("this build has no CUDA support");
}

}  // namespace theo::bench
