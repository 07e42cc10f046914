// Writes problems that may need timelines of their own: those under a variance clock, and those
// that look at another dividend or a later time.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "engine/pricing/solve/choosers.h"
#include "engine/pricing/solve/problem_builder.h"

namespace theo::pricing {

// Each problem that it is given is as ContractReader reads it: in calendar time, with no scheme.
class ProblemWriter {
 public:
  ProblemWriter(const Request& request, const Scenario& scenario, Batch& batch)
      : request_(request), scenario_(scenario), batch_(batch) {}

  // Each returns nothing, and leaves the batch alone, if the timelines do not fit.

  // Appends all the problems of an option that was read with `status`, and gives its new status.
  std::optional<OptionStatus> WriteOption(const Problem& option, OptionStatus status);

  // Appends the one problem of the option as it will be after `years`.
  std::optional<OptionStatus> WriteLater(const Problem& option, double years);

 private:
  // What the options of one type, style, expiry and carry share.
  struct Series {
    static constexpr uint32_t kNowhere = UINT32_MAX;

    std::array<double, 3> key = {-1};  // Years, rate and yield.
    Outline outline;
    std::vector<Event> timeline;          // Of the last problem.
    uint32_t first_event = kNowhere;      // Where that is staged, or in the batch.
    std::optional<ModelChooser> chooser;  // On that timeline.
  };

  OptionStatus WriteAll(const Problem& option, Problem* problems);
  void WriteDividendPair(const Problem& option, const Problem& chosen, Problem* pair);
  OptionStatus ChooseLater(Problem& problem, double years);
  OptionStatus Choose(Problem& problem, const MarketAhead& ahead);
  // Gives the problem its timeline and its effective vol.
  Series& Place(Problem& problem, const MarketAhead& ahead);
  void PlaceBump(Problem& problem, const MarketAhead& ahead);
  std::optional<OptionStatus> Commit(int count, OptionStatus status);

  Series& SeriesOf(const Problem& problem) {
    return series_[(problem.call ? 2 : 0) + (problem.american ? 1 : 0)];
  }
  MarketAhead now() const { return {scenario_.years_passed, scenario_.events}; }
  uint32_t first_staged() const { return Batch::kMaxEvents - batch_.event_room(); }

  const Request& request_;
  const Scenario& scenario_;
  Batch& batch_;
  std::vector<Event> staged_;     // The timelines that are to follow the batch's own.
  std::array<Series, 4> series_;  // The last of each type and style, in the market of now.
  Series aside_;                  // In any other market.
};

}  // namespace theo::pricing
