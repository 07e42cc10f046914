#include "tests/bench/scalar_thomas.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace theo::bench {

#ifdef __x86_64__
__attribute__((target_clones("fma", "default")))
#endif
double ScalarThomasPut(const reference::Option& put) {
  constexpr int kNodes = 150;  // The node after them stays 0.
  constexpr int kSteps = 15;
  const double spacing = 3 * put.strike / kNodes;
  const double step = put.years / kSteps;
  std::array<double, kNodes + 1> value{};
  std::array<double, kNodes> scale;
  std::array<double, kNodes> lower;
  std::array<double, kNodes> upper;
  std::array<double, kNodes> partial;

  double last_upper = 0;
  for (int i = 0; i < kNodes; ++i) {
    const double diffusion = step / 4 * put.vol * put.vol * i * i;
    const double drift = step / 4 * put.rate * i;
    const double diagonal =
        i > 0 ? 1 + 2 * diffusion + step / 2 * put.rate : 2 / (1 + std::exp(-put.rate * step));
    scale[i] = 1 / (diagonal - (diffusion - drift) * last_upper);
    lower[i] = (diffusion - drift) * scale[i];
    last_upper = upper[i] = (diffusion + drift) * scale[i];
    value[i] = std::max(put.strike - i * spacing, 0.0);
  }
  // Each sweep's chain of dependencies is one multiply-add a node.
  for (int n = 0; n < kSteps; ++n) {
    double x = 0;
    for (int i = 0; i < kNodes; ++i) partial[i] = x = std::fma(lower[i], x, scale[i] * value[i]);
    x = 0;
    for (int i = kNodes - 1; i >= 0; --i) {
      x = std::fma(upper[i], x, partial[i]);
      value[i] = 2 * x - value[i];
    }
  }
  const double place = put.spot / spacing;
  const int below = static_cast<int>(place);
  return value[below] + (place - below) * (value[below + 1] - value[below]);
}

}  // namespace theo::bench
