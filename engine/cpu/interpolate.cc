#include "engine/cpu/interpolate.h"

#include <algorithm>
#include <cmath>
#include <cstddef>

#include "engine/cpu/flush_to_zero.h"
#include "engine/numerics/readout.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/cpu/interpolate.cc"
#include "hwy/foreach_target.h"
// The per-target headers must follow foreach_target.h.
#include "engine/cpu/row-inl.h"
#include "hwy/contrib/math/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace theo::cpu::HWY_NAMESPACE {

using numerics::Slice;
using Floats = Row<float>;

// The values at four nodes round each lane's place, and the place between the middle two.
struct Stencil {
  Cells<float> values[4];
  Cells<float> between;

  // `offset` is that of the grid's middle node within a slice, in floats.
  HWY_INLINE Stencil(const Slice* slices, int count, int offset, const Floats& place) {
    const Floats::Tag tag;
    const hn::RebindToSigned<Floats::Tag> index_tag;
    const auto* start = reinterpret_cast<const float*>(slices) + offset - 1;
    for (int part = 0; part < Floats::kParts; ++part) {
      const int first = part * Floats::kLanes;
      const auto below = hn::Floor(place.parts[part]);
      hn::Store(hn::Sub(place.parts[part], below), tag, between.data() + first);
      const auto slice = hn::Min(hn::Iota(tag, static_cast<float>(first)),
                                 hn::Set(tag, static_cast<float>(count - 1)));
      const auto index = hn::ConvertTo(
          index_tag, hn::MulAdd(slice, hn::Set(tag, float{sizeof(Slice) / sizeof(float)}), below));
      for (int k = 0; k < 4; ++k)
        hn::Store(hn::GatherIndex(tag, start + k, index), tag, values[k].data() + first);
    }
  }

  // Catmull-Rom's cubic, whose slope is continuous and at a node is the solver's own central
  // difference. The curvature runs straight between the nodes' second differences. All by node.
  HWY_INLINE numerics::Sample<float> At(int lane) const {
    const float t = between[lane];
    const float before = values[1][lane] - values[0][lane];
    const float within = values[2][lane] - values[1][lane];
    const float after = values[3][lane] - values[2][lane];
    const float linear = (before + within) / 2;
    const float cubic = ((after - within) - (within - before)) / 2;
    const float square = (within - before) / 2 - cubic;
    return {.value = values[1][lane] + t * (linear + t * (square + t * cubic)),
            .slope = linear + t * (2 * square + 3 * t * cubic),
            .curvature = (within - before) + 2 * t * cubic};
  }
};

void InterpolateOn(std::span<const Slice> slices, const SliceTable& table, double grid_spot,
                   double spot, const numerics::BatchView& out) {
  const Floats::Tag tag;
  const auto log_spot = static_cast<float>(std::log(spot / grid_spot));
  const double moved = spot / grid_spot - 1;
  const auto per_ratio = static_cast<float>(grid_spot / spot);
  for (size_t first = 0; first < slices.size(); first += kTileWidth<float>) {
    const int count = static_cast<int>(std::min<size_t>(kTileWidth<float>, slices.size() - first));
    const float* per_scale = &table.per_scale[first];
    const float* per_pitch = &table.per_pitch[first];
    const Floats place = Floats::From([&](int part) {
      const auto stretched =
          hn::Mul(hn::Set(tag, log_spot), hn::LoadU(tag, per_scale + part * Floats::kLanes));
      return hn::Mul(hn::Asinh(tag, stretched), hn::LoadU(tag, per_pitch + part * Floats::kLanes));
    });
    const Stencil fine(&slices[first], count,
                       offsetof(Slice, fine) / sizeof(float) + Slice::kFineNodes / 2, place);
    const Stencil coarse(&slices[first], count,
                         offsetof(Slice, coarse) / sizeof(float) + Slice::kCoarseNodes / 2,
                         place * Floats::Of(0.5F));

    ForEachLane<float>([&](int lane) {
      numerics::Sample<float> by_coarse_node = coarse.At(lane);
      by_coarse_node.slope /= 2;
      const numerics::Sample<float> by_node = numerics::Extrapolate(fine.At(lane), by_coarse_node);
      // From derivatives by node to derivatives by spot, through log-spot = scale * sinh(pitch *
      // node).
      const float stretched = log_spot * per_scale[lane];
      const float per_cosh = 1 / std::sqrt(1 + stretched * stretched);
      const float nodes_per_log = per_scale[lane] * per_pitch[lane] * per_cosh;
      const float bend = 1 + stretched * per_scale[lane] * per_cosh * per_cosh;
      const float by_log = by_node.slope * nodes_per_log;
      const size_t i = first + lane;
      const numerics::Sample<float> sample = {
          .value = by_node.value,
          .slope = by_log * per_ratio + static_cast<float>(table.tilt[i]),
          .curvature = (by_node.curvature * nodes_per_log * nodes_per_log - by_log * bend) *
                       per_ratio * per_ratio,
          .spacing = 1 / (nodes_per_log * per_ratio)};

      const numerics::Terms terms = {table.sign[i],
                                     table.strike[i],
                                     table.vol[i],
                                     table.rate[i],
                                     table.yield[i],
                                     table.american[i] != 0,
                                     table.exercises_any_time[i] != 0};
      const numerics::Solution solution =
          numerics::Finish(terms, spot, grid_spot, table.base[i] + table.tilt[i] * moved, sample);
      out.values[i] = solution.value;
      out.deltas[i] = solution.delta;
      out.gammas[i] = solution.gamma;
      out.thetas_per_year[i] = solution.theta_per_year;
    });
  }
}

}  // namespace theo::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace theo::cpu {

HWY_EXPORT(InterpolateOn);

void Interpolate(std::span<const numerics::Slice> slices, const SliceTable& table, double grid_spot,
                 double spot, const numerics::BatchView& out) {
  const FlushToZero flush;
  HWY_DYNAMIC_DISPATCH(InterpolateOn)(slices, table, grid_spot, spot, out);
}

}  // namespace theo::cpu
#endif
