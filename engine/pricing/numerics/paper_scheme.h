// The scheme of Kosyakov, Shinkaruk, Toropov and Shpolyanskiy (2012): undamped Crank-Nicolson for a
// European put on equal price steps from 0 to three strikes.
//
// Values are in units of the strike. With A the implicit matrix, a step is V <- 2 A^-1 V - V.
#pragma once

#include "engine/base/real.h"
#include "engine/pricing/numerics/matrix_row.h"
#include "engine/pricing/numerics/problem.h"
#include "engine/pricing/numerics/readout.h"

namespace theo::numerics {

inline constexpr int kPaperMinPriceSteps = 6;
inline constexpr int kPaperMaxPriceSteps = 1024;
inline constexpr int kPaperMaxTimeSteps = 65535;
inline constexpr double kPaperMaxVol = 0.8;  // Above it, V(3 strikes) = 0 no longer holds.
inline constexpr double kPaperWidthInStrikes = 3;

template <class Real>
struct PaperScheme {
  Real variance = 0;       // vol^2 * step / 4.
  Real drift = 0;          // rate * step / 4.
  Real edge_diagonal = 1;  // Makes V(0) fall by exp(-rate * step) exactly.
  Real last = 0;           // The node at three strikes, which stays 0, as do any beyond it.
  Real spacing = 0;
  Real spot_node = 0;

  THEO_INLINE static PaperScheme Of(const Problem& problem) {
    const Real step = static_cast<Real>(problem.years) * Reciprocal<Real>(problem.paper.time);
    const auto vol = static_cast<Real>(problem.vol);
    const Real interest = static_cast<Real>(problem.rate) * step;
    const Real last = problem.paper.price;
    const Real per_spacing = last * static_cast<Real>(1 / kPaperWidthInStrikes);
    return {.variance = vol * vol * step / 4,
            .drift = interest / 4,
            .edge_diagonal = 2 * Reciprocal(2 + Expm1(-interest)),
            .last = last,
            .spacing = Reciprocal(per_spacing),
            .spot_node = static_cast<Real>(problem.spot) * per_spacing *
                         Reciprocal(static_cast<Real>(problem.strike))};
  }

  THEO_INLINE Real Payoff(Real node) const { return Max(1 - node * spacing, Real{0}); }

  // A row of `weight` * A. For node 0, put `weight` * edge_diagonal in place of the diagonal.
  THEO_INLINE MatrixRow<Real> Row(Real node, Real weight = 1) const {
    const Real inner = node < last ? node : 0;
    const Real slope = weight * variance * inner;
    const Real lower = (slope - weight * drift) * inner;
    const Real upper = (slope + weight * drift) * inner;
    return {.lower = lower, .diagonal = weight * (1 + 2 * drift) + lower + upper, .upper = upper};
  }

  // The weight of a node in the linear interpolation at a place between nodes.
  THEO_INLINE static Real Weight(Real node, Real place) {
    return Max(1 - std::fabs(node - place), Real{0});
  }

  // `value_at(place)` interpolates the grid. Greeks are its differences over one node each way.
  template <class ValueAt>
  THEO_INLINE Solution ReadOut(const Problem& problem, bool with_greeks, ValueAt value_at) const {
    Solution solution = {.value = problem.strike * Max(value_at(spot_node), Real{0})};
    if (!with_greeks) return solution;
    const Real place = Clamp(spot_node, Real{1}, last - 1);
    const Real below = value_at(place - 1);
    const Real above = value_at(place + 1);
    solution.delta = (above - below) / (2 * spacing);
    solution.gamma = (above - 2 * value_at(place) + below) / (spacing * spacing * problem.strike);
    const Terms terms = {.vol = problem.vol, .rate = problem.rate};
    solution.theta_per_year = ThetaPerYear(terms, problem.spot, solution);
    return solution;
  }
};

}  // namespace theo::numerics
