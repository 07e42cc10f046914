// All that the fine and coarse grids of one solve share.
#pragma once

#include "engine/numerics/exercise.h"
#include "engine/numerics/outlook.h"
#include "engine/numerics/problem.h"
#include "engine/numerics/readout.h"
#include "engine/numerics/real.h"
#include "engine/numerics/spot_grid.h"
#include "engine/numerics/time_plan.h"

namespace theo::numerics {

template <class Real>
struct GridSetup {
  SpotGrid<Real> grid;
  ExerciseLine<Real> line_at_expiry;
  double base;
  float escape;  // Outlook::escape_drift / vol.

  THEO_INLINE static GridSetup Of(const Problem& problem, const Timeline& timeline) {
    const Outlook outlook = Survey(problem, timeline);
    const Carry carry = CarryToExpiry(problem, timeline);
    return {.grid = PlanGrid<Real>(problem, outlook),
            .line_at_expiry = ExerciseLine<Real>::AtExpiry(problem, carry),
            .base = BaseValue(problem, carry),
            .escape = static_cast<float>(outlook.escape_drift) *
                      Reciprocal(static_cast<float>(problem.vol))};
  }

  // The grid's value of an option that is not exercised at expiry.
  THEO_INLINE Real worthless() const { return static_cast<Real>(-base); }

  THEO_INLINE void Describe(Slice& slice, const Sample<Real>& tangent) const {
    slice.base = base + tangent.value;
    slice.tilt = static_cast<float>(tangent.slope);
    slice.scale = static_cast<float>(grid.scale);
    slice.pitch = static_cast<float>(grid.pitch);
  }
};

}  // namespace theo::numerics
