// One grid of Scheme::kStandard or kFine, held in a team's registers and marched from expiry to
// now.
#pragma once

#include "cuda_kernels/pricing/team.h"
#include "engine/numerics/exercise.h"
#include "engine/numerics/grid_setup.h"
#include "engine/numerics/matrix_row.h"
#include "engine/numerics/readout.h"
#include "engine/numerics/spot_grid.h"
#include "engine/numerics/time_plan.h"

namespace theo::cuda {

// kRefinement is 2 for the fine grid and 1 for the coarse one.
template <class Team, class Real, int kRefinement>
class TeamGrid {
 public:
  static constexpr int kNodes = numerics::kFineGridNodes<Real> * kRefinement / 2;
  static constexpr int kCount = kNodes / Team::kLanes;

  // Starts from the payoff.
  THEO_TEAM TeamGrid(Team& team, const numerics::GridSetup<Real>& setup)
      : team_(team), line_(setup.line_at_expiry) {
    const numerics::SpotGrid<Real> grid = setup.grid;
    const Real worthless = setup.worthless();
    team_.Each(
        [grid, worthless](Column& nodes, Column& values, int lane) {
          THEO_UNROLL for (int j = 0; j < kCount; ++j) {
            nodes[j] = grid.Node(Offset(lane, j) * (2 / kRefinement));
            values[j] = worthless;
          }
        },
        nodes_, values_, team_.lane());
    ExerciseAtInstant();
  }

  template <template <class, class, int> class Stepper>
  THEO_TEAM void March(numerics::TimePlan<Real> plan, bool exercises_before_dividends) {
    while (!plan.done()) {
      const numerics::Leg<Real> leg = plan.Next();
      if (leg.pays()) {
        line_.TakeBackDividend(leg);
        if (exercises_before_dividends) ExerciseAtInstant();
      }
      const Stepper<Team, Real, kCount> stepper(team_, Couplings(leg.variance));
      for (int solve = 0; solve < leg.solves; ++solve) {
        const bool whole = leg.IsWhole(solve);
        line_.StepBack(leg, whole);
        // A Crank-Nicolson step changes the values by twice an implicit half step.
        Add(whole ? 2 : 1, stepper.Increment(team_, Rises(), Gains(whole ? Real{0.5} : Real{1})));
      }
    }
  }

  THEO_TEAM numerics::Sample<Real> SampleAtSpot() const {
    const auto at = [this](const Lanes<Team, Column>& column, int offset) {
      const int node = kNodes / 2 + offset;
      return team_.Broadcast(NodeAt(team_, column, node % kCount), node / kCount);
    };
    return numerics::SampleAtSpot(at(nodes_, -1), at(nodes_, 1), at(values_, -1), at(values_, 0),
                                  at(values_, 1));
  }

  THEO_TEAM void KeepIn(numerics::Slice& slice, const numerics::Sample<Real>& tangent) const {
    team_.Each(
        [&](const Column& nodes, const Column& values, int lane) {
          THEO_UNROLL for (int j = 0; j < kCount; ++j) {
            slice.Keep(kRefinement == 2, Offset(lane, j), tangent.Residual(nodes[j], values[j]));
          }
        },
        nodes_, values_, team_.lane());
  }

 private:
  using Column = Nodes<Real, kCount>;
  using Padded = Nodes<Real, kCount + 2>;

  THEO_TEAM static int Offset(int lane, int j) { return lane * kCount + j - kNodes / 2; }

  THEO_TEAM static bool IsEdge(int lane, int j) {
    return (j == 0 && lane == 0) || (j == kCount - 1 && lane == Team::kLanes - 1);
  }

  // Each lane's column between its neighbours' nearest entries.
  THEO_TEAM Lanes<Team, Padded> WithNeighbours(const Lanes<Team, Column>& column) const {
    return team_.Each(
        [](const Column& own, Real below, Real above) {
          Padded padded;
          padded[0] = below;
          THEO_UNROLL for (int j = 0; j < kCount; ++j) padded[j + 1] = own[j];
          padded[kCount + 1] = above;
          return padded;
        },
        column, team_.FromBelow(NodeAt(team_, column, kCount - 1), 1),
        team_.FromAbove(NodeAt(team_, column, 0), 1));
  }

  THEO_TEAM auto Couplings(Real variance) const {
    const Real floor = line_.floor;
    return team_.Each(
        [variance, floor](const Padded& node, int lane) {
          std::array<numerics::Coupling<Real>, kCount> own;
          THEO_UNROLL for (int j = 0; j < kCount; ++j) {
            own[j] = IsEdge(lane, j)
                         ? numerics::Coupling<Real>{}
                         : numerics::Diffusion(node[j], node[j + 1], node[j + 2], floor, variance);
          }
          return own;
        },
        WithNeighbours(nodes_), team_.lane());
  }

  THEO_TEAM auto Rises() const {
    return team_.Each(
        [](const Padded& value) {
          Nodes<Real, kCount + 1> rise;
          THEO_UNROLL for (int j = 0; j <= kCount; ++j) rise[j] = value[j + 1] - value[j];
          return rise;
        },
        WithNeighbours(values_));
  }

  // `scale` times what exercise pays over holding.
  THEO_TEAM Lanes<Team, Column> Gains(Real scale) const {
    const numerics::ExerciseLine<Real> line = line_.Times(scale);
    return team_.Each(
        [line, scale](const Column& nodes, const Column& values) {
          Column gain;
          THEO_UNROLL for (int j = 0; j < kCount; ++j) gain[j] =
              line.At(nodes[j]) - scale * values[j];
          return gain;
        },
        nodes_, values_);
  }

  THEO_TEAM void Add(Real scale, const Lanes<Team, Column>& changes) {
    team_.Each(
        [scale](Column& values, const Column& change) {
          THEO_UNROLL for (int j = 0; j < kCount; ++j) values[j] += scale * change[j];
        },
        values_, changes);
  }

  THEO_TEAM void ExerciseAtInstant() {
    const numerics::ExerciseLine<Real> line = line_;
    team_.Each(
        [line](Column& values, const Column& nodes, const Padded& gain, int lane) {
          THEO_UNROLL for (int j = 0; j < kCount; ++j) {
            const bool edge = IsEdge(lane, j);
            values[j] = numerics::Max(values[j], line.At(nodes[j])) +
                        (edge ? 0 : numerics::KinkAverage(gain[j], gain[j + 1], gain[j + 2]));
          }
        },
        values_, nodes_, WithNeighbours(Gains(1)), team_.lane());
  }

  Team& team_;
  numerics::ExerciseLine<Real> line_;
  Lanes<Team, Column> nodes_;
  Lanes<Team, Column> values_;
};

}  // namespace theo::cuda
