#include "engine/pricing/cpu/grouped_batch.h"

#include <algorithm>
#include <array>

#include "engine/pricing/cpu/solvers.h"
#include "engine/pricing/numerics/analytic.h"
#include "engine/pricing/numerics/vol_search.h"

namespace theo::cpu {
namespace {

using numerics::Output;
using numerics::Problem;
using numerics::Scheme;
using numerics::Solution;

// 16 bits each, from the top. A group shares the first two, and a tile takes as long as the most
// time steps in it.
uint64_t SortKey(const Problem& problem, int index) {
  const auto steps = problem.scheme == Scheme::kPaper ? problem.paper : numerics::PaperSteps{};
  return static_cast<uint64_t>(problem.scheme) << 48 | uint64_t{steps.price} << 32 |
         uint64_t{steps.time} << 16 | index;
}

int IndexOf(uint64_t key) { return static_cast<uint16_t>(key); }
uint64_t KindOf(uint64_t key) { return key >> 32; }

}  // namespace

void GroupedBatch::Reset(const pricing::Batch& batch) {
  static_assert(pricing::Batch::kMaxProblems <= 1 << 16);
  batch_ = batch.view();
  order_.clear();
  for (int i = 0; i < batch.size(); ++i) {
    const Problem& problem = batch_.problems[i];
    if (problem.scheme != Scheme::kSkip) order_.push_back(SortKey(problem, i));
  }
  if (!std::is_sorted(order_.begin(), order_.end())) std::sort(order_.begin(), order_.end());

  groups_.clear();
  for (std::span<const uint64_t> rest = order_; !rest.empty();) {
    const bool on_grids = batch_.problems[IndexOf(rest[0])].scheme >= Scheme::kStandard;
    size_t size = std::min<size_t>(rest.size(), on_grids ? 1 : kTileWidth);
    while (KindOf(rest[size - 1]) != KindOf(rest[0])) --size;
    groups_.push_back(rest.first(size));
    rest = rest.subspan(size);
  }
}

void GroupedBatch::SolveGroup(size_t group) const {
  const std::span<const uint64_t> keys = groups_[group];
  // Another core wrote these, and each is a cache line.
  for (const uint64_t key : groups_[std::min(group + 1, groups_.size() - 1)])
    __builtin_prefetch(&batch_.problems[IndexOf(key)]);
  if (batch_.problems[IndexOf(keys[0])].scheme == Scheme::kPaper) return SolveTile(keys);
  for (const uint64_t key : keys)
    batch_.Store(IndexOf(key), batch_.problems[IndexOf(key)], Solve(IndexOf(key)));
}

void GroupedBatch::SolveAll() const {
  for (size_t group = 0; group < groups_.size(); ++group) SolveGroup(group);
}

void GroupedBatch::SolveTile(std::span<const uint64_t> keys) const {
  std::array<const Problem*, kTileWidth> problems;
  std::array<Solution, kTileWidth> solutions;
  for (size_t i = 0; i < keys.size(); ++i) problems[i] = &batch_.problems[IndexOf(keys[i])];
  SolvePaperTile({problems.data(), keys.size()}, solutions);
  for (size_t i = 0; i < keys.size(); ++i)
    batch_.Store(IndexOf(keys[i]), *problems[i], solutions[i]);
}

Solution GroupedBatch::Solve(int index) const {
  const Problem& problem = batch_.problems[index];
  const numerics::Timeline timeline = batch_.TimelineOf(problem);
  if (problem.scheme == Scheme::kAnalytic) return numerics::SolveAnalytic(problem, timeline);
  if (problem.output != Output::kImpliedVol) {
    return SolveOnGrids(problem, timeline,
                        problem.output == Output::kSlice ? &batch_.slices[index] : nullptr);
  }
  numerics::VolSearch search(problem, timeline);
  for (Problem trial = problem; !search.done();) {
    trial.vol = search.vol();
    search.Observe(SolveOnGrids(trial, timeline, nullptr));
  }
  return search.result();
}

}  // namespace theo::cpu
