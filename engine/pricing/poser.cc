#include "engine/pricing/poser.h"

#include <algorithm>
#include <cmath>

#include "engine/numerics/analytic.h"
#include "engine/numerics/domain.h"
#include "engine/numerics/paper_scheme.h"

namespace theo::pricing {
namespace {

using numerics::Exercise;
using numerics::Outlook;

bool IsPositive(double x) { return x > 0 && x < numerics::kInfinity; }

double EntryOr(std::span<const double> column, size_t index, double otherwise) {
  return column.empty() ? otherwise : column[index];
}

// A difference needs a wide enough step to rise above the scheme's noise, and no wider.
double VolBump(const Problem& problem, Method method) {
  if (method == Method::kClosedForm) return std::max(1e-5 * problem.vol, 1e-8);
  return std::max((problem.scheme == Scheme::kFine ? 4e-3 : 2e-2) * problem.vol, 2e-4);
}

double RateBump(const Problem& problem) {
  if (problem.scheme == Scheme::kPaper) return 2e-3 / std::max(problem.years, 0.1);
  if (problem.scheme != Scheme::kStandard) return problem.scheme == Scheme::kFine ? 1e-4 : 1e-6;
  return std::clamp(5e-5 * problem.vol / std::sqrt(problem.years), 2e-4, 0.1);
}

}  // namespace

Poser::Poser(const Request& request, const Scenario& scenario, Output output, bool finer)
    : request_(request),
      scenario_(scenario),
      output_(output),
      finer_(finer || request.settings.method == Method::kPrecise),
      paper_steps_per_year_(1 / request.settings.paper_step_years) {}

OptionStatus Poser::Pose(size_t contract, Problem* problems) {
  const int count = ProblemsPerOption(request_.columns);
  OptionStatus status = Read(contract, problems[0]);
  if (status == OptionStatus::kOk) {
    status = request_.settings.method == Method::kPaper ? PosePaper(problems[0])
                                                        : PoseModel(problems[0]);
  }
  if (status != OptionStatus::kOk) {
    std::fill_n(problems, count, Problem{.scheme = Scheme::kSkip});
  } else if (count > 1) {
    PoseBumps(problems);
  }
  return status;
}

OptionStatus Poser::Read(size_t contract, Problem& problem) const {
  const Contracts& contracts = request_.contracts;
  const Market& market = request_.market;
  const int32_t type = contracts.types[contract];
  const int32_t style = contracts.styles.empty() ? kEuropean : contracts.styles[contract];
  const double spot = EntryOr(contracts.spots, contract, market.spot) * scenario_.spot_factor;
  const double strike = contracts.strikes[contract];
  const double years = contracts.years.empty() ? YearsBetween(market.valuation_unix_nanos,
                                                              contracts.expiry_unix_nanos[contract])
                                               : contracts.years[contract];
  const double vol = request_.vols[contract];
  const double rate = EntryOr(contracts.rates, contract, market.rate);
  const double yield = EntryOr(contracts.yields, contract, market.yield);

  if (type != kPut && type != kCall) return OptionStatus::kInvalidType;
  if (style != kEuropean && style != kAmerican) return OptionStatus::kInvalidStyle;
  if (!IsPositive(spot)) return OptionStatus::kInvalidSpot;
  if (!IsPositive(strike)) return OptionStatus::kInvalidStrike;
  if (!std::isfinite(years)) return OptionStatus::kInvalidExpiry;
  if (!std::isfinite(rate)) return OptionStatus::kInvalidRate;
  if (!std::isfinite(yield)) return OptionStatus::kInvalidYield;
  if (years < 0) return OptionStatus::kExpired;
  if (!IsPositive(vol)) {
    if (request_.implies_vol) return OptionStatus::kNoQuote;
    if (vol != 0) return OptionStatus::kInvalidVol;
  }
  problem = {.spot = spot,
             .strike = strike,
             .years = std::max(years - scenario_.years_passed, 0.0),
             .vol = std::max(vol + scenario_.vol_shift, 0.0),
             .rate = rate,
             .yield = yield,
             .first_event = scenario_.first_event,
             .output = output_,
             .call = type == kCall,
             .american = style == kAmerican};
  return OptionStatus::kOk;
}

OptionStatus Poser::PosePaper(Problem& problem) const {
  const auto matters = [&](const Event& event) {
    return event.years <= problem.years || event.rate != 0 || event.yield != 0;
  };
  if (problem.call || problem.american || problem.yield != 0 ||
      (!scenario_.events.empty() && matters(scenario_.events.front()))) {
    return OptionStatus::kUnsupported;
  }
  // The slack keeps 0.3 / 0.02 at 15 steps, whichever way it rounds.
  const double steps = problem.years * paper_steps_per_year_ + (1 - 1e-9);
  const bool float_holds_it = problem.strike >= 1e-12 && problem.strike <= 1e15;
  if (problem.vol >= numerics::kPaperMaxVol || std::abs(problem.rate) > 1 ||
      problem.spot >= numerics::kPaperWidthInStrikes * problem.strike || !float_holds_it ||
      problem.years > numerics::kMaxYears || steps > numerics::kPaperMaxTimeSteps) {
    return OptionStatus::kOutOfDomain;
  }
  problem.scheme = problem.years > 0 ? Scheme::kPaper : Scheme::kAnalytic;
  problem.price_steps = static_cast<uint16_t>(request_.settings.paper_price_steps);
  problem.time_steps = static_cast<uint16_t>(std::max(static_cast<int>(steps), 1));
  return OptionStatus::kOk;
}

OptionStatus Poser::PoseModel(Problem& problem) {
  const Outlook& outlook = OutlookOf(problem);
  if (!numerics::InDomain(problem, outlook)) return OptionStatus::kOutOfDomain;
  problem.exercise = numerics::ExerciseOf(problem, outlook);
  const bool closed_form = request_.settings.method == Method::kClosedForm;
  if (closed_form && (problem.american || outlook.cash > 0)) return OptionStatus::kUnsupported;

  if (request_.implies_vol) {
    const bool invertible =
        problem.years == 0 || (problem.exercise == Exercise::kNever && outlook.cash == 0);
    problem.scheme = invertible ? Scheme::kAnalytic : finer_ ? Scheme::kFine : Scheme::kStandard;
    return OptionStatus::kOk;
  }
  if (problem.vol > numerics::kMaxVol) return OptionStatus::kOutOfDomain;
  if (closed_form || numerics::IsCertain(problem)) {
    problem.scheme = Scheme::kAnalytic;
  } else if (!finer_ && numerics::StandardGridVols(problem, outlook).Holds(problem.vol)) {
    problem.scheme = Scheme::kStandard;
  } else if (numerics::FineGridVols(problem, outlook).Holds(problem.vol)) {
    problem.scheme = Scheme::kFine;
  } else {
    return OptionStatus::kOutOfDomain;
  }
  return OptionStatus::kOk;
}

// Both problems of a pair take the same scheme and exercise rule, so that their errors cancel.
void Poser::PoseBumps(Problem* problems) const {
  Problem base = *problems++;
  if (base.output == Output::kGreeks) base.output = Output::kPrice;
  if (request_.columns.vega) {
    Problem& down = *problems++ = base;
    Problem& up = *problems++ = base;
    const double bump = VolBump(base, request_.settings.method);
    up.vol += bump;
    if (down.vol > 2 * bump) down.vol -= bump;  // A grid needs some vol.
    const bool needs_grid =
        request_.settings.method != Method::kClosedForm && !numerics::IsCertain(up);
    if (base.scheme == Scheme::kAnalytic && needs_grid) up.scheme = Scheme::kFine;
  }
  if (request_.columns.rho) {
    Problem& down = *problems++ = base;
    Problem& up = *problems++ = base;
    down.rate -= RateBump(base);
    up.rate += RateBump(base);
    const auto exercise = [this](const Problem& problem) {
      return numerics::ExerciseOf(problem, numerics::Survey(problem, TimelineOf(problem)));
    };
    down.exercise = up.exercise = std::max(exercise(down), exercise(up));
  }
}

// Also sets the problem's event count: those up to expiry and the next, which holds the last rates.
const Outlook& Poser::OutlookOf(Problem& problem) {
  Surveyed& last = surveyed_[problem.call ? 1 : 0];
  const std::array key = {problem.years, problem.rate, problem.yield};
  if (last.years_rate_yield != key) {
    const std::span<const Event> events = scenario_.events;
    auto end = std::partition_point(events.begin(), events.end(), [&](const Event& event) {
      return event.years < problem.years;
    });
    if (end != events.end() && (end->years == problem.years || end->rate != 0 || end->yield != 0))
      ++end;
    problem.event_count = static_cast<uint16_t>(end - events.begin());
    last = {key, problem.event_count, numerics::Survey(problem, TimelineOf(problem))};
  }
  problem.event_count = last.event_count;
  return last.outlook;
}

numerics::Timeline Poser::TimelineOf(const Problem& problem) const {
  return {scenario_.events.data(), problem.event_count};
}

}  // namespace theo::pricing
