// Turns a contract into the problems that value it: checks it, and picks its scheme.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "engine/numerics/outlook.h"
#include "engine/pricing/batch.h"
#include "engine/pricing/request.h"

namespace theo::pricing {

// An option takes one problem, then two for vega (down, up) and two for rho, if asked for.
inline int ProblemsPerOption(const Columns& columns) {
  return 1 + (columns.vega ? 2 : 0) + (columns.rho ? 2 : 0);
}

// One scenario of a request.
struct Scenario {
  double spot_factor = 1;
  double vol_shift = 0;
  double years_passed = 0;
  std::span<const Event> events;  // As they look after years_passed.
  uint32_t first_event = 0;       // Where the batch holds them.
};

class Poser {
 public:
  // With `finer`, no problem is given Scheme::kStandard. The request must outlive the poser.
  Poser(const Request& request, const Scenario& scenario, Output output, bool finer);

  // Writes the option's ProblemsPerOption problems. Unless it returns kOk they are all skipped.
  OptionStatus Pose(size_t contract, Problem* problems);

 private:
  OptionStatus Read(size_t contract, Problem& problem) const;
  OptionStatus PosePaper(Problem& problem) const;
  OptionStatus PoseModel(Problem& problem);
  void PoseBumps(Problem* problems) const;
  const numerics::Outlook& OutlookOf(Problem& problem);
  numerics::Timeline TimelineOf(const Problem& problem) const;

  // A chain's neighbours mostly share an expiry, and so an outlook.
  struct Surveyed {
    std::array<double, 3> years_rate_yield = {-1, 0, 0};
    uint16_t event_count = 0;
    numerics::Outlook outlook;
  };

  const Request& request_;
  Scenario scenario_;
  Output output_;
  bool finer_;
  double paper_steps_per_year_;
  std::array<Surveyed, 2> surveyed_;  // The last put's and the last call's.
};

}  // namespace theo::pricing
