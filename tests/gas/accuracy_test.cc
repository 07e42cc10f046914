// Inviscid flow against exact solutions and conservation laws.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <numeric>
#include <random>
#include <sstream>
#include <string>
#include <vector>

#include "tests/gas/harness.h"
#include "tests/gas/riemann.h"
#include "tests/support/paths.h"

namespace theo::testing {
namespace {

using gas::CellType;
using gas::EdgeType;
using gas::Field;
using gas::Precision;

constexpr std::array kPrecisions{Precision::kFloat, Precision::kDouble};

struct Tube {
  std::string name;
  RiemannSolution::Side left;
  RiemannSolution::Side right;
  double diaphragm, end_time, star_pressure, star_velocity, star_left, star_right, error_limit;
};

std::vector<Tube> Tubes() {
  std::ifstream file(ProjectFile("tests/data/shock_tubes.csv"));
  std::vector<Tube> tubes;
  std::string line;
  for (std::getline(file, line); std::getline(file, line);) {
    std::replace(line.begin(), line.end(), ',', ' ');
    Tube& t = tubes.emplace_back();
    std::istringstream(line) >> t.name >> t.left.density >> t.left.velocity >> t.left.pressure >>
        t.right.density >> t.right.velocity >> t.right.pressure >> t.diaphragm >> t.end_time >>
        t.star_pressure >> t.star_velocity >> t.star_left >> t.star_right >> t.error_limit;
  }
  EXPECT_EQ(tubes.size(), 6);
  return tubes;
}

// Cells across the tube are so wide that they hardly shorten the step.
gas::Case TubeCase(const Tube& tube, int axis, int64_t across, Precision precision) {
  const auto state = [&](const RiemannSolution::Side& side) {
    gas::State result{.density = side.density, .pressure = side.pressure};
    result.velocity[axis] = side.velocity;
    return result;
  };
  gas::Case problem{.grid = {{across, across, across}, {10, 10, 10}},
                    .background = state(tube.right),
                    .end_time = tube.end_time,
                    .precision = precision};
  problem.grid.cells[axis] = 400;
  problem.grid.size[axis] = 1;
  gas::Box left{.high = problem.grid.size};
  left.high[axis] = tube.diaphragm;
  problem.regions = {{left, CellType::kGas, state(tube.left)}};
  problem.edges[2 * axis].type = problem.edges[2 * axis + 1].type = EdgeType::kOutflow;
  return problem;
}

double TubeError(const Tube& tube, int axis, const Simulation& run) {
  constexpr int kPoints = 32;
  const RiemannSolution exact(tube.left, tube.right, 1.4);
  const std::vector<double> averages = Sample(run.problem.grid, [&](const gas::Vector& centre) {
    double sum = 0;
    for (int i = 0; i < kPoints; ++i) {
      const double x = centre[axis] + ((i + 0.5) / kPoints - 0.5) / 400;
      sum += exact.Density((x - tube.diaphragm) / tube.end_time);
    }
    return sum / kPoints;
  });
  const std::vector<double> density = run.Read(Field::kDensity);
  return std::transform_reduce(density.begin(), density.end(), averages.begin(), 0.0, std::plus(),
                               [](double a, double b) { return std::abs(a - b); }) /
         density.size();
}

struct Totals {
  double mass = 0;
  double energy = 0;  // With what the reactant has yet to release.
};

Totals TotalsOf(const Simulation& run) {
  const auto density = run.Read(Field::kDensity);
  const auto pressure = run.Read(Field::kPressure);
  const auto gamma = run.Read(Field::kGamma);
  const auto reactant = run.Read(Field::kReactant);
  const auto u = run.Read(Field::kVelocityX);
  const auto v = run.Read(Field::kVelocityY);
  const auto w = run.Read(Field::kVelocityZ);
  Totals totals;
  for (size_t i = 0; i < density.size(); ++i) {
    totals.mass += density[i];
    totals.energy += pressure[i] / (gamma[i] - 1) +
                     density[i] * ((u[i] * u[i] + v[i] * v[i] + w[i] * w[i]) / 2 +
                                   reactant[i] * run.problem.physics.reaction.heat_release);
  }
  return totals;
}

TEST(RiemannSolutionTest, GivesTheTabulatedStarStates) {
  for (const Tube& tube : Tubes()) {
    SCOPED_TRACE(tube.name);
    const RiemannSolution exact(tube.left, tube.right, 1.4);
    EXPECT_NEAR(exact.star_pressure() / tube.star_pressure, 1, 1e-9);
    EXPECT_NEAR(exact.star_velocity(), tube.star_velocity, 1e-9);
    EXPECT_NEAR(exact.Density(tube.star_velocity - 1e-6) / tube.star_left, 1, 1e-9);
    EXPECT_NEAR(exact.Density(tube.star_velocity + 1e-6) / tube.star_right, 1, 1e-9);
  }
}

using GasAccuracyTest = GasBackendTest;

TEST_P(GasAccuracyTest, ShockTubesAreWithinTheirLimitsAlongEachAxis) {
  for (const Tube& tube : Tubes()) {
    for (int axis = 0; axis < 3; ++axis) {
      for (const auto& [across, precision] :
           {std::pair{1, Precision::kFloat}, {1, Precision::kDouble}, {2, Precision::kFloat}}) {
        Simulation run(device(), TubeCase(tube, axis, across, precision));
        EXPECT_EQ(run.Finish().clock.time, tube.end_time);
        EXPECT_LE(TubeError(tube, axis, run), tube.error_limit)
            << tube.name << " along " << axis << ", " << across << " across";
      }
    }
  }
}

TEST_P(GasAccuracyTest, AClosedBoxKeepsItsMassAndEnergy) {
  for (const Precision precision : kPrecisions) {
    for (const EdgeType edges : {EdgeType::kReflecting, EdgeType::kPeriodic}) {
      for (const bool all_physics : {false, true}) {
        gas::Case problem = Everything({19, 14, 11}, precision, edges, all_physics, 200);
        std::ranges::replace(problem.fields[Field::kCellType], 2.0, 1.0);
        Simulation run(device(), problem);
        const Totals before = TotalsOf(run);
        const auto density = run.Read(Field::kDensity);
        const Totals after = TotalsOf(run.Finish());
        const double round_off = precision == Precision::kFloat ? 2e-7 : 1e-14;
        EXPECT_NEAR(after.mass / before.mass, 1, round_off);
        EXPECT_NEAR(after.energy / before.energy, 1, round_off);
        EXPECT_GT(LargestDifference(run.Read(Field::kDensity), density), 0.3);
      }
    }
  }
}

TEST_P(GasAccuracyTest, NoiseInGasAtRestDoesNotGrow) {
  constexpr double kNoise = 1e-5;
  std::mt19937 random(1);
  for (const auto& cells : {std::array<int64_t, 3>{200, 1, 1}, {24, 1, 20}, {12, 10, 11}}) {
    for (const double gamma : {1.1, 1.4, 3.0, 7.0}) {
      gas::Case problem = StillGas(cells, gamma == 1.4 ? Precision::kFloat : Precision::kDouble);
      problem.background.gamma = gamma;
      problem.max_steps = 1000;
      problem.fields[Field::kPressure] = Sample(problem.grid, [&](const gas::Vector&) {
        return 1 + std::uniform_real_distribution(-kNoise, kNoise)(random);
      });
      Simulation run(device(), problem);
      EXPECT_EQ(run.Finish().clock.step, 1000);
      EXPECT_LT(LargestDifference(run.Read(Field::kPressure), 1), kNoise) << gamma;
      EXPECT_LT(LargestDifference(run.Read(Field::kVelocityX), 0), kNoise) << gamma;
    }
  }
}

TEST_P(GasAccuracyTest, AMovingContactBetweenTwoGammasKeepsItsPressure) {
  for (const auto& cells : {std::array<int64_t, 3>{400, 1, 1}, {20, 18, 16}}) {
    for (const double density : {0.138, 0.001}) {
      gas::Case problem = StillGas(cells, Precision::kFloat);
      SetEdges(problem, EdgeType::kPeriodic);
      problem.end_time = density < 0.01 ? 0.1 : 0.5;
      problem.background.velocity = {1, -0.5, 0.25};
      problem.regions = {{gas::Sphere{{0.5, 0.5, 0.5}, 0.25},
                          CellType::kGas,
                          {density, problem.background.velocity, 1, 5.0 / 3}}};
      Simulation run(device(), problem);
      const auto gamma = run.Read(Field::kGamma);
      run.Finish();
      EXPECT_LT(LargestDifference(run.Read(Field::kPressure), 1), 1e-4);
      EXPECT_LT(LargestDifference(run.Read(Field::kVelocityY), -0.5), 1e-4);
      EXPECT_GT(LargestDifference(run.Read(Field::kGamma), gamma), 0.15);
    }
  }
}

// Gas at Mach 3 meets a wall, and a shock runs back with the star state of two such streams.
TEST_P(GasAccuracyTest, AStreamStopsAtEveryKindOfWall) {
  const gas::State stream{.density = 1.4, .velocity = {0, 3, 0}, .pressure = 1};
  const RiemannSolution exact({1.4, 3, 1}, {1.4, -3, 1}, 1.4);
  for (const CellType wall : {CellType::kGas, CellType::kWall, CellType::kSolid}) {
    gas::Case problem = StillGas({1, 200, 1}, Precision::kFloat);
    problem.background = stream;
    problem.end_time = 0.5;
    problem.edges[2] = {EdgeType::kInflow, stream};
    problem.regions = {{gas::Box{{0, 0.95, 0}, {1, 1, 1}}, wall, stream}};
    Simulation run(device(), problem);
    EXPECT_NEAR(run.Finish().Read(Field::kPressure)[160] / exact.star_pressure(), 1, 0.005);
    EXPECT_NEAR(run.Read(Field::kVelocityY)[160], 0, 0.01);
    EXPECT_FLOAT_EQ(run.Read(Field::kVelocityY)[40], 3);
  }
}

TEST_P(GasAccuracyTest, AnInflowOrConstantGasFlushesATube) {
  const gas::State jet{
      .density = 2, .velocity = {-30, 1, 0}, .pressure = 3, .gamma = 1.3, .reactant = 0.75};
  for (const bool by_edge : {true, false}) {
    gas::Case problem = StillGas({50, 1, 1}, Precision::kDouble);
    problem.end_time = 0.3;
    SetEdges(problem, EdgeType::kOutflow);
    if (by_edge) {
      problem.edges[1] = {EdgeType::kInflow, jet};
    } else {
      problem.regions = {{gas::Box{{0.9, 0, 0}, {1, 1, 1}}, CellType::kConstantGas, jet}};
    }
    Simulation run(device(), problem);
    run.Finish();
    EXPECT_LT(LargestDifference(run.Read(Field::kDensity), 2), 1e-6);
    EXPECT_LT(LargestDifference(run.Read(Field::kVelocityX), -30), 1e-6);
    EXPECT_LT(LargestDifference(run.Read(Field::kVelocityY), 1), 1e-6);
    EXPECT_LT(LargestDifference(run.Read(Field::kPressure), 3), 1e-5);
    EXPECT_LT(LargestDifference(run.Read(Field::kGamma), 1.3), 1e-6);
    EXPECT_LT(LargestDifference(run.Read(Field::kReactant), 0.75), 1e-6);
  }
}

// Sedov's solution for gamma 1.4 has the shock at 1.033 (E t^2 / density)^(1/5).
TEST_P(GasAccuracyTest, APointBlastIsRoundAndHasSedovsRadius) {
  constexpr int kCells = 32;
  constexpr double kCorner = 2.0 / kCells;
  gas::Case problem = StillGas({kCells, kCells, kCells}, Precision::kFloat);
  problem.background.pressure = 1e-5;
  problem.regions = {{gas::Box{{}, {kCorner, kCorner, kCorner}},
                      CellType::kGas,
                      {.density = 1, .pressure = 0.4 / std::pow(2 * kCorner, 3)}}};
  problem.end_time = std::pow(0.8 / 1.033, 2.5);
  Simulation run(device(), problem);
  const auto density = run.Finish().Read(Field::kDensity);
  for (const auto& [stride, length] : {std::pair{1, 1.0},
                                       {kCells * kCells, 1.0},
                                       {1 + kCells + kCells * kCells, std::sqrt(3.0)}}) {
    int peak = 0;
    for (int i = 1; i < kCells; ++i) {
      if (density[i * stride] > density[peak * stride]) peak = i;
    }
    EXPECT_NEAR((peak + 0.5) * length / kCells, 0.8, 1.0 / kCells) << stride;
  }
}

// Each fails in its first step at the usual Courant number. They are held to the limits of the
// milder tubes that they resemble, the left blast and Sod's.
TEST_P(GasAccuracyTest, TheAutomaticStepSurvivesViolentStarts) {
  for (const Tube& tube : {Tube{.left = {1, 0, 1e9},
                                .right = {1, 0, 1},
                                .diaphragm = 0.5,
                                .end_time = 1.2e-5,
                                .error_limit = 0.127},
                           Tube{.left = {1, 0, 0.1},
                                .right = {1e-3, 0, 1e-10},
                                .diaphragm = 0.3,
                                .end_time = 0.4,
                                .error_limit = 0.0076}}) {
    gas::Case problem = TubeCase(tube, 0, 1, Precision::kFloat);
    EXPECT_LE(TubeError(tube, 0, Simulation(device(), problem).Finish()), tube.error_limit);
    problem.courant = 0.4;
    EXPECT_THROW(Simulation(device(), problem).Finish(), std::runtime_error);
  }
}

THEO_GAS_BACKENDS(GasAccuracyTest, "cpu", "cuda");

}  // namespace
}  // namespace theo::testing
