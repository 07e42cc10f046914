// SIMD interpolation in many slices at one spot.
#pragma once

#include <span>
#include <vector>

#include "engine/numerics/problem.h"

namespace theo::cpu {

// How many fine nodes from its middle a slice can be read.
inline constexpr float kSliceReach = 27;

inline constexpr int kSliceTablePadding = 16;

// What interpolation needs of each problem beside its slice, as padded columns. An
// entry of zeros stands for a problem with no slice, whose results mean nothing.
struct SliceTable {
  std::vector<float> per_scale;
  std::vector<float> per_pitch;
  std::vector<float> tilt;
  std::vector<double> base;
  // The fields of numerics::Terms. The flags are as wide as the rest, so that the loop vectorises.
  std::vector<double> sign;
  std::vector<double> strike;
  std::vector<double> vol;
  std::vector<double> rate;
  std::vector<double> yield;
  std::vector<double> american;
  std::vector<double> exercises_any_time;
};

// Writes the values and deltas of `out`, padded like the table, and `with_gamma` also its gammas
// and thetas. `spot` must be within reach of every slice, which were all solved at `grid_spot`.
void Interpolate(std::span<const numerics::Slice> slices, const SliceTable& table, double grid_spot,
                 double spot, bool with_gamma, const numerics::BatchView& out);

}  // namespace theo::cpu
