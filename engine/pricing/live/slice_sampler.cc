#include "engine/pricing/live/slice_sampler.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "engine/base/flush_to_zero.h"
#include "engine/pricing/numerics/analytic.h"
#include "engine/pricing/numerics/readout.h"
#include "engine/pricing/solve/combine.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/pricing/live/slice_sampler.cc"
#include "hwy/foreach_target.h"
// The per-target headers must follow foreach_target.h.
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace theo::live::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using numerics::Slice;

constexpr int kPadding = SliceTable::kPadding;

// Options go through in blocks, a pass at a time. Each pass is a short loop with no chain from one
// option to the next, so that the processor overlaps many options.
class Block {
 public:
  static constexpr int kSize = 128;

  Block(const SliceTable& table, double grid_spot, double spot)
      : table_(table), grid_spot_(grid_spot), spot_(spot) {}

  void Read(std::span<const Slice> slices, size_t first, bool with_gamma,
            const numerics::BatchView& out) {
    const int count = static_cast<int>(std::min<size_t>(kSize, slices.size() - first));
    const int padded = (count + kPadding - 1) / kPadding * kPadding;
    Measure(first, padded);
    Locate(slices, first, padded);
    Interpolate(first, padded);
    with_gamma ? Finish<true>(first, padded, out) : Finish<false>(first, padded, out);
  }

 private:
  using Tag = hn::CappedTag<float, kPadding>;
  using Floats = hn::Vec<Tag>;
  static constexpr int kLanes = hn::MaxLanes(Tag());

  // A value, and its first two derivatives by node.
  struct Curve {
    Floats value;
    Floats slope;
    Floats curvature;
  };

  static HWY_INLINE Floats All(float x) { return hn::Set(Tag(), x); }
  static HWY_INLINE Floats At(const float* x) { return hn::LoadU(Tag(), x); }

  // A fit of asinh(x) / x in x^2, good to float's round-off for |x| <= 0.82.
  static HWY_INLINE Floats SmallAsinh(Floats x) {
    Floats sum = All(0.00363162762F);
    for (const float term :
         {-0.0135458286F, 0.027003936F, -0.0439246482F, 0.0749243697F, -0.166663617F, 0.99999998F})
      sum = hn::MulAdd(sum, x * x, All(term));
    return sum * x;
  }

  // Catmull-Rom's cubic through four values, at `t` between the middle two. Its slope is
  // continuous, and at a node is the solver's own central difference. The curvature runs straight
  // between the nodes' second differences.
  static HWY_INLINE Curve CatmullRom(const float* quads, Floats t) {
    Floats v0;
    Floats v1;
    Floats v2;
    Floats v3;
    hn::LoadInterleaved4(Tag(), quads, v0, v1, v2, v3);
    const Floats within = v2 - v1;
    const Floats bend = within - (v1 - v0);
    const Floats cubic = All(0.5F) * ((v3 - v2) - within - bend);
    const Floats linear = within - All(0.5F) * bend;
    const Floats square = All(0.5F) * bend - cubic;
    return {.value = v1 + t * (linear + t * (square + t * cubic)),
            .slope = linear + t * (square + square + All(3) * t * cubic),
            .curvature = bend + (t + t) * cubic};
  }

  // Each grid's LogHeight at the spot, which is nearly always plain.
  void Measure(size_t first, int count) {
    const double z = spot_ / grid_spot_;
    std::fill_n(log_height_, count, static_cast<float>(std::log(z)));
    std::fill_n(rise_, count, static_cast<float>(grid_spot_ / spot_));
    std::fill_n(flattening_, count, static_cast<float>(grid_spot_ / spot_));
    for (const auto& [index, height] : table_.heights) {
      if (index < first || index >= first + count) continue;
      log_height_[index - first] = static_cast<float>(height.At(z));
      rise_[index - first] = static_cast<float>(height.Slope(z));
      flattening_[index - first] = static_cast<float>(-height.Curvature(z) / height.Slope(z));
    }
  }

  // Inverts log-height = scale * sinh(pitch * node), counting nodes from the start of the window.
  void Locate(std::span<const Slice> slices, size_t first, int count) {
    const hn::RebindToSigned<Tag> whole;
    for (int i = 0; i < count; i += kLanes) {
      const Floats stretched = At(&log_height_[i]) * At(&table_.per_scale[first + i]);
      const Floats place = SmallAsinh(stretched) * At(&table_.per_pitch[first + i]);
      hn::Store(place, Tag(), &place_[i]);
      const auto node = hn::ConvertTo(whole, hn::Floor(place) + All(Slice::kFineNodes >> 1));
      alignas(64) int32_t nodes[kLanes];
      hn::Store(node, whole, nodes);
      for (int lane = 0; lane < kLanes; ++lane)
        Fetch(slices[std::min(first + i + lane, slices.size() - 1)], i + lane, nodes[lane]);
    }
  }

  // The four values round a fine node on each grid.
  HWY_INLINE void Fetch(const Slice& slice, size_t i, int node) {
    // An entry with no slice may be placed anywhere, as by a NaN.
    node = std::clamp(node, 2, Slice::kFineNodes - 5);
    std::memcpy(&fine_quads_[4 * i], &slice.fine[node - 1], 4 * sizeof(float));
    std::memcpy(&coarse_quads_[4 * i], &slice.coarse[node / 2 - 1], 4 * sizeof(float));
  }

  // Extrapolates as numerics::Extrapolate does, and turns derivatives by node into those by spot.
  void Interpolate(size_t first, int count) {
    for (int i = 0; i < count; i += kLanes) {
      const Floats rise = At(&rise_[i]);
      const Floats place = At(&place_[i]);
      const Floats coarse_place = All(0.5F) * place;
      const Curve fine = CatmullRom(&fine_quads_[size_t{4} * i], place - hn::Floor(place));
      const Curve coarse =
          CatmullRom(&coarse_quads_[size_t{4} * i], coarse_place - hn::Floor(coarse_place));
      const Floats by_node = fine.slope + All(1.F / 3) * (fine.slope - All(0.5F) * coarse.slope);

      const Floats per_scale = At(&table_.per_scale[first + i]);
      const Floats stretched = At(&log_height_[i]) * per_scale;
      const Floats per_cosh = All(1) / hn::Sqrt(All(1) + stretched * stretched);
      const Floats nodes_per_spot = per_scale * At(&table_.per_pitch[first + i]) * per_cosh * rise;
      const Floats slope = by_node * nodes_per_spot;
      const Floats warp = At(&flattening_[i]) + stretched * per_scale * per_cosh * per_cosh * rise;
      hn::Store(fine.value + All(1.F / 3) * (fine.value - coarse.value), Tag(), &value_[i]);
      hn::Store(slope + At(&table_.tilt[first + i]), Tag(), &slope_[i]);
      hn::Store(fine.curvature * nodes_per_spot * nodes_per_spot - slope * warp, Tag(),
                &curvature_[i]);
      hn::Store(nodes_per_spot, Tag(), &density_[i]);
    }
  }

  template <bool kWithGamma>
  void Finish(size_t first, int count, const numerics::BatchView out) const {
    const SliceTable& table = table_;
    const double spot = spot_;
    const double grid_spot = grid_spot_;
    const double moved = spot / grid_spot - 1;
#pragma GCC ivdep
    for (int k = 0; k < count; ++k) {
      const size_t i = first + k;
      const numerics::Terms terms = {table.sign[i],
                                     table.strike[i],
                                     table.vol[i],
                                     table.rate[i],
                                     table.yield[i],
                                     table.american[i] != 0,
                                     table.exercises_any_time[i] != 0};
      const numerics::Sample<float> sample = {value_[k], slope_[k], curvature_[k], 1 / density_[k]};
      const numerics::Solution solution =
          numerics::Finish(terms, spot, grid_spot, table.base[i] + table.tilt[i] * moved, sample);
      out.values[i] = solution.value;
      out.deltas[i] = solution.delta;
      if constexpr (kWithGamma) {
        out.gammas[i] = solution.gamma;
        out.thetas_per_year[i] = solution.theta_per_year;
      }
    }
  }

  const SliceTable& table_;
  double grid_spot_;
  double spot_;
  alignas(64) float log_height_[kSize];
  alignas(64) float rise_[kSize];        // Its slope by z.
  alignas(64) float flattening_[kSize];  // How fast the log of that slope falls.
  alignas(64) float place_[kSize];
  alignas(64) float fine_quads_[4 * kSize];
  alignas(64) float coarse_quads_[4 * kSize];
  alignas(64) float value_[kSize];
  alignas(64) float slope_[kSize];
  alignas(64) float curvature_[kSize];
  alignas(64) float density_[kSize];
};

void InterpolateOn(std::span<const Slice> slices, const SliceTable& table, double grid_spot,
                   double spot, bool with_gamma, const numerics::BatchView& out) {
  Block block(table, grid_spot, spot);
  for (size_t first = 0; first < slices.size(); first += Block::kSize)
    block.Read(slices, first, with_gamma, out);
}

}  // namespace theo::live::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace theo::live {

HWY_EXPORT(InterpolateOn);

SliceSampler::SliceSampler(const pricing::Batcher& done, const pricing::SolvedChain& solved,
                           size_t first, size_t count, double spot)
    : request_(done.request()),
      statuses_(done.out().statuses.subspan(first, count)),
      price_errors_(done.out().price_errors.subspan(first, count)),
      events_(solved.events.data()),
      spot_(spot) {
  const size_t stride = pricing::ProblemsPerOption(request_.columns);
  problems_ = std::span(solved.problems).subspan(first * stride, count * stride);
  slices_ = std::span(solved.slices).subspan(first * stride, count * stride);

  constexpr size_t kWidth = SliceTable::kPadding;
  const size_t padded = (problems_.size() + kWidth - 1) / kWidth * kWidth;
  SliceTable& t = table_;
  for (auto* column :
       {&t.per_scale, &t.per_pitch, &t.tilt, &t.sign, &t.american, &t.exercises_any_time})
    column->resize(padded);
  for (auto* column : {&t.base, &t.strike, &t.vol, &t.rate, &t.yield}) column->resize(padded);
  sampled_.resize(5 * padded);
  for (size_t option = 0; option < count; ++option) {
    for (size_t k = 0; k < stride && statuses_[option] == OptionStatus::kOk; ++k)
      Describe(option * stride + k);
  }
}

void SliceSampler::Describe(size_t index) {
  constexpr float kReachInNodes = 27;
  constexpr float kReachOfAsinh = 0.82F;
  const numerics::Problem& problem = problems_[index];
  if (problem.scheme == numerics::Scheme::kAnalytic) {
    analytic_.push_back(static_cast<int>(index));
    if (!numerics::IsCertain(problem))
      reach_ = std::min(reach_, kUsualReach * problem.vol * std::sqrt(problem.years));
    return;
  }
  const numerics::Slice& slice = slices_[index];
  double reach = std::abs(slice.scale) * std::min(Sinh(slice.pitch * kReachInNodes), kReachOfAsinh);
  if (const numerics::LogHeight height = {slice.origin, slice.focus}; !height.plain()) {
    table_.heights.emplace_back(index, height);
    reach = std::min(-std::log1p(height.Node(-reach)), std::log1p(height.Node(reach)));
  }
  reach_ = std::min(reach_, reach);
  const numerics::Terms terms =
      numerics::TermsOf(problem, {events_ + problem.first_event, problem.event_count});
  table_.per_scale[index] = 1 / slice.scale;
  table_.per_pitch[index] = 1 / slice.pitch;
  table_.base[index] = slice.base;
  table_.tilt[index] = slice.tilt;
  table_.sign[index] = static_cast<float>(terms.sign);
  table_.strike[index] = terms.strike;
  table_.vol[index] = terms.vol;
  table_.rate[index] = terms.rate;
  table_.yield[index] = terms.yield;
  table_.american[index] = terms.american ? 1 : 0;
  table_.exercises_any_time[index] = terms.exercises_any_time ? 1 : 0;
}

void SliceSampler::Sample(double spot, const Valuations& out, size_t first) {
  const size_t padded = table_.base.size();
  const numerics::BatchView view = {.problems = problems_.data(),
                                    .events = events_,
                                    .values = sampled_.data(),
                                    .deltas = sampled_.data() + padded,
                                    .gammas = sampled_.data() + 2 * padded,
                                    .thetas_per_year = sampled_.data() + 3 * padded,
                                    .errors = sampled_.data() + 4 * padded};
  const Columns& columns = request_.columns;
  {
    const base::FlushToZero flush;
    HWY_DYNAMIC_DISPATCH(InterpolateOn)
    (slices_, table_, spot_, spot, columns.gamma || columns.theta, view);
  }
  for (const int index : analytic_) {
    numerics::Problem problem = problems_[index];
    problem.spot = spot;
    view.Store(index, problem, numerics::SolveAnalytic(problem, view.TimelineOf(problem)));
  }
  std::ranges::copy(statuses_, out.statuses.subspan(first).begin());
  std::ranges::copy(price_errors_, out.price_errors.subspan(first).begin());
  Valuations rest = out;
  rest.price_errors = {};
  pricing::Combine({.request = request_, .batch = view, .spot_factor = spot / spot_}, first,
                   statuses_.size(), rest);
}

}  // namespace theo::live
#endif
