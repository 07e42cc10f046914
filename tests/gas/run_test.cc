// A run's course: snapshots, stopping, resuming and unphysical states.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstring>
#include <limits>
#include <span>
#include <stop_token>
#include <vector>

#include "tests/gas/harness.h"

namespace theo::testing {
namespace {

using gas::EdgeType;
using gas::Ending;
using gas::Field;
using gas::Precision;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

gas::Case Tube() {
  gas::Case problem = StillGas({1, 40, 1}, Precision::kFloat);
  problem.regions = {
      {gas::Box{{0, 0.5, 0}, {1, 1, 1}}, gas::CellType::kGas, {.density = 1, .pressure = 10}}};
  problem.end_time = 0.25;
  return problem;
}

using GasRunTest = GasBackendTest;

TEST_P(GasRunTest, SnapshotsFallOnTheirTimesAndAResumedRunHasTheSameBits) {
  gas::Case problem = Tube();
  problem.snapshot_interval = 0.1;
  Simulation run(device(), problem);
  std::vector<double> times;
  Simulation resumed(device(), problem, {.paint = false});
  const auto snapshot = [&](const gas::Clock& clock, bool last) {
    EXPECT_EQ(last, clock.time == 0.25);
    times.push_back(clock.time);
    if (clock.time != 0.1) return absl::OkStatus();
    resumed.clock = clock;
    return resumed.volume->WriteState(0, run.State());
  };
  const gas::Outcome outcome = Must(gas::Run(problem, *run.volume, {}, {.snapshot = snapshot}, {}));
  EXPECT_EQ(outcome.ending, Ending::kEndTime);
  EXPECT_THAT(times, ElementsAre(0, 0.1, 0.2, 0.25));
  EXPECT_EQ(resumed.Finish().clock.step, outcome.clock.step);
  EXPECT_EQ(resumed.State(), run.State());
}

TEST_P(GasRunTest, ManyStepsAtOnceGiveTheBitsOfSingleSteps) {
  Simulation single(device(), Tube());
  for (single.problem.max_steps = 1; single.clock.time < 0.25; ++single.problem.max_steps) {
    ASSERT_EQ(single.Finish().clock.step, single.problem.max_steps);
  }
  EXPECT_EQ(Simulation(device(), Tube()).Finish().State(), single.State());
}

TEST_P(GasRunTest, AStoppedRunKeepsTheStateOfItsClock) {
  gas::Case problem = Tube();
  problem.end_time = 1e6;
  Simulation run(device(), problem);
  std::stop_source stop;
  const auto progress = [&](const gas::Clock& /*clock*/) {
    stop.request_stop();
    return absl::OkStatus();
  };
  const gas::Outcome outcome =
      Must(gas::Run(problem, *run.volume, {}, {progress}, stop.get_token()));
  EXPECT_EQ(outcome.ending, Ending::kStopped);
  problem.max_steps = outcome.clock.step;
  EXPECT_EQ(run.State(), Simulation(device(), problem).Finish().State());
  EXPECT_TRUE(absl::IsCancelled(device().NewVolume(problem, {}, stop.get_token()).status()));
}

// The reaction takes more heat than the gas has.
TEST_P(GasRunTest, AnUnphysicalStepNamesItsCellAndIsNotKept) {
  gas::Case problem = Tube();
  problem.background.reactant = 1;
  problem.physics.reaction = {.rate = 1, .heat_release = -20};
  Simulation run(device(), problem);
  const gas::Outcome outcome = Must(gas::Run(problem, *run.volume, {}, {}, {}));
  ASSERT_EQ(outcome.ending, Ending::kUnphysical);
  ASSERT_GT(outcome.clock.step, 0);
  EXPECT_THAT(outcome.message, HasSubstr("step " + std::to_string(outcome.clock.step + 1) + ","));
  EXPECT_THAT(outcome.message, HasSubstr("not positive in cell (0, " +
                                         std::to_string(outcome.cell->at(1)) + ", 0)"));
  problem.max_steps = outcome.clock.step;
  EXPECT_EQ(run.State(), Simulation(device(), problem).Finish().State());
}

// A step that is far too long empties the cells on both sides of a parting.
TEST_P(GasRunTest, TheVerdictHasTheFirstUnphysicalCell) {
  gas::Case problem = StillGas({33, 25, 4}, Precision::kFloat);
  std::vector<double>& velocity = problem.fields[Field::kVelocityX];
  velocity.resize(33 * 25 * 4);
  const int64_t first = (2 * 25 + 22) * 33 + 30;
  problem.background.pressure = 1e-3;
  for (const int64_t cell : {first, first + 33 * 3 + 10}) velocity[cell + 1] = 1;
  Simulation run(device(), problem);
  const auto state = run.State();
  const gas::Verdict verdict = Must(run.volume->Try(0.1, {}));
  EXPECT_EQ(verdict.fault,
            Must(Simulation(*gas::NewCpuDevice(), problem).volume->Try(0.1, {})).fault);
  EXPECT_NEAR(verdict.cell(), first, 33 * 25 + 2);
  EXPECT_EQ(run.State(), state);
  EXPECT_TRUE(Must(run.volume->Try(1e-4, {})).sound());
}

TEST_P(GasRunTest, ReadsAnyRunOfCellsAndRefusesOthers) {
  Simulation run(device(), Everything({20, 9, 8}, Precision::kDouble, EdgeType::kInflow, true, 1));
  std::vector<double> part(1000);
  const auto bytes = std::as_writable_bytes(std::span(part));
  Must(run.volume->ReadField(Field::kVelocityY, 440, bytes));
  const std::vector<double> whole = run.Read(Field::kVelocityY);
  EXPECT_EQ(part, std::vector(whole.begin() + 440, whole.end()));
  EXPECT_EQ(run.Read(Field::kCellType), run.problem.fields[Field::kCellType]);
  EXPECT_EQ(run.Read(Field::kDensity), run.problem.fields[Field::kDensity]);
  EXPECT_TRUE(absl::IsOutOfRange(run.volume->ReadField(Field::kDensity, 441, bytes)));
  EXPECT_TRUE(absl::IsOutOfRange(run.volume->ReadField(Field::kDensity, -1, bytes)));
  EXPECT_TRUE(absl::IsOutOfRange(run.volume->ReadState(0, bytes)));
}

TEST_P(GasRunTest, RefusesASavedStateThatNoRunCouldLeave) {
  Simulation run(device(), Tube());
  const std::vector<std::byte> good = run.State();
  for (const auto& [part, value] :
       {std::pair{0, 0.F}, {1, 1e6F}, {4, -1.F}, {5, std::numeric_limits<float>::quiet_NaN()}}) {
    std::vector<std::byte> bad = good;
    std::memcpy(&bad[(17 * 7 + part) * sizeof(float)], &value, sizeof(float));
    EXPECT_THAT(run.volume->WriteState(0, bad).ToString(), HasSubstr("in cell (0, 17, 0)"));
    EXPECT_EQ(run.State(), good);
  }
}

THEO_GAS_BACKENDS(GasRunTest, "cpu", "emulated", "cuda");

}  // namespace
}  // namespace theo::testing
