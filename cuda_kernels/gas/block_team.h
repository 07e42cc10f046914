// The Team of engine/gas/tile.h as a block of GPU threads, one for each lane.
//
// It is written against a `Thread`, so that tests can run it without a GPU:
//
//   index(), Sync()          The thread's place in its block, and the block's barrier.
//   shared()                 The block's shared memory.
//   Raise(rate, value)       Every thread calls it once. Takes the maximum atomically.
//   Lower(fault, value)      Takes the minimum atomically.
#pragma once

#include <array>
#include <cstdint>

#include "cuda_kernels/gas/launch.h"
#include "engine/gas/clock.h"
#include "engine/gas/sweep.h"
#include "engine/gas/tile.h"

namespace theo::cuda {

template <class Real, int kRank, class Shape, class Thread>
class BlockTeam {
 public:
  static constexpr int kLanes = Shape::kWidth * Shape::kHeight;
  // Lanes on the rim read a row past the ends of an array.
  static constexpr int kMargin = kRank > 1 ? Shape::kWidth : 1;
  static constexpr int kPitch = kLanes + kMargin;

  // A lane's own values lie in registers, and a copy of the shared ones in shared memory.
  template <int kParts, int kAges, int kSharedAges>
  class Window {
    static_assert(kSharedAges <= 2);
    using Values = std::array<Real, kParts>;

   public:
    THEO_INLINE explicit Window(BlockTeam& team) : shared_(team.free_) {
      team.free_ += kSharedAges * kLayer;
    }

    THEO_INLINE void Turn() {
      THEO_UNROLL_CELL
      for (int age = kAges - 1; age > 0; --age) own_[age] = own_[age - 1];
      own_[0] = {};
      if constexpr (kSharedAges == 2) newest_ = kLayer - newest_;
    }

    THEO_INLINE void Set(int lane, const Values& values) {
      own_[0] = values;
      if constexpr (kSharedAges > 0) {
        THEO_UNROLL_CELL
        for (int part = 0; part < kParts; ++part) Layer(0)[part * kPitch + lane] = values[part];
      }
    }

    THEO_INLINE Values Own(int /*lane*/, int age) const { return own_[age]; }

    THEO_INLINE Values Near(int lane, int age) const {
      Values values;
      THEO_UNROLL_CELL
      for (int part = 0; part < kParts; ++part) values[part] = Layer(age)[part * kPitch + lane];
      return values;
    }

   private:
    static constexpr int kLayer = kParts * kPitch;

    THEO_INLINE Real* Layer(int age) const {
      return shared_ + (age == 0 ? newest_ : kLayer - newest_);
    }

    std::array<Values, kAges> own_{};
    Real* shared_;
    int newest_ = 0;
  };

  THEO_INLINE BlockTeam(Thread& thread, const gas::Sweep<Real>& sweep, const gas::Extent& tile,
                        gas::Verdict* verdict)
      : thread_(thread),
        sweep_(sweep),
        verdict_(verdict),
        free_(static_cast<Real*>(thread.shared()) + kMargin),
        last_layer_(tile[2].end - 1 + kLayerRim) {
    // Lanes past a small tile's rim repeat its last cells.
    const int x = tile[0].first - gas::kReach + thread.index() % Shape::kWidth;
    const int y = tile[1].first - kRowRim + thread.index() / Shape::kWidth;
    column_ = sweep.axes[0].Locate(gas::Min(x, tile[0].end - 1 + gas::kReach)) +
              sweep.axes[1].Locate(gas::Min(y, tile[1].end - 1 + kRowRim));
    depth_inside_ = gas::Min(y - tile[1].first, tile[1].end - 1 - y) + gas::kReach;
    owns_ = depth_inside_ >= gas::kReach && x >= tile[0].first && x < tile[0].end;
    Fetch(tile[2].first - kLayerRim);
  }

  THEO_INLINE static constexpr int width() { return Shape::kWidth; }
  THEO_INLINE void Sync() const { thread_.Sync(); }

  // Only whole rows are left out, as a warp gains nothing by leaving out some of its lanes.
  template <class Work>
  THEO_INLINE void Each(int rim, Work work) const {
    if (rim == 0 || depth_inside_ >= rim) work(thread_.index());
  }

  // The next layer is on its way while this one is worked on.
  template <class Cells>
  THEO_INLINE void Load(int layer, Cells& cells) {
    cells.Set(thread_.index(), fetched_);
    if (kRank == 3 && layer < last_layer_) Fetch(layer + 1);
  }

  template <class Cells, class Paces>
  THEO_INLINE void Store(int layer, const Cells& cells, const Paces& paces) {
    if (!owns_) return;
    const int64_t cell = column_.cell + layer * sweep_.axes[2].stride;
    sweep_.target.Store(cell, cells.Own(thread_.index(), 0));
    const Real pace = paces.Own(thread_.index(), 0)[0];
    rate_ = gas::Max(rate_, pace);
    if (pace < 0) thread_.Lower(&verdict_->fault, gas::FaultOf(pace, cell));
  }

  THEO_INLINE void Finish() const { thread_.Raise(&verdict_->rate, rate_); }

 private:
  static constexpr int kRowRim = kRank > 1 ? gas::kReach : 0;
  static constexpr int kLayerRim = kRank > 2 ? gas::kReach : 0;

  THEO_INLINE void Fetch(int layer) {
    fetched_ = sweep_.Load(kRank == 3 ? column_ + sweep_.axes[2].Locate(layer) : column_);
  }

  Thread& thread_;
  const gas::Sweep<Real>& sweep_;
  gas::Verdict* verdict_;
  Real* free_;
  int last_layer_;
  gas::Source column_;  // Of the lane's cell in layer 0.
  int depth_inside_;    // How many rows lie between the lane's and the outside of the rim.
  bool owns_;           // Whether its cells are the tile's own.
  gas::Cell<Real> fetched_;
  Real rate_ = 0;
};

// The step kernel of one kind.
template <class Real, int kRank, bool kViscous, class Thread>
struct BlockStep {
  using Shape = BlockShape<Real, kRank, kViscous>;
  using Team = BlockTeam<Real, kRank, Shape, Thread>;
  using Step = gas::TileStep<Real, kRank, kViscous, Team>;

  static constexpr int kThreads = Team::kLanes;
  static constexpr int kSharedBytes =
      (Step::kSharedReals * Team::kPitch + Team::kMargin) * sizeof(Real);

  THEO_INLINE static void Run(const Launch<Real>& launch, int block, Thread& thread) {
    Real time_step = launch.sweep.time_step;
    if (launch.from != nullptr) {
      const gas::Position from = *launch.from;
      if (from.clock.step == kNotReached || !from.verdict.sound()) return;
      const gas::Clock next = gas::Tick(from.clock, from.verdict.rate, launch.goal);
      if (gas::Reached(from.clock, launch.goal) || next.time == from.clock.time) return;
      if (block == 0 && thread.index() == 0) launch.to->clock = next;
      time_step = static_cast<Real>(next.time_step);
    }
    const gas::Extent tile = launch.tiling.Tile(launch.first_tile + block);
    Team team(thread, launch.sweep, tile, &launch.to->verdict);
    Step(team, launch.sweep.constants, time_step).Run(tile[2]);
    team.Finish();
  }
};

}  // namespace theo::cuda
