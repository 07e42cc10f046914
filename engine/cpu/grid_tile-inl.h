// Scheme::kStandard and kFine on a tile. Highway includes this once per target.
#if defined(THEO_ENGINE_CPU_GRID_TILE_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef THEO_ENGINE_CPU_GRID_TILE_INL_H_
#undef THEO_ENGINE_CPU_GRID_TILE_INL_H_
#else
#define THEO_ENGINE_CPU_GRID_TILE_INL_H_
#endif

#include <algorithm>
#include <optional>
#include <span>

#include "engine/cpu/row-inl.h"
#include "engine/cpu/sweep-inl.h"
#include "engine/cpu/tiles.h"
#include "engine/numerics/grid_setup.h"
#include "engine/numerics/readout.h"

HWY_BEFORE_NAMESPACE();
namespace theo::cpu::HWY_NAMESPACE {

// The lanes start each leg together, so that one factorisation serves them all. A lane whose leg
// is shorter, or whose plan has ended, takes steps that change nothing.
template <class Real>
class GridTile {
 public:
  void Solve(std::span<const TileEntry> entries, const numerics::BatchView& batch) {
    entries_ = entries;
    exercise_ = entries[0].problem->exercise;
    for (int lane = 0; lane < kWidth; ++lane) {
      const numerics::Problem& problem = *entries[std::min(lane, count() - 1)].problem;
      setups_[lane] = lane < count() ? Setup::Of(problem, batch.TimelineOf(problem)) : setups_[0];
    }
    PlaceFineNodes();
    const Samples fine = March(2, batch);
    KeepSlices(true, fine);
    for (int i = 1; i < kMaxNodes / 2; ++i) nodes_[i] = nodes_[2 * i];
    const Samples coarse = March(1, batch);
    KeepSlices(false, fine);
    for (int lane = 0; lane < count(); ++lane) {
      const auto& [problem, solution, slice] = entries[lane];
      *solution = numerics::ReadOut(*problem, batch.TimelineOf(*problem), setups_[lane].base,
                                    fine[lane], coarse[lane]);
      if (slice != nullptr) setups_[lane].Describe(*slice, fine[lane]);
    }
  }

 private:
  static constexpr int kWidth = kTileWidth<Real>;
  static constexpr int kMaxNodes = numerics::kFineGridNodes<Real>;
  using Reals = Row<Real>;
  using Setup = numerics::GridSetup<Real>;
  using Line = numerics::ExerciseLine<Real>;
  using Samples = std::array<numerics::Sample<Real>, kWidth>;
  using Legs = std::array<numerics::Leg<Real>, kWidth>;

  // The lanes' exercise lines, as rows.
  struct LineRows {
    Cells<Real> slope;
    Cells<Real> level;
    Cells<Real> floor;

    void Set(int lane, const Line& line) {
      slope[lane] = line.slope;
      level[lane] = line.level;
      floor[lane] = line.floor;
    }
  };

  int count() const { return static_cast<int>(entries_.size()); }

  void PlaceFineNodes() {
    Cells<Real> scale;
    Cells<Real> pitch;
    for (int lane = 0; lane < kWidth; ++lane) {
      scale[lane] = setups_[lane].grid.scale;
      pitch[lane] = setups_[lane].grid.pitch;
    }
    for (int i = 0; i < kMaxNodes; ++i) {
      ForEachLane<Real>([&](int lane) {
        nodes_[i][lane] =
            numerics::SpotGrid<Real>{scale[lane], pitch[lane]}.Node(i - kMaxNodes / 2);
      });
    }
  }

  Samples March(int refinement, const numerics::BatchView& batch) {
    size_ = kMaxNodes * refinement / 2;
    std::array<std::optional<numerics::TimePlan<Real>>, kWidth> plans;
    Cells<Real> worthless;
    Cells<Real> chosen;
    for (int lane = 0; lane < kWidth; ++lane) {
      lines_[lane] = setups_[lane].line_at_expiry;
      worthless[lane] = setups_[lane].worthless();
      chosen[lane] = 1;
      if (lane >= count()) continue;
      const numerics::Problem& problem = *entries_[lane].problem;
      plans[lane].emplace(problem, batch.TimelineOf(problem), setups_[lane].escape, refinement);
    }
    std::fill_n(values_, size_, worthless);
    ExerciseAtInstant(chosen);

    for (;;) {
      Legs legs{};
      int solves = 0;
      chosen = {};
      for (int lane = 0; lane < count(); ++lane) {
        if (plans[lane]->done()) continue;
        legs[lane] = plans[lane]->Next();
        solves = std::max(solves, legs[lane].solves);
        if (!legs[lane].pays()) continue;
        lines_[lane].TakeBackDividend(legs[lane]);
        if (entries_[lane].problem->exercises_before_dividends()) chosen[lane] = 1;
      }
      if (solves == 0) return ReadSamples();
      if (std::count(chosen.begin(), chosen.end(), 1) > 0) ExerciseAtInstant(chosen);
      Factor(legs);
      for (int solve = 0; solve < solves; ++solve) Step(legs, solve);
    }
  }

  // In the lanes where `chosen` is not 0.
  void ExerciseAtInstant(const Cells<Real> chosen) {
    LineRows rows;
    for (int lane = 0; lane < kWidth; ++lane) rows.Set(lane, lines_[lane]);
    const auto pays = [&](int i, int lane) {
      return Line{rows.slope[lane], rows.level[lane], rows.floor[lane]}.At(nodes_[i][lane]);
    };
    Cells<Real>* gains = scratch_;
    for (int i = 0; i < size_; ++i) {
      ForEachLane<Real>([&](int lane) { gains[i][lane] = pays(i, lane) - values_[i][lane]; });
    }
    for (int i = 0; i < size_; ++i) {
      const int reach = i > 0 && i + 1 < size_ ? 1 : 0;
      ForEachLane<Real>([&](int lane) {
        const Real held = values_[i][lane];
        const Real kink =
            numerics::KinkAverage(gains[i - reach][lane], gains[i][lane], gains[i + reach][lane]);
        const Real best = numerics::Max(held, pays(i, lane)) + kink;
        values_[i][lane] = chosen[lane] != 0 ? best : held;
      });
    }
  }

  void Factor(const Legs& legs) {
    Cells<Real> variance;
    Cells<Real> floor;
    for (int lane = 0; lane < kWidth; ++lane) {
      variance[lane] = legs[lane].variance;
      floor[lane] = lines_[lane].floor;
    }
    for (const int edge : {0, size_ - 1}) upward_.lower(edge) = upward_.upper(edge) = {};
    for (int i = 1; i + 1 < size_; ++i) {
      ForEachLane<Real>([&](int lane) {
        const numerics::Coupling<Real> coupling = numerics::Diffusion(
            nodes_[i - 1][lane], nodes_[i][lane], nodes_[i + 1][lane], floor[lane], variance[lane]);
        upward_.lower(i)[lane] = coupling.lower;
        upward_.upper(i)[lane] = coupling.upper;
      });
    }
    if (exercise_ == numerics::Exercise::kTwoBoundaries) {
      for (int i = 0; i < size_; ++i) {
        downward_.lower(i) = upward_.lower(i);
        downward_.upper(i) = upward_.upper(i);
      }
      downward_.Factor(size_);
    }
    upward_.Factor(size_);
  }

  // A Crank-Nicolson step changes the values by twice an implicit half step.
  void Step(const Legs& legs, int solve) {
    Cells<Real> gain_cells{};
    Cells<Real> share_cells{};
    LineRows rows{};
    for (int lane = 0; lane < count(); ++lane) {
      if (solve >= legs[lane].solves) continue;
      const bool whole = legs[lane].IsWhole(solve);
      lines_[lane].StepBack(legs[lane], whole);
      gain_cells[lane] = whole ? 2 : 1;
      share_cells[lane] = whole ? Real{0.5} : Real{1};
      rows.Set(lane, lines_[lane].Times(share_cells[lane]));
    }
    const Reals gain = Reals::Of(gain_cells);
    const Reals share = Reals::Of(share_cells);
    const Reals slope = Reals::Of(rows.slope);
    const Reals level = Reals::Of(rows.level);
    const Reals floor = Reals::Of(rows.floor);
    const auto held_up = [&](int i, const Reals& x) {
      const Reals pays = MulAdd(slope, Larger(Reals::Of(nodes_[i]), floor), level);
      return Larger(x, NegMulAdd(share, Reals::Of(values_[i]), pays));
    };
    const auto add = [&](int i, const Reals& x) {
      MulAdd(gain, x, Reals::Of(values_[i])).StoreTo(values_[i]);
      return x;
    };

    if (exercise_ < numerics::Exercise::kOneBoundary) {
      upward_.Solve(values_, add);
    } else if (exercise_ == numerics::Exercise::kOneBoundary) {
      upward_.Solve(values_, [&](int i, const Reals& x) { return add(i, held_up(i, x)); });
    } else {  // The larger of two opposite sweeps, as in the GPU's TwoBoundaryStepper.
      downward_.Solve(values_, [&](int i, const Reals& x) {
        const Reals held = held_up(i, x);
        held.StoreTo(scratch_[i]);
        return held;
      });
      upward_.Solve(values_, [&](int i, const Reals& x) {
        const Reals held = held_up(i, x);
        add(i, Larger(held, Reals::Of(scratch_[i])));
        return held;
      });
    }
  }

  Samples ReadSamples() const {
    Samples samples{};
    const int spot = size_ / 2;

    for (int lane = 0; lane < count(); ++lane) {
      samples[lane] = numerics::SampleAtSpot(nodes_[spot - 1][lane], nodes_[spot + 1][lane],
                                             values_[spot - 1][lane], values_[spot][lane],
                                             values_[spot + 1][lane]);
    }
    return samples;
  }

  void KeepSlices(bool fine_grid, const Samples& tangents) const {
    constexpr int kReach = numerics::Slice::kFineNodes / 2;
    for (int lane = 0; lane < count(); ++lane) {
      numerics::Slice* slice = entries_[lane].slice;
      for (int offset = -kReach; slice != nullptr && offset < kReach; ++offset) {
        const int i = size_ / 2 + offset;
        slice->Keep(fine_grid, offset, tangents[lane].Residual(nodes_[i][lane], values_[i][lane]));
      }
    }
  }

  Cells<Real> nodes_[kMaxNodes];
  Cells<Real> values_[kMaxNodes];
  Sweep<Real, kMaxNodes, false> upward_;
  Sweep<Real, kMaxNodes, true> downward_;
  Cells<Real> scratch_[kMaxNodes];
  std::array<Setup, kWidth> setups_;
  std::array<Line, kWidth> lines_;
  std::span<const TileEntry> entries_;
  numerics::Exercise exercise_ = numerics::Exercise::kNever;
  int size_ = 0;
};

}  // namespace theo::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
