// Scheme::kStandard and kFine on a team. Every lane returns the same solution.
#pragma once

#include "cuda_kernels/pricing/steppers.h"
#include "cuda_kernels/pricing/team.h"
#include "cuda_kernels/pricing/team_grid.h"
#include "engine/numerics/grid_setup.h"
#include "engine/numerics/problem.h"
#include "engine/numerics/readout.h"
#include "engine/numerics/vol_search.h"

namespace theo::cuda {

// The two-boundary stepper needs half as many registers again as the others, so it has kernels of
// its own: kTwoBoundaries must say whether the problem's exercise rule is that one.
template <class Real, bool kTwoBoundaries>
struct GridSolve {
  // `slice` is written only if the problem's output is kSlice.
  template <class Team>
  THEO_TEAM static numerics::Solution Price(Team& team, const numerics::Problem& problem,
                                            const numerics::Timeline& timeline,
                                            numerics::Slice& slice) {
    const auto setup = numerics::GridSetup<Real>::Of(problem, timeline);
    const bool sliced = problem.output == numerics::Output::kSlice;
    const auto fine_grid = March<2>(team, problem, timeline, setup);
    const auto fine = fine_grid.SampleAtSpot();
    if (sliced) fine_grid.KeepIn(slice, fine);
    const auto coarse_grid = March<1>(team, problem, timeline, setup);
    const auto coarse = coarse_grid.SampleAtSpot();
    if (sliced) {
      coarse_grid.KeepIn(slice, fine);
      team.Each(
          [&](int lane) {
            if (lane == 0) setup.Describe(slice, fine);
          },
          team.lane());
    }
    return numerics::ReadOut(problem, timeline, setup.base, fine, coarse);
  }

  template <class Team>
  THEO_TEAM static numerics::Solution Imply(Team& team, const numerics::Problem& problem,
                                            const numerics::Timeline& timeline,
                                            numerics::Slice& slice) {
    numerics::VolSearch search(problem, timeline);
    numerics::Problem trial = problem;
    while (!search.done()) {
      trial.vol = search.vol();
      search.Observe(Price(team, trial, timeline, slice).value);
    }
    return search.result();
  }

 private:
  template <int kRefinement, class Team>
  THEO_TEAM static TeamGrid<Team, Real, kRefinement> March(Team& team,
                                                           const numerics::Problem& problem,
                                                           const numerics::Timeline& timeline,
                                                           const numerics::GridSetup<Real>& setup) {
    TeamGrid<Team, Real, kRefinement> grid(team, setup);
    const numerics::TimePlan<Real> plan(problem, timeline, setup.escape, kRefinement);
    const bool before_dividends = problem.exercises_before_dividends();
    if constexpr (kTwoBoundaries) {
      grid.template March<TwoBoundaryStepper>(plan, before_dividends);
    } else if (problem.exercises_any_time()) {
      grid.template March<OneBoundaryStepper>(plan, before_dividends);
    } else {
      grid.template March<FreeStepper>(plan, before_dividends);
    }
    return grid;
  }
};

}  // namespace theo::cuda
