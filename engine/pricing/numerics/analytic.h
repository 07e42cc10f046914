// Scheme::kAnalytic: the prices and implied vols that need no grid.
#pragma once

#include "engine/base/real.h"
#include "engine/pricing/numerics/black.h"
#include "engine/pricing/numerics/carry.h"
#include "engine/pricing/numerics/domain.h"
#include "engine/pricing/numerics/problem.h"
#include "engine/pricing/numerics/readout.h"

namespace theo::numerics {

// The price at zero vol: the best of the times at which the holder may exercise, along the forward.
THEO_OUTLINE Solution PriceAtZeroVol(const Problem& problem, const Timeline& timeline) {
  Solution best{};
  const auto consider = [&](const Carry& carry) {
    const double alive = Max(1 - carry.escrow, 0.0);
    const double value =
        problem.sign() * (problem.spot * carry.growth * alive - problem.strike * carry.discount);
    if (value <= best.value) return;
    best = {.value = value, .delta = alive > 0 ? problem.sign() * carry.growth : 0};
  };

  Carry carry;
  if (problem.american) consider(carry);
  const double value_now = best.value;
  ForEachPeriod(problem, timeline, [&](double years, double rate, double yield, const Event& end) {
    // The exercise value is level where the yield on the stock equals the interest on the strike.
    const auto interest = [&](const Carry& at) { return rate * problem.strike * at.discount; };
    const auto paid_out = [&](const Carry& at) {
      return yield * problem.spot * at.growth * (1 - at.escrow);
    };
    Carry level = carry;
    carry.Pass(years, rate, yield);
    if (problem.american &&
        (interest(level) < paid_out(level)) != (interest(carry) < paid_out(carry))) {
      const double level_at = std::log(interest(level) / paid_out(level)) / (rate - yield);
      if (level_at > 0 && level_at < years) {
        level.Pass(level_at, rate, yield);
        consider(level);
      }
    }
    if (problem.american) consider(carry);
    carry.Pay(end, problem.spot);
    if (problem.american) consider(carry);
  });
  consider(carry);

  if (problem.years > 0 && best.value > value_now) {
    best.theta_per_year = ThetaPerYear(TermsOf(problem, timeline), problem.spot, best);
  }
  return best;
}

// A European option in the units of black.h. Cash dividends only lower its forward, which is
// exact where there are none and a first guess elsewhere.
struct BlackTerms {
  double growth;
  double log_moneyness;
  double unit;
  double intrinsic;
  double highest;  // The price at endless vol.

  THEO_INLINE BlackTerms(const Problem& problem, const Timeline& timeline) {
    const Carry carry = CarryToExpiry(problem, timeline);
    const double forward = problem.spot * carry.growth * Max(1 - carry.escrow, 1e-3);
    const double strike = problem.strike * carry.discount;
    growth = carry.growth;
    log_moneyness = std::log(forward / strike);
    unit = std::sqrt(forward * strike);
    intrinsic = Max(problem.sign() * (forward - strike), 0.0);
    highest = problem.call ? forward : strike;
  }

  THEO_INLINE double distance() const { return std::fabs(log_moneyness); }
};

THEO_INLINE Solution PriceByClosedForm(const Problem& problem, const Timeline& timeline) {
  const BlackTerms black(problem, timeline);
  const double deviation = problem.vol * std::sqrt(problem.years);
  Solution solution = {.value = black.intrinsic +
                                black.unit * BlackTimeValue(black.distance(), deviation)};
  if (problem.output == Output::kPrice) return solution;
  const double d1 = black.log_moneyness / deviation + deviation / 2;
  solution.delta = problem.sign() * black.growth * NormalCdf(problem.sign() * d1);
  solution.gamma = black.growth * NormalDensity(d1) / (problem.spot * deviation);
  solution.theta_per_year = ThetaPerYear(TermsOf(problem, timeline), problem.spot, solution);
  return solution;
}

THEO_INLINE Solution InvertClosedForm(const Problem& problem, const Timeline& timeline) {
  const BlackTerms black(problem, timeline);
  const double quote = problem.vol;
  const double time_value = quote - black.intrinsic;
  // In the money, the time value is a difference of large numbers and inherits their round-off.
  const double round_off = black.intrinsic > 0 ? 4e-16 * Max(problem.spot, problem.strike) : 0;
  if (time_value < -round_off) return Failure(OptionStatus::kBelowBound);
  if (problem.years == 0 && time_value > round_off) return Failure(OptionStatus::kAboveBound);
  if (time_value <= Max(1e3 * round_off, 1e-300 * black.unit)) {
    return Failure(OptionStatus::kIllConditioned);
  }
  if (quote >= black.highest) return Failure(OptionStatus::kAboveBound);
  if (black.highest - quote < 1e-12 * quote) return Failure(OptionStatus::kIllConditioned);
  const double vol =
      BlackDeviation(black.distance(), time_value / black.unit) / std::sqrt(problem.years);
  return vol <= kMaxVol * (1 + 1e-9) ? Solution{.value = Min(vol, kMaxVol)}
                                     : Failure(OptionStatus::kAboveBound);
}

THEO_INLINE bool IsCertain(const Problem& problem) {
  return problem.vol * problem.vol * problem.years < kLeastDeviation * kLeastDeviation;
}

THEO_INLINE Solution SolveAnalytic(const Problem& problem, const Timeline& timeline) {
  if (problem.output == Output::kImpliedVol) return InvertClosedForm(problem, timeline);
  const bool certain = IsCertain(problem);
  Solution solution =
      certain ? PriceAtZeroVol(problem, timeline) : PriceByClosedForm(problem, timeline);
  // Round-off, and the chance that was left out.
  const double deviation = certain ? problem.vol * std::sqrt(problem.years) : 0;
  solution.error = (1e-14 + deviation) * Max(solution.value, Max(problem.spot, problem.strike));
  return solution;
}

}  // namespace theo::numerics
