// What a problem's rates and dividends amount to between now and expiry.
#pragma once

#include "engine/base/real.h"
#include "engine/pricing/numerics/problem.h"

namespace theo::numerics {

// The discounted spot at a time is spot * growth * max(z - escrow, 0), where z starts at 1 and is
// a martingale. Only z is random, so a grid in z needs no drift term, and no interpolation at a
// dividend.
struct Carry {
  double discount = 1;
  double growth = 1;  // exp(-yield * t), times what each proportional dividend left.
  double escrow = 0;  // The cash dividends so far, as a share of z.

  THEO_INLINE void Pass(double years, double rate, double yield) {
    discount *= std::exp(-rate * years);
    if (yield != 0) growth *= std::exp(-yield * years);
  }

  THEO_INLINE void Pay(const Event& event, double spot) {
    growth *= 1 - event.fraction;
    if (event.cash > 0) escrow += event.cash * discount / (spot * growth);
  }
};

// Calls visit(years, rate, yield, event) for each period of constant rates up to expiry, in order.
// The years are calendar years. `event` ends the period; it pays nothing if it lies beyond expiry.
template <class Visit>
THEO_INLINE void ForEachPeriod(const Problem& problem, const Timeline& timeline, Visit visit) {
  double start = 0;
  for (int i = 0; start < problem.years; ++i) {
    Event event = timeline[i];
    if (event.years > problem.years) {
      event = {
          .years = problem.years, .rate = event.rate, .yield = event.yield, .pace = event.pace};
    }
    visit((event.years - start) * event.pace, problem.rate + event.rate,
          problem.yield + event.yield, event);
    start = event.years;
  }
}

THEO_INLINE Carry CarryToExpiry(const Problem& problem, const Timeline& timeline) {
  Carry carry;
  ForEachPeriod(problem, timeline, [&](double years, double rate, double yield, const Event& end) {
    carry.Pass(years, rate, yield);
    carry.Pay(end, problem.spot);
  });
  return carry;
}

// The extremes that decide the solver and the grid. None depends on the spot, so that a price
// never jumps as the spot moves.
struct CarrySummary {
  double lowest_rate = kInfinity;
  double highest_rate = -kInfinity;
  double lowest_yield = kInfinity;
  double largest_rate = 0;  // Of |rate| and |yield|.
  // The most that exercise earns a year, as a share of what changes hands.
  double exercise_gain = 0;
  double drift = 0;  // The largest |rate - yield|.
  double cash = 0;
  double kept = 1;  // The share of the spot that proportional dividends leave.
  double first_dividend_years = kInfinity;
  double last_cash_years = 0;
  bool waiting_costs = false;  // Whether at some time an option in the money gains by exercise.

  THEO_INLINE bool has_dividends() const { return first_dividend_years < kInfinity; }
};

THEO_INLINE CarrySummary Summarize(const Problem& problem, const Timeline& timeline) {
  CarrySummary summary;
  ForEachPeriod(problem, timeline, [&](double, double rate, double yield, const Event& end) {
    // Exercise earns `gained` on what the holder receives, and gives up `lost` on what they pay.
    const double gained = problem.call ? yield : rate;
    const double lost = problem.call ? rate : yield;
    summary.waiting_costs |= gained > 0 || gained > lost;
    summary.exercise_gain = Max(summary.exercise_gain, Max(gained, gained - lost));
    summary.drift = Max(summary.drift, std::fabs(rate - yield));
    summary.lowest_rate = Min(summary.lowest_rate, rate);
    summary.highest_rate = Max(summary.highest_rate, rate);
    summary.lowest_yield = Min(summary.lowest_yield, yield);
    summary.largest_rate = Max(summary.largest_rate, Max(std::fabs(rate), std::fabs(yield)));
    summary.cash += end.cash;
    summary.kept *= 1 - end.fraction;
    if (end.pays()) summary.first_dividend_years = Min(summary.first_dividend_years, end.years);
    if (end.cash > 0) summary.last_cash_years = end.years;
  });
  return summary;
}

THEO_INLINE Exercise ExerciseOf(const Problem& problem, const CarrySummary& summary) {
  if (!problem.american) return Exercise::kNever;
  if (!summary.waiting_costs) {
    return problem.call && summary.has_dividends() ? Exercise::kAtDividends : Exercise::kNever;
  }
  // With no negative yield |delta| <= 1, so time value only falls deeper in the money. A put
  // without cash dividends is convex, and at a rate of 0 or more it is exercised at a zero spot.
  const bool convex_put = !problem.call && summary.cash == 0 && summary.lowest_rate >= 0;
  return summary.lowest_yield >= 0 || convex_put ? Exercise::kOneBoundary
                                                 : Exercise::kTwoBoundaries;
}

}  // namespace theo::numerics
