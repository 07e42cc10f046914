#include "server/mpi/balance.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <functional>
#include <numeric>
#include <random>

namespace theo::mpi {
namespace {

using ::testing::ElementsAre;
using ::testing::Optional;
using Speeds = std::vector<double>;

TEST(Partition, FollowsTheSpeedsAndLeavesEachRankASlab) {
  EXPECT_THAT(SplitBySpeed(11, Speeds{1, 1, 1}), ElementsAre(4, 4, 3));
  EXPECT_THAT(SplitBySpeed(70, Speeds{2, 1, 2, 2}), ElementsAre(20, 10, 20, 20));
  EXPECT_THAT(SplitBySpeed(20, Speeds{1e-9, 1, 1e-9}), ElementsAre(2, 16, 2));
  EXPECT_THAT(SplitBySpeed(1, Speeds{1}), ElementsAre(1));
  EXPECT_EQ(LayersOf({4, 2, 3}, 2).first, 6);
  EXPECT_EQ(UsableRanks(7, 4), 3);
  EXPECT_EQ(UsableRanks(1, 4), 1);
  EXPECT_EQ(UsableRanks(400, 4), 4);
}

TEST(Partition, IsAsQuickAsAnyOther) {
  std::mt19937 random;
  std::lognormal_distribution<double> speed;
  for (int64_t layers = 6; layers < 60; ++layers) {
    const Speeds speeds = {speed(random), speed(random), speed(random)};
    const auto seconds = [&](double a, double b, double c) {
      return std::max({a / speeds[0], b / speeds[1], c / speeds[2]});
    };
    const Partition found = SplitBySpeed(layers, speeds);
    ASSERT_EQ(std::reduce(found.begin(), found.end()), layers);
    ASSERT_GE(std::ranges::min(found), 2);
    for (int64_t a = 2; a < layers; ++a) {
      for (int64_t b = 2; a + b + 2 <= layers; ++b)
        ASSERT_LE(seconds(found[0], found[1], found[2]), seconds(a, b, layers - a - b));
    }
  }
}

TEST(BetterPartition, NeedsThreeWindowsThatAgree) {
  const auto after = [](const std::vector<Timing>& history) {
    return BetterPartition({30, 30}, history, 0);
  };
  EXPECT_THAT(after({{1, 1}, {1, 2}, {1, 2}, {1, 2}}), Optional(ElementsAre(40, 20)));
  EXPECT_EQ(after({{1, 2}, {1, 2}}), std::nullopt);
  EXPECT_EQ(after({{1, 1}, {1, 1}, {1, 50}}), std::nullopt);
  EXPECT_EQ(after({{1, 3}, {3, 1}, {1, 3}}), std::nullopt);
  EXPECT_EQ(after({{0, 1}, {0, 1}, {0, 1}}), std::nullopt);
}

TEST(BetterPartition, TakesNoLayersFromARankForOneSlowWindow) {
  const std::vector<Timing> history = {{1, 2, 1}, {1.5, 2, 1}, {1, 2, 1}};
  EXPECT_THAT(BetterPartition({100, 100, 100}, history, 0), Optional(ElementsAre(120, 60, 120)));
}

TEST(BetterPartition, FindsAnImbalanceThatNoiseHidesInSomeWindows) {
  std::vector<Timing> history(12, {1, 1.5});
  for (size_t window = 1; window < history.size(); window += 3) history[window] = {1.4, 1.5};
  EXPECT_THAT(BetterPartition({50, 50}, history, 0), Optional(ElementsAre(60, 40)));
  EXPECT_EQ(BetterPartition({50, 50}, history, 2), std::nullopt);
  EXPECT_EQ(BetterPartition({50, 50}, std::span(history).last(11), 0), std::nullopt);
}

TEST(BetterPartition, LeavesASmallImbalance) {
  EXPECT_EQ(BetterPartition({500, 500}, std::vector<Timing>(99, {1, 1.1}), 0), std::nullopt);
  EXPECT_NE(BetterPartition({500, 500}, std::vector<Timing>(99, {1, 1.12}), 0), std::nullopt);
}

TEST(BetterPartition, WaitsUntilTheWasteHasPaidForTheMove) {
  // Each window would have been 2/3 s shorter.
  EXPECT_EQ(BetterPartition({30, 30}, std::vector<Timing>(7, {1, 2}), 5), std::nullopt);
  EXPECT_NE(BetterPartition({30, 30}, std::vector<Timing>(8, {1, 2}), 5), std::nullopt);
}

struct Simulated {
  Partition partition = {100, 100, 100, 100};
  int moves = 0;
  double seconds = 0;
};

// 3,000 steps of 10 ms with 10% noise. `slowdown` is that of rank 1 in a step.
Simulated Simulate(double move_seconds, const std::function<double(int)>& slowdown) {
  const std::unique_ptr<Balancer> balancer = NewBalancer();
  std::mt19937 random;
  std::uniform_real_distribution<double> noise(0.9, 1.1);
  Simulated run;
  for (int step = 0; step < 3000; ++step) {
    Timing timing;
    for (const int64_t layers : run.partition) timing.push_back(1e-4 * layers * noise(random));
    timing[1] *= slowdown(step);
    run.seconds += std::ranges::max(timing);
    if (const auto next = balancer->Observe(run.partition, timing, move_seconds)) {
      run = {*next, run.moves + 1, run.seconds + move_seconds};
    }
  }
  return run;
}

TEST(Balancer, IsStillUnderNoiseAndHiccups) {
  EXPECT_EQ(Simulate(0.1, [](int step) { return step % 50 == 0 ? 20 : 1; }).moves, 0);
}

TEST(Balancer, MovesOnceForASlowRankAndOnceMoreWhenItRecovers) {
  const Simulated slow = Simulate(0.1, [](int) { return 2; });
  EXPECT_EQ(slow.moves, 1);
  EXPECT_NEAR(slow.partition[1], 400 / 7.0, 3);

  const Simulated recovered = Simulate(0.1, [](int step) { return step < 1000 ? 2 : 1; });
  EXPECT_EQ(recovered.moves, 2);
  EXPECT_NEAR(recovered.partition[1], 100, 5);
}

TEST(Balancer, DoesNotChaseWhatChangesFasterThanAMovePays) {
  EXPECT_EQ(Simulate(1, [](int step) { return step / 40 % 2 == 0 ? 1.1 : 0.9; }).moves, 0);
}

}  // namespace
}  // namespace theo::mpi
