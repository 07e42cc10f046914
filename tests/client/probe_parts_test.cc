#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <vector>

#include "client/probe/histogram.h"
#include "client/probe/schedule.h"

namespace theo::probe {
namespace {

using std::chrono::microseconds;
using std::chrono::nanoseconds;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

TEST(HistogramTest, KeepsThreeDigitsAtEveryScale) {
  for (std::int64_t nanos = 1; nanos < 10'000'000'000'000; nanos = nanos * 3 / 2 + 1) {
    Histogram histogram;
    histogram.Record(nanoseconds(nanos));
    histogram.Record(nanoseconds(10 * nanos));
    EXPECT_GE(histogram.PercentileUs(0.5), nanos / 1e3);
    EXPECT_LE(histogram.PercentileUs(0.5), 1.001 * nanos / 1e3);
    EXPECT_EQ(histogram.PercentileUs(1), 10 * nanos / 1e3);
  }
}

TEST(HistogramTest, RanksOverItsParts) {
  Histogram odd;
  Histogram even;
  for (int us = 1; us <= 1000; ++us) (us % 2 == 1 ? odd : even).Record(microseconds(us));
  odd.Add(even);
  EXPECT_EQ(odd.count(), 1000);
  EXPECT_NEAR(odd.PercentileUs(0.5), 500, 0.5);
  EXPECT_NEAR(odd.PercentileUs(0.99), 990, 0.99);
  EXPECT_NEAR(odd.PercentileUs(0.999), 999, 0.99);
  EXPECT_DOUBLE_EQ(odd.mean_us(), 500.5);
}

TEST(HistogramTest, WritesTheTextFormatOfHdrHistogram) {
  Histogram histogram;
  for (const int nanos : {500, 1000, 1500, 2000}) histogram.Record(nanoseconds(nanos));
  const std::string text = histogram.ToHdrText();
  EXPECT_THAT(text,
              ::testing::StartsWith("       Value     Percentile TotalCount 1/(1-Percentile)\n\n"
                                    "       0.500 0.000000000000          1           1.00\n"));
  EXPECT_THAT(text, HasSubstr("       1.000 0.500000000000          2           2.00\n"
                              "       1.500 0.550000000000          3           2.22\n"));
  EXPECT_THAT(text, HasSubstr("       2.000 1.000000000000          4\n"
                              "#[Mean    =        1.250, StdDeviation   =        0.559]\n"
                              "#[Max     =        2.000, Total count    =            4]\n"));
}

std::vector<double> DueMilliseconds(const Options& options, int connection = 0) {
  std::vector<double> times;
  for (Schedule schedule(options, connection); !schedule.done(); schedule.Advance()) {
    times.push_back(schedule.due().count() / 1e6);
  }
  return times;
}

TEST(ScheduleTest, HasExactlyRateTimesSecondsArrivals) {
  for (const double rate : {3.0, 7.0, 300.0, 2000.0, 49'000.0}) {
    EXPECT_EQ(DueMilliseconds({.rate_per_second = rate, .seconds = 3}).size(), 3 * rate);
  }
}

TEST(ScheduleTest, WarmUpComesBeforeZeroAndGroupsFallDueTogether) {
  EXPECT_THAT(DueMilliseconds({.seconds = 0.004, .warmup_seconds = 0.002, .group = 2}),
              ElementsAre(-2, -2, 0, 0, 2, 2));
}

TEST(ScheduleTest, ConnectionsShareTheRateAndTakeTurns) {
  const Options options = {.connections = 2, .seconds = 0.004};
  EXPECT_THAT(DueMilliseconds(options, 0), ElementsAre(0, 2));
  EXPECT_THAT(DueMilliseconds(options, 1), ElementsAre(1, 3));
  EXPECT_THAT(UnderlyingsOf(options, 1), ElementsAre(0));
  EXPECT_THAT(UnderlyingsOf({.underlyings = 5, .connections = 2}, 1), ElementsAre(1, 3));
}

TEST(ScheduleTest, IdleGapsAreTakenInTurn) {
  EXPECT_THAT(DueMilliseconds({.seconds = 4.5, .idle_gaps_seconds = {1, 2}, .burst = 2}),
              ElementsAre(0, 1, 1001, 1002, 3002, 3003, 4003, 4004));
}

TEST(ScheduleTest, PoissonGapsAreExponential) {
  const std::vector<double> times =
      DueMilliseconds({.seconds = 40, .arrivals = Arrivals::kPoisson});
  EXPECT_NEAR(times.size(), 40'000, 800);
  double long_gaps = 0;
  for (std::size_t i = 1; i < times.size(); ++i) long_gaps += times[i] - times[i - 1] > 2;
  EXPECT_NEAR(long_gaps / times.size(), std::exp(-2), 0.01);
}

}  // namespace
}  // namespace theo::probe
