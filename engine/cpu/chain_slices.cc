#include "engine/cpu/chain_slices.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "engine/cpu/interpolate.h"
#include "engine/numerics/analytic.h"
#include "engine/numerics/readout.h"
#include "engine/pricing/combine.h"

namespace theo::cpu {

using numerics::Problem;

ChainSlices::ChainSlices(const pricing::Request& request, pricing::SolvedChain solved,
                         std::span<const int32_t> statuses)
    : spot_(request.market.spot),
      columns_(request.columns),
      events_(request.market.events),
      statuses_(statuses.begin(), statuses.end()),
      solved_(std::move(solved)),
      table_(solved_.problems.size()) {
  const size_t count = solved_.problems.size();
  const int stride = pricing::ProblemsPerOption(columns_);
  for (size_t i = 0; i < count; ++i) {
    if (statuses_[i / stride] == static_cast<int32_t>(numerics::OptionStatus::kOk)) Describe(i);
  }
}

void ChainSlices::Describe(size_t index) {
  const Problem& problem = solved_.problems[index];
  if (problem.scheme == numerics::Scheme::kAnalytic) {
    analytic_.push_back(static_cast<int>(index));
    return;
  }
  const numerics::Slice& slice = solved_.slices[index];
  band_ =
      std::min<double>(band_, std::abs(slice.scale) * numerics::Sinh(slice.pitch * kSliceReach));
  const numerics::Terms terms = numerics::TermsOf(problem, {events_.data(), problem.event_count});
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

double ChainSlices::Drift(double spot) const { return std::abs(std::log(spot / spot_)) / band_; }

void ChainSlices::ReadOff(double spot, const pricing::Valuations& out) {
  thread_local std::vector<double> scratch;
  const size_t padded = table_.base.size();
  if (scratch.size() < 4 * padded) scratch.resize(4 * padded);
  const numerics::BatchView view = {.problems = solved_.problems.data(),
                                    .events = events_.data(),
                                    .values = scratch.data(),
                                    .deltas = scratch.data() + padded,
                                    .gammas = scratch.data() + 2 * padded,
                                    .thetas_per_year = scratch.data() + 3 * padded};
  Interpolate(solved_.slices, table_, spot_, spot, columns_.gamma || columns_.theta, view);
  for (const int index : analytic_) {
    Problem problem = solved_.problems[index];
    problem.spot = spot;
    view.Store(index, problem.output, numerics::SolveAnalytic(problem, view.TimelineOf(problem)));
  }
  std::copy(statuses_.begin(), statuses_.end(), out.statuses.begin());
  pricing::Combine(view, 0, columns_, 0, statuses_.size(), out);
}

}  // namespace theo::cpu
