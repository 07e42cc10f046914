#include "engine/pricing/solve/problem_writer.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "engine/pricing/solve/bumps.h"

namespace theo::pricing {
namespace {

constexpr OptionStatus kOk = OptionStatus::kOk;

// So that all the timelines of one option fit an empty batch, beside the market's own.
constexpr size_t kLongestTimeline = 6000;
static_assert(8 * kLongestTimeline + size_t{3} * market::kMaxEntries + 1 <= Batch::kMaxEvents);

// Stands where a column needs no solve.
void MakeIdle(Problem& problem) {
  problem.years = 0;
  problem.event_count = 0;
  problem.scheme = Scheme::kAnalytic;
}

}  // namespace

std::optional<OptionStatus> ProblemWriter::WriteOption(const Problem& option, OptionStatus status) {
  Problem* problems = batch_.room().data();
  if (status == kOk) status = WriteAll(option, problems);
  return Commit(ProblemsPerOption(request_.columns), status);
}

std::optional<OptionStatus> ProblemWriter::WriteLater(const Problem& option, double years) {
  return Commit(1, ChooseLater(batch_.room()[0] = option, years));
}

std::optional<OptionStatus> ProblemWriter::Commit(int count, OptionStatus status) {
  const std::span<Problem> problems = batch_.room().first(count);
  if (status != kOk) {
    std::ranges::fill(problems, Problem{.output = scenario_.output});
    staged_.clear();
  }
  const bool fits = std::ssize(staged_) <= batch_.event_room();
  if (fits) {
    batch_.AppendEvents(staged_);
    for (const Problem& problem : problems) batch_.Commit(1, CostOf(problem));
  }
  staged_.clear();
  for (Series& series : series_) {
    if (series.first_event >= first_staged()) series.first_event = Series::kNowhere;
  }
  return fits ? std::optional(status) : std::nullopt;
}

OptionStatus ProblemWriter::WriteAll(const Problem& option, Problem* problems) {
  Problem& chosen = problems[0] = option;
  if (const OptionStatus status = Choose(chosen, now()); status != kOk) return status;
  const ProblemLayout layout = ProblemLayout::Of(request_.columns);
  if (layout.size == 1) return kOk;

  BuildBumps(request_, SeriesOf(chosen).timeline, option.vol, problems);
  for (const int pair : {layout.vega, layout.volga}) {
    for (int i = pair; pair > 0 && i < pair + 2; ++i) PlaceBump(problems[i], now());
  }
  Problem priced = option;
  priced.output = Output::kPrice;
  OptionStatus status = kOk;
  if (layout.dividend > 0) WriteDividendPair(option, chosen, problems + layout.dividend);
  if (layout.european > 0) {
    Problem& european = problems[layout.european] = priced;
    european.american = false;
    if (chosen.exercise == numerics::Exercise::kNever) MakeIdle(european);
    status = Choose(european, now());
  }
  if (layout.open > 0 && status == kOk) {
    const double passed = scenario_.years_passed;
    status = ChooseLater(problems[layout.open] = priced,
                         request_.market.clock->NextOpen(passed) - passed);
  }
  return status;
}

void ProblemWriter::WriteDividendPair(const Problem& option, const Problem& chosen, Problem* pair) {
  pair[0] = chosen;
  pair[0].output = Output::kPrice;
  pair[0].vol = option.vol;
  std::vector<Event> events(scenario_.events.begin(), scenario_.events.end());
  const auto next = std::ranges::find_if(events, [](const Event& event) { return event.cash > 0; });
  if (next == events.end() || next->years > option.years) MakeIdle(pair[0]);
  pair[1] = pair[0];
  if (pair[0].years == 0) return;

  const double cash = next->cash;
  const double bump = std::min(cash / 2, 0.02 * Deviation(chosen) * option.spot);
  for (const int up : {0, 1}) {
    next->cash = up == 1 ? cash + bump : cash - bump;
    PlaceBump(pair[up], {scenario_.years_passed, events});
  }
}

OptionStatus ProblemWriter::ChooseLater(Problem& problem, double years) {
  if (years == 0) return Choose(problem, now());
  const std::vector<Event> later = market::EventsAfter(scenario_.events, years);
  for (const Event& paid : scenario_.events.first(scenario_.events.size() - later.size())) {
    if (paid.years <= problem.years) problem.spot = problem.spot * (1 - paid.fraction) - paid.cash;
  }
  // A stock that has stopped at zero is priced just above it.
  problem.spot = std::max(problem.spot, 2 * problem.strike / numerics::kMaxMoneyness);
  problem.years = std::max(problem.years - years, 0.0);
  return Choose(problem, {scenario_.years_passed + years, later});
}

OptionStatus ProblemWriter::Choose(Problem& problem, const MarketAhead& ahead) {
  if (request_.settings.accuracy == Accuracy::kPaper) return OptionStatus::kUnsupported;
  if (problem.years > numerics::kMaxYears) return OptionStatus::kOutOfDomain;
  const bool implies = problem.output == Output::kImpliedVol;
  const double quote = problem.vol;
  if (implies) problem.vol = scenario_.guessed_vol;
  if (problem.vol > numerics::kMaxVol && !implies) return OptionStatus::kOutOfDomain;
  Series& series = Place(problem, ahead);
  if (implies) problem.vol = quote;
  if (!series.chooser) series.chooser.emplace(request_, scenario_, series.timeline);
  const OptionStatus status = series.chooser->Choose(problem);
  return problem.event_count > kLongestTimeline ? OptionStatus::kOutOfDomain : status;
}

ProblemWriter::Series& ProblemWriter::Place(Problem& problem, const MarketAhead& ahead) {
  const bool is_now = ahead.events.data() == scenario_.events.data() &&
                      ahead.years_passed == scenario_.years_passed;
  Series& series = is_now ? SeriesOf(problem) : aside_;
  const std::array key = {problem.years, problem.rate, problem.yield};
  const bool is_new = std::exchange(series.key, key) != key || !is_now;
  const market::VarianceClock* clock = request_.market.clock.get();
  if (is_new && clock != nullptr) {
    scenario_.variance_time->Draw(*clock, ahead, problem,
                                  request_.settings.accuracy == Accuracy::kPrecise, series.outline);
  }
  if (is_new || series.outline.depends_on_vol()) {
    series.chooser.reset();
    series.first_event = Series::kNowhere;
    if (clock != nullptr) {
      series.outline.Restate(problem.vol, series.timeline);
    } else {
      series.timeline.clear();
      for (const Event& event : ahead.events) {
        if (series.timeline.emplace_back(event).years >= problem.years) break;
      }
      if (is_now) series.first_event = scenario_.first_event;
    }
  }
  if (series.first_event == Series::kNowhere) {
    series.first_event = first_staged() + static_cast<uint32_t>(staged_.size());
    staged_.insert(staged_.end(), series.timeline.begin(), series.timeline.end());
  }
  problem.first_event = series.first_event;
  if (clock != nullptr)
    problem.vol = EffectiveVol(series.outline.accrual, problem.years, problem.vol);
  return series;
}

// It keeps the scheme and the times of the problem that it was copied from.
void ProblemWriter::PlaceBump(Problem& problem, const MarketAhead& ahead) {
  Place(problem, ahead);
  if (numerics::IsCertain(problem)) problem.scheme = Scheme::kAnalytic;
}

}  // namespace theo::pricing
