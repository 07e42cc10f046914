#include "tests/bench/paper_layout.h"

namespace theo::bench {
namespace {

// Every step reduces the whole matrix again in shared memory, in float with fast division.
__global__ void SolveByBlock(const PaperPut* puts, float* prices, int price_steps, int time_steps) {
  extern __shared__ float shared[];  // NOLINT(readability-redundant-declaration)
  const int nodes = price_steps + 1;
  float* lowers = shared;
  float* diagonals = shared + nodes;
  float* uppers = shared + 2 * nodes;
  float* rights = shared + 3 * nodes;

  const PaperPut put = puts[blockIdx.x];
  const int node = static_cast<int>(threadIdx.x);
  const float spacing = 3 * put.strike / static_cast<float>(price_steps);
  const float quarter_step = put.years / static_cast<float>(4 * time_steps);
  const auto inner = static_cast<float>(node < price_steps ? node : 0);
  const float diffusion = quarter_step * put.vol * put.vol * inner * inner;
  const float drift = quarter_step * put.rate;
  float value = fmaxf(put.strike - static_cast<float>(node) * spacing, 0);

  for (int step = 0; step < time_steps; ++step) {
    float lower = drift * inner - diffusion;
    float diagonal = 1 + 2 * (diffusion + drift);
    float upper = -drift * inner - diffusion;
    float right = value;
    for (int reach = 1; reach < nodes; reach *= 2) {
      lowers[node] = lower;
      diagonals[node] = diagonal;
      uppers[node] = upper;
      rights[node] = right;
      __syncthreads();
      const int below = max(node - reach, 0);
      const int above = min(node + reach, price_steps);
      const float from_below = __fdividef(lower, diagonals[below]);
      const float from_above = __fdividef(upper, diagonals[above]);
      diagonal -= from_below * uppers[below] + from_above * lowers[above];
      right -= from_below * rights[below] + from_above * rights[above];
      lower = -from_below * lowers[below];
      upper = -from_above * uppers[above];
      __syncthreads();
    }
    value = 2 * __fdividef(right, diagonal) - value;
  }

  rights[node] = value;
  __syncthreads();
  if (node > 0) return;
  const float place = put.spot / spacing;
  const int below = static_cast<int>(place);
  prices[blockIdx.x] =
      rights[below] + (place - static_cast<float>(below)) * (rights[below + 1] - rights[below]);
}

}  // namespace

const void* PaperLayoutKernel() { return reinterpret_cast<const void*>(&SolveByBlock); }

}  // namespace theo::bench
