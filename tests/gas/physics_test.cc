// Viscosity, conduction, diffusion and the reaction against their exact rates.
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <numeric>
#include <vector>

#include "tests/gas/harness.h"

namespace theo::testing {
namespace {

using gas::CellType;
using gas::EdgeType;
using gas::Field;
using gas::Precision;
using std::numbers::pi;

// One period along each axis of a periodic unit cube that has more than a few cells.
class Wave {
 public:
  explicit Wave(const std::array<int64_t, 3>& cells) : grid_{cells} {
    for (int axis = 0; axis < 3; ++axis) number_[axis] = cells[axis] > 3 ? 2 * pi : 0;
  }

  gas::Case NewCase() const {
    gas::Case problem = StillGas(grid_.cells, Precision::kFloat);
    SetEdges(problem, EdgeType::kPeriodic);
    problem.background.density = 2;
    return problem;
  }

  double NumberSquared() const { return Phase(number_); }

  std::vector<double> Values(double mean, double amplitude) const {
    return Sample(grid_,
                  [&](const gas::Vector& x) { return mean + amplitude * std::sin(Phase(x)); });
  }

  double Amplitude(const std::vector<double>& values) const {
    const std::vector<double> sine = Values(0, 1);
    return 2 * std::inner_product(sine.begin(), sine.end(), values.begin(), 0.0) / values.size();
  }

 private:
  double Phase(const gas::Vector& x) const {
    return std::inner_product(x.begin(), x.end(), number_.begin(), 0.0);
  }

  gas::Grid grid_;
  gas::Vector number_;
};

// Along each axis, alone and in a volume, and across a diagonal.
const std::array<std::array<int64_t, 3>, 7> kWaveGrids{
    {{64, 1, 1}, {1, 64, 1}, {1, 1, 64}, {64, 2, 2}, {2, 64, 2}, {2, 2, 64}, {48, 1, 48}}};

class GasPhysicsTest : public GasBackendTest {
 protected:
  // Over the given share of the time in which it should fall by a factor of e.
  void ExpectDecay(const Wave& wave, gas::Case problem, Field field, double rate,
                   double share = 1) const {
    problem.end_time = share / rate;
    Simulation run(device(), problem);
    const double before = wave.Amplitude(run.Read(field));
    const double after = wave.Amplitude(run.Finish().Read(field));
    EXPECT_NEAR(std::log(before / after) / share, 1, 0.02)
        << ::testing::PrintToString(problem.grid.cells);
  }
};

TEST_P(GasPhysicsTest, AShearWaveDecaysAtTheViscousRate) {
  for (const auto& cells : kWaveGrids) {
    const Wave wave(cells);
    gas::Case problem = wave.NewCase();
    problem.physics.viscosity = 0.05;
    const Field across = VelocityField(cells[1] > 3 ? 2 : 1);
    problem.fields[across] = wave.Values(0, 0.01);
    ExpectDecay(wave, problem, across, 0.05 / 2 * wave.NumberSquared());
  }
}

// Without the stress's cross derivatives this would decay a sixth faster. The pressure is low so
// that q, which grows with the speed of sound, adds little.
TEST_P(GasPhysicsTest, AnObliqueShearWaveNeedsTheWholeStress) {
  for (int first = 0; first < 3; ++first) {
    for (const int64_t depth : {1, 2}) {
      const int second = (first + 1) % 3;
      std::array<int64_t, 3> cells{depth, depth, depth};
      cells[first] = cells[second] = 32;
      const Wave wave(cells);
      gas::Case problem = wave.NewCase();
      problem.background.pressure = 0.01;
      problem.physics.viscosity = 0.2;
      problem.fields[VelocityField(first)] = wave.Values(0, 1e-3);
      problem.fields[VelocityField(second)] = wave.Values(0, -1e-3);
      ExpectDecay(wave, problem, VelocityField(first), 0.2 / 2 * wave.NumberSquared());
    }
  }
}

// With next to no pressure, nothing but the stress acts on a wave of compression.
TEST_P(GasPhysicsTest, ACompressionDecaysAtFourThirdsOfTheViscousRate) {
  for (const auto& cells : {std::array<int64_t, 3>{64, 1, 1}, {28, 28, 28}}) {
    const Wave wave(cells);
    gas::Case problem = wave.NewCase();
    problem.background.pressure = 1e-4;
    problem.physics.viscosity = 0.2;
    for (int axis = 0; axis < 3; ++axis) problem.fields[VelocityField(axis)] = wave.Values(0, 1e-4);
    ExpectDecay(wave, problem, Field::kVelocityX, 4.0 / 3 * 0.2 / 2 * wave.NumberSquared(), 0.5);
  }
}

// Sound evens out the pressure far sooner than heat spreads, so the heat capacity is c_p. The
// start also sets off a sound wave, which is the weaker the higher the pressure.
TEST_P(GasPhysicsTest, ATemperatureWaveDecaysAtTheConductiveRate) {
  for (const auto& cells : kWaveGrids) {
    const Wave wave(cells);
    gas::Case problem = wave.NewCase();
    problem.background.pressure = 512;
    problem.physics = {.gas_constant = 3, .conductivity = 0.4};
    problem.fields[Field::kDensity] = wave.Values(2, 0.02);
    const double heat_capacity = 3 * 1.4 / 0.4;
    ExpectDecay(wave, problem, Field::kTemperature,
                0.4 / (2 * heat_capacity) * wave.NumberSquared());
  }
}

TEST_P(GasPhysicsTest, AWaveOfReactantDecaysAtTheDiffusiveRate) {
  for (const auto& cells : kWaveGrids) {
    const Wave wave(cells);
    gas::Case problem = wave.NewCase();
    problem.physics.diffusivity = 0.03;
    problem.fields[Field::kReactant] = wave.Values(0.5, 0.4);
    ExpectDecay(wave, problem, Field::kReactant, 0.03 * wave.NumberSquared());
  }
}

// Between solids, half a period of shear decays; between walls, a stream slides on untouched.
TEST_P(GasPhysicsTest, GasSticksToASolidAndSlipsAlongAWall) {
  for (int axis = 0; axis < 3; ++axis) {
    const Field along = VelocityField((axis + 1) % 3);
    gas::Case problem = StillGas({2, 2, 2}, Precision::kDouble);
    SetEdges(problem, EdgeType::kPeriodic);
    problem.grid.cells[axis] = 25;
    problem.grid.size[axis] = 25.0 / 24;
    problem.physics = {.viscosity = 0.1, .conductivity = 0.1};
    problem.end_time = 1 / (0.1 * pi * pi);
    gas::Box plate{.high = problem.grid.size};
    plate.low[axis] = 1;

    problem.regions = {{plate, CellType::kSolid}};
    problem.fields[along] =
        Sample(problem.grid, [&](const gas::Vector& x) { return 0.01 * std::sin(pi * x[axis]); });
    Simulation stuck(device(), problem);
    const double before = std::ranges::max(stuck.Read(along));
    EXPECT_NEAR(std::log(before / std::ranges::max(stuck.Finish().Read(along))), 1, 0.02);

    problem.regions = {{plate, CellType::kWall}};
    problem.fields[along].assign(100, 0.5);
    Simulation sliding(device(), problem);
    const auto state = sliding.State();
    EXPECT_EQ(sliding.Finish().State(), state);
  }
}

TEST_P(GasPhysicsTest, AReactionWithNoHeatFollowsArrhenius) {
  gas::Case problem = StillGas({4, 3, 2}, Precision::kFloat);
  problem.background = {.density = 2, .pressure = 3, .reactant = 0.8};
  problem.physics = {.gas_constant = 0.5, .reaction = {1e9, 60, 0}};
  problem.end_time = 1;
  Simulation run(device(), problem);
  const double expected = 0.8 * std::exp(-1e9 * std::exp(-60.0 / 3));
  EXPECT_LT(LargestDifference(run.Finish().Read(Field::kReactant), expected), 1e-4 * expected);
}

// The time to burn to a fraction y is the integral of dY / (k(T(Y)) Y). One cell has no wave to
// shorten its steps, so the reaction must set them.
TEST_P(GasPhysicsTest, AThermalExplosionKeepsTimeAndReleasesItsHeat) {
  constexpr gas::Reaction kReaction{.rate = 1e4, .activation_temperature = 12, .heat_release = 10};
  const auto temperature = [&](double y) { return 1 + 0.4 * kReaction.heat_release * (1 - y); };
  for (const auto& cells : {std::array<int64_t, 3>{1, 1, 1}, {3, 3, 3}}) {
    gas::Case problem = StillGas(cells, Precision::kFloat);
    problem.background.reactant = 1;
    problem.physics.reaction = kReaction;
    problem.end_time = 10;
    Simulation run(device(), problem);
    int checked = 0;
    const auto check = [&](const gas::Clock& clock) {
      const double y = run.Read(Field::kReactant)[0];
      if (y < 0.01) return;
      constexpr int kPoints = 2000;
      double time = 0;
      for (int i = 0; i < kPoints; ++i) {
        const double at = y + (1 - y) * (i + 0.5) / kPoints;
        time += (1 - y) / kPoints / at / kReaction.rate *
                std::exp(kReaction.activation_temperature / temperature(at));
      }
      EXPECT_NEAR(clock.time / time, 1, 0.02) << y;
      checked += y < 0.5;
    };
    for (run.problem.max_steps = 1; run.clock.time < problem.end_time; ++run.problem.max_steps) {
      check(run.Finish().clock);
    }
    EXPECT_GT(checked, 3);
    EXPECT_LT(LargestDifference(run.Read(Field::kTemperature), temperature(0)), 1e-4);
  }
}

THEO_GAS_BACKENDS(GasPhysicsTest, "cpu", "cuda");

}  // namespace
}  // namespace theo::testing
