// The linear solver's kernels, as host code launches them.
#pragma once

#include <cuda_runtime_api.h>

#include "cuda_kernels/linear/tile_product.h"

namespace theo::cuda {

// Both only enqueue, and leave any error to cudaGetLastError.
void LaunchStart(const Product& product, cudaStream_t stream);

// The step's product and then the step. Neither does anything after a halt.
void LaunchStep(const Product& product, bool in_float, linear::Step step, cudaStream_t stream);

}  // namespace theo::cuda
