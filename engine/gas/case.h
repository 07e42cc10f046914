// A gas problem as its author states it. Units are any consistent set.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <variant>
#include <vector>

#include "absl/status/status.h"

namespace theo::gas {

using Vector = std::array<double, 3>;  // x, y, z.

// The origin is at 0, and cell (i, j, k) has the index (k * ny + j) * nx + i. An axis of one cell
// is thin: nothing crosses it, and it does not limit the step.
struct Grid {
  std::array<int64_t, 3> cells{1, 1, 1};
  Vector size{1, 1, 1};
};

struct State {
  double density = 0;
  Vector velocity{};
  double pressure = 0;
  double gamma = 1.4;
  double reactant = 0;  // A mass fraction. The rest is product.
};

enum class EdgeType { kReflecting, kOutflow, kPeriodic, kInflow };

struct Edge {
  EdgeType type = EdgeType::kReflecting;
  State state;  // Read for an inflow only.
};

// The numbers are the values of Field::kCellType. A wall is free-slip and a solid is no-slip; both
// are adiabatic. Constant gas keeps its state.
enum class CellType { kGas = 1, kConstantGas = 2, kWall = 3, kSolid = 4 };

struct Box {
  Vector low{};
  Vector high{};
};

struct Sphere {
  Vector center{};
  double radius = 0;
};

struct Cylinder {
  Vector start{};
  Vector end{};
  double radius = 0;
};

// Takes the cells whose centres lie in the shape or on its surface.
struct Region {
  std::variant<Box, Sphere, Cylinder> shape;
  CellType type = CellType::kGas;
  State state;  // Not read for a wall or a solid, which shows the background's state, at rest.
};

// dY/dt = -rate * Y * exp(-activation_temperature / T).
struct Reaction {
  double rate = 0;
  double activation_temperature = 0;
  double heat_release = 0;  // Per unit mass of reactant.
};

// Zero switches an effect off.
struct Physics {
  double gas_constant = 1;  // T = pressure / (density * gas_constant).
  double viscosity = 0;     // Dynamic.
  double conductivity = 0;
  double diffusivity = 0;
  Reaction reaction;
};

enum class Precision { kFloat, kDouble };

enum class Field {
  kDensity,
  kVelocityX,
  kVelocityY,
  kVelocityZ,
  kPressure,
  kGamma,
  kReactant,
  kCellType,
  kTemperature,  // Can be read, but not given.
};

struct Case {
  Grid grid;
  std::array<Edge, 6> edges;  // x_low, x_high, y_low, y_high, z_low, z_high.
  State background;
  std::vector<Region> regions;                  // Painted in order.
  std::map<Field, std::vector<double>> fields;  // A value for every cell, over what was painted.
  Physics physics;
  double end_time = 0;
  int64_t max_steps = 0;         // 0: no limit.
  double courant = 0;            // 0: automatic.
  double snapshot_interval = 0;  // In simulated time. 0: only the start and the end.
  Precision precision = Precision::kFloat;
};

inline constexpr size_t kMostRegions = 10'000;

// INVALID_ARGUMENT, naming the first wrong field, as in `regions[2].state.pressure`. It allocates
// nothing, so it may be called before `fields` are received and again after. All else in this
// folder takes a valid case.
absl::Status Validate(const Case& problem);

// Such as "velocity_x".
const char* FieldName(Field field);

inline int64_t CellCount(const Grid& grid) { return grid.cells[0] * grid.cells[1] * grid.cells[2]; }

inline std::array<int64_t, 3> CellAt(const Grid& grid, int64_t index) {
  const auto [nx, ny, nz] = grid.cells;
  return {index % nx, index / nx % ny, index / nx / ny};
}

// Such as "cell (3, 0, 7)".
std::string CellName(const Grid& grid, int64_t index);

inline int RealBytes(Precision precision) { return precision == Precision::kFloat ? 4 : 8; }

}  // namespace theo::gas
