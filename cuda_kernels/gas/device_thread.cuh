// The Thread of block_team.h on a GPU.
#pragma once

#include <cstdint>

namespace theo::cuda {

class DeviceThread {
 public:
  __device__ static int index() { return static_cast<int>(threadIdx.x); }
  __device__ static void Sync() { __syncthreads(); }

  __device__ static void* shared() {
    extern __shared__ double dynamic_memory[];
    return dynamic_memory;
  }

  // Rates are not negative, so as integers they keep their order.
  template <class Real>
  __device__ static void Raise(double* rate, Real value) {
    for (int distance = warpSize / 2; distance > 0; distance /= 2) {
      value = max(value, __shfl_xor_sync(~0U, value, distance));
    }
    if (index() % warpSize == 0 && value > __ldcg(rate)) {
      atomicMax(reinterpret_cast<long long*>(rate), __double_as_longlong(value));
    }
  }

  // A glance first, or a volume that fails everywhere would queue an atomic for each cell.
  __device__ static void Lower(int64_t* fault, int64_t value) {
    if (value < __ldcg(fault)) atomicMin(reinterpret_cast<long long*>(fault), value);
  }
};

}  // namespace theo::cuda
