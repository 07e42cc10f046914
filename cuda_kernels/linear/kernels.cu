// A step is two launches: the tiles' product, and one that adds up their shares. The last block of
// that to finish goes on to do the step's vector work alone, so the scalars never leave the card.
#include "cuda_kernels/linear/kernels.h"

#include <array>
#include <bit>

namespace theo::cuda {
namespace {

using linear::Halt;
using linear::Step;

constexpr unsigned kWholeWarp = 0xffffffff;

// Every lane gets the same sum.
__device__ double WarpSum(double value) {
#pragma unroll
  for (int distance = kWarpLanes / 2; distance > 0; distance /= 2)
    value += __shfl_xor_sync(kWholeWarp, value, distance);
  return value;
}

// The Block of tile_product.h.
struct DeviceBlock {
  template <class Body>
  __device__ void Run(Body body) const {
    body(static_cast<int>(threadIdx.x));
    __syncthreads();
  }

  // Lanes first trade halves of their values until each has one, which takes fewer shuffles than a
  // sum for each.
  template <int kCount>
  __device__ void StoreWarpSums(int lane, double (&values)[kCount], double* to) const {
    int distance = kWarpLanes / 2;
#pragma unroll
    for (int half = kCount / 2; half > 0; half /= 2, distance /= 2) {
      const bool upper = (lane & distance) != 0;
#pragma unroll
      for (int i = 0; i < half; ++i) {
        const double kept = upper ? values[half + i] : values[i];
        const double given = upper ? values[i] : values[half + i];
        values[i] = kept + __shfl_xor_sync(kWholeWarp, given, distance);
      }
    }
#pragma unroll
    for (; distance > 0; distance /= 2)
      values[0] += __shfl_xor_sync(kWholeWarp, values[0], distance);
    constexpr int kLanesPerSum = kWarpLanes / kCount;
    if (lane % kLanesPerSum == 0) to[lane / kLanesPerSum] = values[0];
  }

  // As streaming data, so that the matrix does not push the vectors out of the cache.
  template <class Real>
  __device__ Pack<Real> Load(const Pack<Real>* from) const {
    return std::bit_cast<Pack<Real>>(__ldcs(reinterpret_cast<const uint4*>(from)));
  }
};

// The Team of krylov.h.
struct BlockTeam {
  static constexpr int kWarps = kGatherWarps;

  template <class Body>
  __device__ void ForEach(int size, Body body) const {
    for (int i = static_cast<int>(threadIdx.x); i < size; i += kWarps * kWarpLanes) body(i);
  }

  template <class Terms>
  __device__ auto Sum(int size, Terms terms_of) const {
    using Sums = decltype(terms_of(0));
    constexpr int kCount = std::tuple_size_v<Sums>;
    __shared__ double of_warps[kCount][kWarps];
    __shared__ double totals[kCount];
    const unsigned warp = threadIdx.x / kWarpLanes;
    const unsigned lane = threadIdx.x % kWarpLanes;

    Sums sums{};
    ForEach(size, [&](int i) {
      const Sums terms = terms_of(i);
#pragma unroll
      for (int k = 0; k < kCount; ++k) sums[k] += terms[k];
    });
#pragma unroll
    for (int k = 0; k < kCount; ++k) {
      const double sum = WarpSum(sums[k]);
      if (lane == 0) of_warps[k][warp] = sum;
    }
    __syncthreads();
    if (warp < kCount) {
      const double total = WarpSum(lane < kWarps ? of_warps[warp][lane] : 0);
      if (lane == 0) totals[warp] = total;
    }
    __syncthreads();
#pragma unroll
    for (int k = 0; k < kCount; ++k) sums[k] = totals[k];
    return sums;
  }

  __device__ bool leads() const { return threadIdx.x == 0; }
};

// See Launch.
__device__ void AwaitPreviousKernel() {
#if __CUDA_ARCH__ >= 900
  cudaGridDependencySynchronize();
#endif
}

template <class Real, bool kTranspose>
__global__ void __launch_bounds__(kTileThreads, 2) MultiplyTiles(const Product product) {
  __shared__ double shared[kTranspose ? kTileWarps * kTileColumns : 1];
  AwaitPreviousKernel();
  if (product.state.log->scalars.halt != Halt::kNone) return;
  DeviceBlock block;
  MultiplyTile<Real, kTranspose>(block, product, blockIdx.x, blockIdx.y, shared);
}

// True in the block that calls it last, which then sees all that the others wrote before.
__device__ bool IsLastBlock(unsigned* count) {
  bool last = false;
  if (threadIdx.x == 0) {
    __threadfence();
    last = atomicInc(count, gridDim.x - 1) == gridDim.x - 1;
    __threadfence();
  }
  return __syncthreads_or(last) != 0;
}

__global__ void __launch_bounds__(kGatherThreads) FinishStep(const Product product, Step step) {
  __shared__ double shared[2 * kGatherThreads];
  AwaitPreviousKernel();
  if (product.state.log->scalars.halt != Halt::kNone) return;
  if (step != Step::kStart) {
    DeviceBlock block;
    GatherShares(block, product, NeedsTranspose(step), blockIdx.x * kWarpLanes, shared);
    if (!IsLastBlock(product.gathered)) return;
  }
  BlockTeam team;
  TakeStep(team, step, product.state);
}

// It is the code that the card runs which counts, and that may be for an older card.
bool KernelsAwaitThePrevious() {
  cudaFuncAttributes attributes{};
  return cudaFuncGetAttributes(&attributes, FinishStep) == cudaSuccess &&
         attributes.ptxVersion >= 90;
}

// Where a kernel awaits the previous one itself, the card may set it up meanwhile. That saves a
// fifth of a small system's iteration.
template <class... Parameters>
void Launch(void (*kernel)(Parameters...), dim3 blocks, int threads, cudaStream_t stream,
            Parameters... arguments) {
  static const bool overlaps = KernelsAwaitThePrevious();
  cudaLaunchAttribute overlap = {.id = cudaLaunchAttributeProgrammaticStreamSerialization};
  overlap.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config = {.gridDim = blocks,
                                     .blockDim = dim3(threads),
                                     .stream = stream,
                                     .attrs = &overlap,
                                     .numAttrs = overlaps ? 1U : 0U};
  cudaLaunchKernelEx(&config, kernel, arguments...);
}

template <class Real>
auto Multiplier(Step step) {
  return NeedsTranspose(step) ? MultiplyTiles<Real, true> : MultiplyTiles<Real, false>;
}

}  // namespace

void LaunchStart(const Product& product, cudaStream_t stream) {
  Launch(FinishStep, dim3(1), kGatherThreads, stream, product, Step::kStart);
}

void LaunchStep(const Product& product, bool in_float, Step step, cudaStream_t stream) {
  Launch(in_float ? Multiplier<float>(step) : Multiplier<double>(step),
         dim3(product.tiling.bands(), product.tiling.strips()), kTileThreads, stream, product);
  Launch(FinishStep, dim3(product.height / kWarpLanes), kGatherThreads, stream, product, step);
}

}  // namespace theo::cuda
