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

  // One atomic for a block. Rates are not negative, so as integers they keep their order.
  template <class Real>
  __device__ static void Raise(double* rate, Real value) {
    __shared__ Real of_warps[kWarp];
    value = WarpMaximum(value);
    if (index() % kWarp == 0) of_warps[index() / kWarp] = value;
    Sync();
    if (index() >= kWarp) return;
    value = WarpMaximum(threadIdx.x * kWarp < blockDim.x ? of_warps[index()] : 0);
    if (index() == 0) atomicMax(reinterpret_cast<long long*>(rate), __double_as_longlong(value));
  }

  // A glance first, or a volume that fails everywhere would queue an atomic for each cell.
  __device__ static void Lower(int64_t* fault, int64_t value) {
    if (value < __ldcg(fault)) atomicMin(reinterpret_cast<long long*>(fault), value);
  }

 private:
  static constexpr int kWarp = 32;

  template <class Real>
  __device__ static Real WarpMaximum(Real value) {
    for (int distance = kWarp / 2; distance > 0; distance /= 2) {
      value = max(value, __shfl_xor_sync(~0U, value, distance));
    }
    return value;
  }
};

}  // namespace theo::cuda
