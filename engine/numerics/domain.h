// Which inputs each grid can price within its error bar. docs/model.md states the same limits.
#pragma once

#include "engine/numerics/outlook.h"
#include "engine/numerics/problem.h"
#include "engine/numerics/real.h"

namespace theo::numerics {

inline constexpr double kMaxVol = 10;
inline constexpr double kMaxYears = 50;
inline constexpr double kMaxMoneyness = 1e6;

// Below this deviation of log-spot, chance is worth under 1e-7 of the spot and is left out.
inline constexpr double kLeastDeviation = 1e-7;

struct VolRange {
  double low = 0;
  double high = 0;

  THEO_INLINE bool Holds(double vol) const { return low <= vol && vol <= high; }
};

// Whether everything but the vol is in the domain.
THEO_INLINE bool InDomain(const Problem& problem, const Outlook& outlook) {
  const double larger = Max(problem.spot, problem.strike);
  const double smaller = Min(problem.spot, problem.strike);
  return larger <= 1e15 && smaller >= 1e-12 && larger <= kMaxMoneyness * smaller &&
         problem.years <= kMaxYears && outlook.largest_rate <= 10 &&
         outlook.largest_rate * problem.years <= 5 &&
         !(Min(outlook.lowest_rate, outlook.lowest_yield) * problem.years < -1) &&
         outlook.kept >= 1e-3 && outlook.cash <= kMaxMoneyness * problem.spot;
}

// The vols that Scheme::kFine prices. A stock that can stop at zero has detail at every scale of
// log-spot, which the grid loses when the deviation is very large.
THEO_INLINE VolRange FineGridVols(const Problem& problem, const Outlook& outlook) {
  constexpr double kMaxDeviationWithCash = 8;
  return {.high = outlook.cash > 0 ? Min(kMaxVol, kMaxDeviationWithCash / std::sqrt(problem.years))
                                   : kMaxVol};
}

// The vols that Scheme::kStandard prices; none, if the rest of the problem is too hard for it.
THEO_INLINE VolRange StandardGridVols(const Problem& problem, const Outlook& outlook) {
  const bool early = problem.exercise != Exercise::kNever;
  const bool large_dividends = outlook.cash > 0.35 * problem.strike || outlook.kept < 0.65;
  // Exercise before a dividend leaves a kink, which has no time to spread over several nodes.
  const bool fresh_kink =
      problem.exercises_before_dividends() && outlook.first_dividend_years < 1e-3 * problem.years;
  const bool large_carry =
      (early || outlook.cash > 0) && outlook.largest_rate * problem.years > 0.3;
  // Float then holds too few digits of delta beside the interest on the strike.
  const bool far_in_the_money = early && problem.strike > 20 * problem.spot;
  if (large_dividends || fresh_kink || large_carry || far_in_the_money) {
    return {.low = kInfinity};
  }
  // The exercise boundary sweeps through the grid at the drift, in a layer vol^2 / drift wide.
  const double root_years = std::sqrt(problem.years);
  return {.low = problem.exercises_any_time() ? outlook.drift * root_years / 1.7 : 0,
          .high = Min(kMaxVol, 1.7 / root_years)};
}

}  // namespace theo::numerics
