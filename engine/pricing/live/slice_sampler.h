// A solve's values at nearby spots, from the nodes of its grids. Knots with fixed vols come from
// here.
#pragma once

#include <cstddef>
#include <span>
#include <utility>
#include <vector>

#include "engine/pricing/numerics/log_height.h"
#include "engine/pricing/numerics/problem.h"
#include "engine/pricing/solve/batcher.h"

namespace theo::live {

// What interpolation needs of each problem beside its slice, as padded columns. An entry of zeros
// stands for a problem with no slice, whose results mean nothing.
struct SliceTable {
  static constexpr int kPadding = 16;  // The widest vector of floats.

  std::vector<float> per_scale;
  std::vector<float> per_pitch;
  std::vector<std::pair<size_t, numerics::LogHeight>> heights;  // Those not plain, by problem.
  std::vector<float> tilt;
  std::vector<double> base;
  // The fields of numerics::Terms. The flags are reals like the rest, so that the loop vectorises.
  std::vector<float> sign;
  std::vector<double> strike;
  std::vector<double> vol;
  std::vector<double> rate;
  std::vector<double> yield;
  std::vector<float> american;
  std::vector<float> exercises_any_time;
};

class SliceSampler {
 public:
  // How far one slice serves on the standard grid, in deviations. The closed form is given as much.
  static constexpr double kUsualReach = 0.44;

  // Of `count` options from `first` on, all solved at `spot`. Both arguments must outlive it.
  SliceSampler(const pricing::Batcher& done, const pricing::SolvedChain& solved, size_t first,
               size_t count, double spot);

  // How far from that spot it can be sampled, in log-spot. Endless if no option has a deviation.
  double reach() const { return reach_; }

  // Writes `count` entries of `out` from `first` on. It has the request's columns.
  void Sample(double spot, const Valuations& out, size_t first);

 private:
  void Describe(size_t index);

  const pricing::Request& request_;
  std::span<const OptionStatus> statuses_;
  std::span<const double> price_errors_;  // The solve's, which answer for its whole slice.
  std::span<const numerics::Problem> problems_;
  std::span<const numerics::Slice> slices_;
  const numerics::Event* events_;
  double spot_;
  double reach_ = kInfinity;
  SliceTable table_;
  std::vector<int> analytic_;  // Problems with no slice, which are cheap to price afresh.
  std::vector<double> sampled_;
};

}  // namespace theo::live
