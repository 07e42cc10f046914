// The options that a team has in hand, and all that is worked out for them apart from their grids.
// On the device it lies in shared memory.
//
// That work is scalar. Done by a whole warp for one option, it would take a third of the time; so
// each of a few lanes does it for an option of its own.
#pragma once

#include <array>

#include "engine/base/real.h"
#include "engine/pricing/numerics/grid_setup.h"
#include "engine/pricing/numerics/problem.h"
#include "engine/pricing/numerics/readout.h"
#include "engine/pricing/numerics/time_plan.h"

namespace theo::cuda {

template <class Real, int kMaxOptions>
struct GridGroup {
  // Room for the segments that are planned ahead, shared evenly among the legs in use.
  static constexpr int kSegments = 80;
  static constexpr int kNoLeg = -1;

  struct Option {
    numerics::Timeline timeline;
    numerics::GridSetup<Real> setup;
    std::array<numerics::Sample<Real>, 2> samples;  // By part.
    Real bend;
    bool open;  // Whether it is to be priced.
    numerics::Solution solution;
  };

  // As much of an option's plan as there is room for.
  struct Leg {
    typename numerics::TimePlan<Real>::Place end;
    int first;  // Its place in `segments`.
    int count;
    bool from_expiry;  // Whether no segment comes before these.
  };

  // Plans up to `room` of the option's segments: its first, or those that follow the leg `after`.
  // It is never inlined, so that an option gets the same bits however much room it has.
  THEO_OUTLINE void Plan(int option, int leg, int room, int after) {
    using TimePlan = numerics::TimePlan<Real>;
    const numerics::Problem problem = problems[option];  // Or each store would force new loads.
    const numerics::Timeline timeline = options[option].timeline;
    TimePlan plan(problem, timeline,
                  after == kNoLeg ? TimePlan::AtExpiry(problem, timeline) : legs[after].end);
    int count = 0;
    while (count < room && !plan.done()) segments[leg * room + count++] = plan.Next();
    legs[leg] = {plan.place(), leg * room, count, after == kNoLeg};
  }

  // The caller sets these, and each option's timeline.
  std::array<numerics::Problem, kMaxOptions> problems;
  int size;

  std::array<Option, kMaxOptions> options;
  // One for each option; but partners, who take one option at a time, use two by turns.
  std::array<Leg, kMaxOptions> legs;
  std::array<numerics::Segment<Real>, kSegments> segments;
  numerics::Slice slice;
};

}  // namespace theo::cuda
