#include "engine/gas/cpu_sweep.h"

#include <oneapi/tbb/blocked_range.h>
#include <oneapi/tbb/parallel_reduce.h>
#include <oneapi/tbb/task_arena.h>

#include "engine/gas/cells.h"
#include "engine/gas/cpu_team.h"
#include "engine/gas/cpu_tile.h"

namespace theo::gas {
namespace {

// The size that cuts a range into the fewest equal pieces of at most `most`.
int EvenSize(Range range, int most) {
  const int pieces = (range.count() + most - 1) / most;
  return (range.count() + pieces - 1) / pieces;
}

// A tile is a task, and takes under a millisecond.
template <class Real>
Tiling TilingOf(const Sweep<Real>& sweep) {
  using Shape = CpuTileShape<Real>;
  constexpr int kRims = 2 * kReach;
  constexpr int kDepth = 32;
  const int width =
      EvenSize(sweep.extent[0], (sweep.rank == 1 ? Shape::kLanes : Shape::kWidth) - kRims);
  const int height =
      sweep.rank == 1 ? 1 : EvenSize(sweep.extent[1], Shape::kLanes / (width + kRims) - kRims);
  Tiling tiling{sweep.extent, {width, height, kDepth}};
  const int threads = tbb::this_task_arena::max_concurrency();
  tiling.Shorten(threads > 1 ? 3 * threads : 1, kDepth / 8);
  return tiling;
}

}  // namespace

template <class Real>
absl::StatusOr<Verdict> SweepOnCpu(const Sweep<Real>& sweep, const std::stop_token& stop) {
  const Tiling tiling = TilingOf(sweep);
  if (tiling.Count() == 1) return StepCpuTile(sweep, sweep.extent);
  const Verdict verdict = tbb::parallel_reduce(
      tbb::blocked_range<int64_t>(0, tiling.Count()), Verdict{},
      [&](const auto& tiles, const Verdict& so_far) {
        if (stop.stop_requested()) return so_far;
        return Join(so_far, StepCpuTile(sweep, tiling.Tile(tiles.begin())));
      },
      [](const Verdict& a, const Verdict& b) { return Join(a, b); }, tbb::simple_partitioner());
  if (stop.stop_requested()) return Stopped();
  return verdict;
}

template absl::StatusOr<Verdict> SweepOnCpu(const Sweep<float>&, const std::stop_token&);
template absl::StatusOr<Verdict> SweepOnCpu(const Sweep<double>&, const std::stop_token&);

}  // namespace theo::gas
