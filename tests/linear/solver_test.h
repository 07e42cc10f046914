// What the solver's tests share.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "engine/linear/solve.h"
#include "tests/linear/systems.h"

namespace theo::linear {

inline void PrintTo(Method method, std::ostream* out) { *out << Name(method); }
inline void PrintTo(Outcome outcome, std::ostream* out) { *out << Name(outcome); }

inline std::vector<double> RowSums(const Matrix& a) {
  return testing::Times(a, std::vector<double>(a.size(), 1));
}

// Solves, and checks what must hold of every result.
inline Result CheckedSolve(const Matrix& a, std::span<const double> b, const Settings& settings,
                           Device* gpu = nullptr, const Control& control = {.force_gpu = true}) {
  Result result = Solve(a, b, settings, gpu, control).value();
  EXPECT_NE(result.method, Method::kAuto);
  EXPECT_EQ(result.x.size(), b.size());
  EXPECT_TRUE(std::ranges::all_of(result.x, [](double x) { return std::isfinite(x); }));
  const double residual = testing::RelativeResidual(a, result.x, b);
  // The check has some round-off of its own.
  EXPECT_NEAR(result.relative_residual, residual, (0.01 * residual) + 1e-15);
  EXPECT_EQ(result.outcome == Outcome::kConverged, result.relative_residual <= settings.tolerance)
      << Name(result.outcome) << " at " << result.relative_residual;
  return result;
}

inline void ExpectSolution(const Result& result, std::span<const double> x, double relative_error) {
  EXPECT_EQ(result.outcome, Outcome::kConverged) << result.note;
  double largest = 0;
  double worst = 0;
  for (size_t i = 0; i < x.size(); ++i) {
    largest = std::max(largest, std::abs(x[i]));
    worst = std::max(worst, std::abs(result.x[i] - x[i]));
  }
  EXPECT_LE(worst, relative_error * largest);
}

}  // namespace theo::linear
