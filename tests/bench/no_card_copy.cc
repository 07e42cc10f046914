// Linked in place of card_copy.cc where there is no nvcc.
#include "tests/bench/card_copy.h"

namespace theo::bench {

absl::StatusOr<double> CopyBandwidth(const cuda::JobCard& /*card*/) {
  return absl::UnavailableError("this build has no CUDA support");
}

}  // namespace theo::bench
