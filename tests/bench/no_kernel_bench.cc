// Linked in place of kernel_bench.cc where there is no nvcc.
#include "tests/bench/benchmarks.h"

namespace theo::bench {

Json Kernels() { return {{"skipped", "this build has no CUDA support"}}; }

}  // namespace theo::bench
