#include "cuda_kernels/gas/kernels.h"

#include "cuda_kernels/gas/block_team.h"
#include "cuda_kernels/gas/device_thread.cuh"

namespace theo::cuda {
namespace {

template <class Real, class Kernel>
__global__ void __launch_bounds__(Kernel::kThreads, Kernel::Shape::kBlocks)
    StepTiles(const __grid_constant__ Launch<Real> launch) {
  DeviceThread thread;
  Kernel::Run(launch, static_cast<int>(blockIdx.x), thread);
}

struct KernelInfo {
  const void* function;
  int threads;
  int shared_bytes;
};

template <class Real>
struct Describe {
  template <int kRank, bool kViscous>
  KernelInfo operator()() const {
    using Kernel = BlockStep<Real, kRank, kViscous, DeviceThread>;
    static_assert(Kernel::kSharedBytes + 32 * sizeof(Real) <= 99 << 10,
                  "with that of Raise, the least that a supported card grants");
    return {reinterpret_cast<const void*>(&StepTiles<Real, Kernel>), Kernel::kThreads,
            Kernel::kSharedBytes};
  }
};

template <class Real>
cudaError_t Prepare() {
  for (const int rank : {1, 2, 3}) {
    for (const bool viscous : {false, true}) {
      const KernelInfo kernel = gas::WithKind(gas::Sweep<Real>{rank, viscous}, Describe<Real>());
      const cudaError_t error = cudaFuncSetAttribute(
          kernel.function, cudaFuncAttributeMaxDynamicSharedMemorySize, kernel.shared_bytes);
      if (error != cudaSuccess) return error;
    }
  }
  return cudaSuccess;
}

template <class Real>
cudaError_t Start(Launch<Real> launch, cudaStream_t stream) {
  const KernelInfo kernel = gas::WithKind(launch.sweep, Describe<Real>());
  void* argument = &launch;
  return cudaLaunchKernel(kernel.function, launch.blocks, kernel.threads, &argument,
                          kernel.shared_bytes, stream);
}

}  // namespace

cudaError_t PrepareGasKernels() {
  const cudaError_t error = Prepare<float>();
  return error != cudaSuccess ? error : Prepare<double>();
}

cudaError_t StartGasKernel(const Launch<float>& launch, cudaStream_t stream) {
  return Start(launch, stream);
}

cudaError_t StartGasKernel(const Launch<double>& launch, cudaStream_t stream) {
  return Start(launch, stream);
}

}  // namespace theo::cuda
