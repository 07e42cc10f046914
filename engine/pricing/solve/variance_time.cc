#include "engine/pricing/solve/variance_time.h"

#include <algorithm>
#include <cmath>

#include "engine/pricing/market/day_count.h"
#include "engine/pricing/numerics/carry.h"

namespace theo::pricing {
namespace {

using market::VarianceClock;
using numerics::Event;
using numerics::Problem;
using Bend = VarianceClock::Bend;
using Knot = VarianceTime::Knot;

constexpr size_t kMostKept = 256;
constexpr double kLeastYears = 1e-200;  // Shares of a shorter life would underflow.

// Stands for an option that is exercised at dividends at most, and so needs only the variance up to
// each of them.
constexpr double kNoDetail = -1;

// For how long from now every open and close is kept.
double ExactYears(bool precise) { return market::YearsOfDays(precise ? 60 : 8); }

// Makes the knots from `from` years after the clock's start, with their times counted from there.
class KnotMaker {
 public:
  KnotMaker(const VarianceClock& clock, double from, VarianceTime::Lines& lines)
      : clock_(clock), lines_(lines), from_(from), before_(clock.TradingYears(from)) {}

  std::vector<Knot> Make(std::span<const Event> events, double years, double exact_years) {
    std::map<double, double> anchors = {{years, 0}};  // With the variance of any event there.
    for (const Event& event : events) {
      if (event.pays() && event.years < years) anchors[event.years];
    }
    if (exact_years == kNoDetail) {
      for (const auto& [time, jump] : anchors) knots_.push_back({time, clock_.Over(from_, time)});
      return std::move(knots_);
    }
    for (const VarianceClock::Jump& jump : clock_.JumpsBetween(from_, from_ + years))
      anchors[std::min(jump.years - from_, years)] += jump.variance;
    if (exact_years < years && clock_.has_calendar()) anchors[exact_years];

    for (double start = 0; const auto& [end, jump] : anchors) {
      if (start < exact_years || !clock_.has_calendar()) {
        ListBends(start, end);
        for (const Bend& bend : bends_) Add(bend.years, bend.trading_years);
      } else {
        Smooth(start, end);
      }
      Add(end, At(end));
      jumps_ += jump;
      if (jump > 0) Add(end, At(end));
      start = end;
    }
    return std::move(knots_);
  }

 private:
  double At(double years) const { return clock_.TradingYears(from_ + years) - before_; }
  void Add(double years, double trading_years) {
    knots_.push_back({years, {trading_years, jumps_}});
  }

  void ListBends(double start, double end) {
    bends_.clear();
    clock_.AppendBends(from_ + start + market::kRoundOffYears, from_ + end - market::kRoundOffYears,
                       bends_);
    for (Bend& bend : bends_) bend = {bend.years - from_, bend.trading_years - before_};
  }

  // The least-squares line through the clock, joined to both ends. The chord would lie to one side
  // of the clock, as it tends to start and end at a close.
  void Smooth(double start, double end) {
    const double join = std::min(market::YearsOfDays(2), (end - start) / 3);
    const auto [entry, is_new] = lines_.try_emplace({from_, start, end});
    VarianceTime::Line& line = entry->second;
    if (is_new) line = LineAt({start + join, end - join}, start, end);
    if (!line) return;
    Add(start + join, (*line)[0]);
    Add(end - join, (*line)[1]);
  }

  VarianceTime::Line LineAt(std::array<double, 2> times, double start, double end) {
    ListBends(start, end);
    if (bends_.empty()) return std::nullopt;
    const double length = end - start;
    const double low = At(start);
    double area = 0;  // The integrals of y and of x y, where x runs from -1/2 to 1/2.
    double moment = 0;
    double x0 = -0.5;
    double y0 = 0;
    bends_.push_back({end, At(end)});
    for (const Bend& bend : bends_) {
      const double x1 = (bend.years - start) / length - 0.5;
      const double y1 = bend.trading_years - low;
      area += (x1 - x0) * (y0 + y1) / 2;
      moment += (x1 - x0) * (x0 * (2 * y0 + y1) + x1 * (y0 + 2 * y1)) / 6;
      x0 = x1;
      y0 = y1;
    }
    for (double& time : times)
      time = low + Clamp(area + 12 * moment * ((time - start) / length - 0.5), 0.0, y0);
    return times;
  }

  const VarianceClock& clock_;
  VarianceTime::Lines& lines_;
  double from_;
  double before_;
  double jumps_ = 0;
  std::vector<Bend> bends_;
  std::vector<Knot> knots_;
};

// Appends the knots and the events in one order.
void Merge(std::span<const Knot> knots, std::span<const Event> events,
           std::vector<Outline::Entry>& merged) {
  const numerics::Timeline market(events.data(), static_cast<int>(events.size()));
  int next = 0;
  Knot before = {};
  for (const Knot& knot : knots) {
    while (market[next].years < knot.years) {
      const Event pillar = market[next++];
      const double share = (pillar.years - before.years) / (knot.years - before.years);
      merged.push_back({pillar,
                        {std::lerp(before.accrued.years, knot.accrued.years, share),
                         std::lerp(before.accrued.jumps, knot.accrued.jumps, share)}});
    }
    // At one instant, an event comes before a dividend.
    const bool last_here = &knot == &knots.back() || (&knot + 1)->years > knot.years;
    Event event = market[next];
    if (last_here && event.years == knot.years) {
      ++next;
    } else {
      event.cash = event.fraction = 0;
    }
    event.years = knot.years;
    merged.push_back({event, knot.accrued});
    before = knot;
  }
}

}  // namespace

// Even a period without variance needs some length.
void Outline::Restate(double vol, std::vector<Event>& timeline) const {
  constexpr double kLeastShare = 1e-11;
  timeline.resize(entries.size());
  if (entries.empty()) return;
  if (!depends_on_vol()) vol = 1;
  const double years = entries.back().event.years;
  const double per_total = 1 / entries.back().accrued.Variance(vol);
  const double rest = 1 - kLeastShare * static_cast<double>(entries.size());
  double calendar = 0;
  double time = 0;
  double share = 0;
  double floor = 0;
  for (size_t i = 0; i < entries.size(); ++i) {
    const auto& [event, accrued] = entries[i];
    floor += kLeastShare;
    share =
        Clamp(std::isfinite(per_total) ? accrued.Variance(vol) * per_total : event.years / years,
              share, 1.0);
    const double end = i + 1 == entries.size() ? years : years * (rest * share + floor);
    timeline[i] = event;
    timeline[i].pace = (event.years - calendar) / (end - time);
    calendar = event.years;
    time = timeline[i].years = end;
  }
}

double EffectiveVol(const Accrual& accrual, double years, double vol) {
  return years > 0 ? std::sqrt(accrual.Variance(vol) / years) : vol;
}

double TradingVol(const Accrual& accrual, double years, double effective_vol) {
  const double variance = effective_vol * effective_vol * years - accrual.jumps;
  return variance > 0 && accrual.years > 0 ? std::sqrt(variance / accrual.years) : 0;
}

void VarianceTime::Forget() {
  knots_.clear();
  lines_.clear();
}

void VarianceTime::Draw(const VarianceClock& clock, const MarketAhead& ahead,
                        const Problem& problem, bool precise, Outline& outline) {
  outline.accrual = clock.Over(ahead.years_passed, problem.years);
  outline.entries.clear();
  const std::span<const Event> events = ahead.events;
  const numerics::CarrySummary summary =
      numerics::Summarize(problem, {events.data(), static_cast<int>(events.size())});
  const bool any_time = numerics::ExerciseOf(problem, summary) >= numerics::Exercise::kOneBoundary;
  const Event first = events.empty() ? Event{} : events.front();
  const bool plain = first.years > problem.years && first.rate == 0 && first.yield == 0;
  if (problem.years < kLeastYears || (plain && !any_time)) return;

  const double exact_years = any_time ? ExactYears(precise) : kNoDetail;
  if (knots_.size() > kMostKept) Forget();
  std::vector<Knot>& knots = knots_[{ahead.years_passed, problem.years, exact_years}];
  if (knots.empty())
    knots = KnotMaker(clock, ahead.years_passed, lines_).Make(events, problem.years, exact_years);
  Merge(knots, events, outline.entries);
}

double VarianceTime::SmoothingError(const VarianceClock& clock, const Problem& problem,
                                    const numerics::Timeline& timeline, bool precise) {
  if (!clock.has_calendar() || !problem.exercises_any_time() ||
      problem.years <= ExactYears(precise)) {
    return 0;
  }
  // A share of what exercise earns over a weekend.
  double gain = 0;
  for (int i = 0; i < static_cast<int>(problem.event_count); ++i) {
    const double rate = problem.rate + timeline[i].rate;
    const double yield = problem.yield + timeline[i].yield;
    gain = std::max(gain, problem.call ? yield - std::min(rate, 0.0) : rate - std::min(yield, 0.0));
  }
  return (precise ? 0.01 : 0.04) * gain * market::YearsOfDays(3);
}

VolGuess::Verdict VolGuess::Observe(const Accrual& accrual, double years, double found) {
  constexpr int kMostRounds = 12;
  const double guess = EffectiveVol(accrual, years, vol_);
  const double miss = found - guess;
  ++rounds_;
  // The search's own tolerance is wide where vega is small, so later rounds ask for less.
  const double tolerance = rounds_ < 4 ? 1e-5 : rounds_ < 8 ? 1e-4 : 1e-3;
  if (std::abs(miss) <= tolerance * found || (vol_ == 0 && miss < 0)) return Verdict::kStands;
  if (rounds_ == kMostRounds) return Verdict::kGiveUp;
  const double gain = rounds_ > 1 ? (guess - last_guess_) / (last_miss_ - miss) : 1;
  vol_ = TradingVol(accrual, years,
                    std::max(guess + miss * (gain > 0 ? std::min(gain, 20.0) : 2), 0.0));
  last_guess_ = guess;
  last_miss_ = miss;
  return Verdict::kAgain;
}

}  // namespace theo::pricing
