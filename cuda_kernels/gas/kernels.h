// The step kernels, for code that nvcc does not compile.
#pragma once

#include <cuda_runtime_api.h>

#include "cuda_kernels/gas/launch.h"

namespace theo::cuda {

// Loads every kernel on the current card, and grants it its shared memory.
cudaError_t PrepareGasKernels();

cudaError_t StartGasKernel(const Launch<float>& launch, cudaStream_t stream);
cudaError_t StartGasKernel(const Launch<double>& launch, cudaStream_t stream);

}  // namespace theo::cuda
