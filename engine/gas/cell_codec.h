// Between a State as a case gives it and a Cell as the solver keeps it.
#pragma once

#include <array>
#include <cmath>

#include "engine/gas/case.h"
#include "engine/gas/scheme.h"

namespace theo::gas {

// The case's axis for each of the solver's. Thin axes go last and the others keep their order, so a
// cell's index is the same in both.
using AxisOrder = std::array<int, 3>;

inline AxisOrder OrderAxes(const Grid& grid) {
  AxisOrder order{};
  int next = 0;
  for (const bool thin : {false, true}) {
    for (int axis = 0; axis < 3; ++axis) {
      if ((grid.cells[axis] == 1) == thin) order[next++] = axis;
    }
  }
  return order;
}

inline bool IsObstacle(CellType type) {
  return type == CellType::kWall || type == CellType::kSolid;
}

inline double KineticEnergy(const State& state) {
  const auto [u, v, w] = state.velocity;
  return 0.5 * state.density * (u * u + v * v + w * w);
}

// An obstacle is at rest, whatever its state says.
template <class Real>
Cell<Real> Encode(State state, CellType type, const AxisOrder& order) {
  if (IsObstacle(type)) state.velocity = {};
  const double capacity = 1 / (state.gamma - 1);
  const bool negative_capacity = type == CellType::kConstantGas || type == CellType::kSolid;
  Cell<Real> cell;
  cell[kDensity] = static_cast<Real>(IsObstacle(type) ? -state.density : state.density);
  for (int axis = 0; axis < 3; ++axis) {
    cell[kMomentum + axis] = static_cast<Real>(state.density * state.velocity[order[axis]]);
  }
  cell[kEnergy] = static_cast<Real>(state.pressure * capacity + KineticEnergy(state));
  cell[kReactant] = static_cast<Real>(state.density * state.reactant);
  cell[kCapacity] = static_cast<Real>(negative_capacity ? -capacity : capacity);
  return cell;
}

template <class Real>
CellType TypeOf(const Cell<Real>& cell) {
  if (IsObstacle(cell)) return cell[kCapacity] > 0 ? CellType::kWall : CellType::kSolid;
  return cell[kCapacity] > 0 ? CellType::kGas : CellType::kConstantGas;
}

template <class Real>
double PressureOf(const Cell<Real>& cell) {
  const double density = std::abs(cell[kDensity]);
  double kinetic = 0;
  for (int axis = 0; axis < 3; ++axis) {
    kinetic += 0.5 * cell[kMomentum + axis] * (cell[kMomentum + axis] / density);
  }
  return (cell[kEnergy] - kinetic) / std::abs(cell[kCapacity]);
}

}  // namespace theo::gas
