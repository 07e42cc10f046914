// A variance clock as the solvers see it. They know one constant vol, so a problem is restated in a
// time of the same length in which its variance accrues evenly. Event::pace then carries the
// calendar, for interest and yield.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <span>
#include <tuple>
#include <vector>

#include "engine/pricing/market/variance_clock.h"
#include "engine/pricing/numerics/problem.h"

namespace theo::pricing {

using Accrual = market::VarianceClock::Accrual;

// The constant vol that gives as much variance over `years`.
double EffectiveVol(const Accrual& accrual, double years, double vol);

// Its inverse, which stops at 0.
double TradingVol(const Accrual& accrual, double years, double effective_vol);

// The market's future, from some time on.
struct MarketAhead {
  double years_passed = 0;
  std::span<const numerics::Event> events;  // As they look by then.
};

// A problem's timeline before its vol is known. The strikes of one expiry share it.
struct Outline {
  struct Entry {
    numerics::Event event;  // In calendar time.
    Accrual accrued;
  };

  bool depends_on_vol() const { return !entries.empty() && entries.back().accrued.jumps > 0; }

  // The timeline in the solver's time, for a vol in trading time.
  void Restate(double vol, std::vector<numerics::Event>& timeline) const;

  Accrual accrual;  // Over the whole life.
  std::vector<Entry> entries;
};

class VarianceTime {
 public:
  // It looks at the problem's expiry, rate, yield, type and style. Markets with equal
  // `years_passed` must have dividends at equal times, until Forget.
  void Draw(const market::VarianceClock& clock, const MarketAhead& ahead,
            const numerics::Problem& problem, bool precise, Outline& outline);

  void Forget();

  // How far the price may be off for the detail that Draw leaves out, as a share of
  // max(spot, strike). `timeline` is the problem's own.
  static double SmoothingError(const market::VarianceClock& clock, const numerics::Problem& problem,
                               const numerics::Timeline& timeline, bool precise);

  // The clock runs straight from one to the next. An event lies between two of one time.
  struct Knot {
    double years;
    Accrual accrued;
  };

  // The trading time at the two joins of a smoothed stretch, unless the clock is straight there.
  using Line = std::optional<std::array<double, 2>>;
  // By years passed, the stretch's start and its end.
  using Lines = std::map<std::tuple<double, double, double>, Line>;

 private:
  // By years passed, years to expiry, and the years of exact clock. A chain has few of these.
  std::map<std::tuple<double, double, double>, std::vector<Knot>> knots_;
  Lines lines_;
};

// With events, a timeline depends on the vol that is being searched for. So the search is repeated,
// by the secant method, until it finds the vol that its timeline was made for.
class VolGuess {
 public:
  enum class Verdict { kStands, kAgain, kGiveUp };

  double vol() const { return vol_; }
  bool informed() const { return rounds_ > 0; }

  // `found` is the effective vol that the search gave with the timeline of vol().
  Verdict Observe(const Accrual& accrual, double years, double found);

 private:
  double vol_ = 0.3;
  double last_guess_ = 0;  // An effective vol, and how far its search moved from it.
  double last_miss_ = 0;
  int rounds_ = 0;
};

}  // namespace theo::pricing
