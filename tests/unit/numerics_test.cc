#include <gtest/gtest.h>

#include <cmath>
#include <limits>
#include <vector>

#include "engine/pricing/market/timeline.h"
#include "engine/pricing/numerics/black.h"
#include "engine/pricing/numerics/log_height.h"
#include "engine/pricing/numerics/time_plan.h"
#include "engine/pricing/solve/valuations.h"
#include "tests/support/cases.h"

namespace theo::numerics {
namespace {

template <class Real>
void ExpectExpm1WithinUlps() {
  testing::Draw draw(1);
  for (int i = 0; i < 100'000; ++i) {
    const auto x = static_cast<Real>(draw.LogUniform(1e-20, 40) * (draw.Chance(0.5) ? 1 : -1));
    const long double exact = std::expm1(static_cast<long double>(x));
    ASSERT_LE(std::abs(Expm1(x) - exact),
              3 * std::numeric_limits<Real>::epsilon() * std::abs(exact))
        << x;
  }
}

TEST(Expm1Test, IsGoodToAFewUlps) {
  ExpectExpm1WithinUlps<float>();
  ExpectExpm1WithinUlps<double>();
}

TEST(StatusTest, TravelsInANanAndNoOtherNanPassesForAPrice) {
  EXPECT_EQ(StatusOf(Failure(OptionStatus::kBelowBound).value), OptionStatus::kBelowBound);
  EXPECT_EQ(StatusOf(0), OptionStatus::kOk);
  for (const double value : {kNan, -kNan, kInfinity, -kInfinity})
    EXPECT_EQ(StatusOf(value), OptionStatus::kNotConverged);
}

TEST(LogHeightTest, NodeInvertsItAndItsDerivativesMatchItsDifferences) {
  for (const LogHeight height : {LogHeight{}, {.origin = 0.2}, {.focus = 0.4}, {.focus = 3}}) {
    EXPECT_EQ(height.Node(0), 0);
    for (const double z : {0.21, 0.39, 0.4, 1.01, 3.1, 1e4}) {
      const double step = 1e-6 * z;
      EXPECT_NEAR(1 + height.Node(height.At(z)), z, 1e-11 * z);
      EXPECT_NEAR((height.At(z + step) - height.At(z - step)) / (2 * step) / height.Slope(z), 1,
                  1e-6);
      EXPECT_NEAR(
          (height.Slope(z + step) - height.Slope(z - step)) / (2 * step) / height.Curvature(z), 1,
          1e-5);
    }
  }
}

TEST(BlackTest, InvertsItsOwnValuesEverywhere) {
  testing::Draw draw(2);
  for (int i = 0; i < 50'000; ++i) {
    const double deviation = draw.LogUniform(1e-6, 5);
    const double distance = std::min(deviation * draw.Uniform(0, 35) * draw.Uniform(0, 1), 13.0);
    ASSERT_NEAR(BlackDeviation(distance, BlackTimeValue(distance, deviation)), deviation,
                1e-13 * deviation)
        << distance;
  }
}

TEST(EventsTest, MergesCurvesAndDividendsInTimeOrder) {
  Market market = {.spot = 100,
                   .rate_curve = Curve{.years = {-1, 0.5, 1}, .forward_rates = {0.09, 0.01, 0.02}},
                   .yield_curve = Curve{.years = {0.25, 9}, .forward_rates = {0.03, 0.04}}};
  for (const auto& [years, cash, fraction] : std::vector<std::array<double, 3>>{
           {0.5, 1}, {0, 7}, {0.5, 2}, {0.5, 0, 0.5}, {0.5, 0, 0.5}, {0.7, 0}})
    market.dividends.push_back({.years = years, .cash = cash, .fraction = fraction});
  const std::vector<Event> events = market::Resolve(market, {}).value().events;
  ASSERT_EQ(events.size(), 3);
  const auto fields = [](const Event& e) {
    return std::array{e.years, e.rate, e.yield, e.cash, e.fraction};
  };
  EXPECT_EQ(fields(events[0]), (std::array{0.25, 0.01, 0.03, 0.0, 0.0}));
  EXPECT_EQ(fields(events[1]), (std::array{0.5, 0.01, 0.04, 3.0, 0.75}));
  EXPECT_EQ(fields(events[2]), (std::array{kInfinity, 0.02, 0.04, 0.0, 0.0}));
}

// Extrapolation needs the fine grid to halve every step of the coarse one.
TEST(TimePlanTest, BothGridsCoverTheLifeInTheSameSegments) {
  const std::vector<Event> events = {
      {1e-9, 0, 0, 1}, {0.2, 0.01}, {0.4, 0, 0, 1}, {1 - 1e-12, 0.02}, {1, 0, 0, 1}};
  const Problem problem = {
      .spot = 100, .years = 1, .vol = 1, .exercise = Exercise::kOneBoundary, .call = true};
  const Timeline timeline(events.data(), static_cast<int>(events.size()));
  const auto half_steps = [](const Steps<double>& steps) {
    return steps.solves + steps.end_whole - steps.first_whole;
  };
  double years = 0;
  int dividends = 0;
  for (TimePlan<double> plan(problem, timeline); !plan.done();) {
    const Segment<double> segment = plan.Next();
    const Steps<double> long_steps = segment.On(1);
    const Steps<double> short_steps = segment.On(2);
    EXPECT_EQ(half_steps(short_steps), 2 * half_steps(long_steps));
    EXPECT_DOUBLE_EQ(2 * short_steps.variance, long_steps.variance);
    years += half_steps(long_steps) * long_steps.variance;
    dividends += segment.pays() ? 1 : 0;
  }
  EXPECT_NEAR(years, 1, 1e-14);
  EXPECT_EQ(dividends, 3);
}

TEST(TotalTest, AFailedOptionSpoilsATotalOnlyIfItIsHeld) {
  constexpr auto kOk = OptionStatus::kOk;
  constexpr auto kExpired = OptionStatus::kExpired;
  std::vector<OptionStatus> statuses = {kOk, kExpired, kOk, kExpired, kOk, kOk};
  std::vector<double> prices = {1, kNan, 3, kNan, 5, 6};
  std::vector<OptionStatus> total_statuses(2);
  std::vector<double> totals(2);
  pricing::Total({statuses, prices}, std::vector{10.0, 0.0, -1.0}, {total_statuses, totals});
  EXPECT_EQ(total_statuses, (std::vector{kOk, kExpired}));
  EXPECT_EQ(totals[0], 7);
  EXPECT_TRUE(std::isnan(totals[1]));
}

}  // namespace
}  // namespace theo::numerics
