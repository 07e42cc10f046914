// What a case may say, and the cells that it paints.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <utility>

#include "tests/gas/harness.h"

namespace theo::testing {
namespace {

using gas::Case;
using gas::CellType;
using gas::EdgeType;
using gas::Field;
using gas::Precision;

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

TEST(GasCaseTest, AWrongCaseNamesItsField) {
  const std::pair<const char*, void (*)(Case&)> wrongs[] = {
      {"grid.cells.y ", [](Case& c) { c.grid.cells[1] = 0; }},
      {"grid.cells ", [](Case& c) { c.grid.cells.fill(1'000'000'000); }},
      {"grid.size.z ", [](Case& c) { c.grid.size[2] = -1; }},
      {"background.density ", [](Case& c) { c.background.density = 0; }},
      {"background.density ", [](Case& c) { c.background.density = 1e-40; }},
      {"background.velocity.y ", [](Case& c) { c.background.velocity[1] = kNan; }},
      {"background.pressure is lost", [](Case& c) { c.background.velocity[0] = 1e4; }},
      {"background.gamma ", [](Case& c) { c.background.gamma = 1; }},
      {"background.reactant ", [](Case& c) { c.background.reactant = 1.5; }},
      {"edges.x_high.type ", [](Case& c) { c.edges[0].type = EdgeType::kPeriodic; }},
      {"edges.y_low.state.density ", [](Case& c) { c.edges[2].type = EdgeType::kInflow; }},
      {"edges.z_low.type ", [](Case& c) { c.edges[4] = {EdgeType::kInflow, c.background}; }},
      {"regions[0].state.pressure ", [](Case& c) { c.regions[0].state.pressure = -1; }},
      {"regions[0].sphere.radius ", [](Case& c) { c.regions[0].shape = gas::Sphere{}; }},
      {"regions[0].box.high.x ", [](Case& c) { c.regions[0].shape = gas::Box{{1, 0, 0}, {}}; }},
      {"regions[0].cylinder.end ", [](Case& c) { c.regions[0].shape = gas::Cylinder{{}, {}, 1}; }},
      {"regions[0] holds no cell", [](Case& c) { c.regions[0].shape = gas::Sphere{{5, 0, 0}, 1}; }},
      {"physics.gas_constant ", [](Case& c) { c.physics.gas_constant = 0; }},
      {"physics.viscosity ", [](Case& c) { c.physics.viscosity = -1; }},
      {"physics.reaction.rate ", [](Case& c) { c.physics.reaction.rate = kNan; }},
      {"end_time ", [](Case& c) { c.end_time = -1; }},
      {"max_steps ", [](Case& c) { c.max_steps = -1; }},
      {"courant ", [](Case& c) { c.courant = 2; }},
      {"snapshot_interval ", [](Case& c) { c.snapshot_interval = 1e-9; }},
      {"fields.density has 3 values", [](Case& c) { c.fields[Field::kDensity] = {1, 1, 1}; }},
      {"fields.temperature ", [](Case& c) { c.fields[Field::kTemperature].assign(4, 1); }},
      {"fields.cell_type in cell (0, 1, 0) ",
       [](Case& c) { c.fields[Field::kCellType] = {1, 1, 2.5, 1}; }},
  };
  Case good = StillGas({2, 2, 1}, Precision::kFloat);
  good.regions = {{gas::Box{{}, {1, 1, 1}}, CellType::kGas, good.background}};
  Must(gas::Validate(good));
  for (const auto& [start, spoil] : wrongs) {
    Case problem = good;
    spoil(problem);
    const absl::Status status = gas::Validate(problem);
    EXPECT_TRUE(absl::IsInvalidArgument(status) && status.message().find(start) == 0)
        << start << ": " << status;
  }
}

TEST(GasCaseTest, FieldsThatLoseThePressureAreRefusedByCell) {
  Case problem = StillGas({3, 1, 1}, Precision::kFloat);
  problem.fields[Field::kVelocityZ] = {0, 0, 1e4};
  EXPECT_EQ(gas::NewCpuDevice()
                ->NewVolume(problem, {}, {})
                .status()
                .message()
                .find("fields: the pressure in cell (2, 0, 0)"),
            0);
}

TEST(GasCaseTest, RegionsHaveTheirVolumesAndLaterOnesPrevail) {
  constexpr double kPi = std::numbers::pi;
  Case problem = StillGas({100, 80, 60}, Precision::kFloat);
  problem.regions = {{gas::Box{{0, 0, -1}, {0.5, 1, 2}}, CellType::kWall},
                     {gas::Sphere{{0.25, 0.5, 0.5}, 0.2}, CellType::kSolid},
                     {gas::Cylinder{{0.65, 0.2, 0.3}, {0.85, 0.8, 0.6}, 0.1},
                      CellType::kConstantGas, problem.background}};
  const auto cpu = gas::NewCpuDevice();
  const auto types = Simulation(*cpu, problem).Read(Field::kCellType);
  const auto volume = [&](CellType type) {
    return static_cast<double>(std::ranges::count(types, static_cast<int>(type))) / types.size();
  };
  EXPECT_NEAR(volume(CellType::kSolid) / (4 * kPi * 0.008 / 3), 1, 0.01);
  EXPECT_NEAR(volume(CellType::kConstantGas) / (kPi * 0.01 * 0.7), 1, 0.01);
  EXPECT_DOUBLE_EQ(volume(CellType::kWall) + volume(CellType::kSolid), 0.5);
}

TEST(GasCaseTest, AVolumeOfAnySizeIsWeighedWithoutAllocating) {
  const Case problem = StillGas({100'000, 100'000, 100'000}, Precision::kDouble);
  Must(gas::Validate(problem));
  EXPECT_NEAR(Must(gas::NewCpuDevice()->Needs(problem, {})).host_bytes / 112e15, 1, 1e-9);
}

}  // namespace
}  // namespace theo::testing
