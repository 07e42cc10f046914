#include "engine/gas/case.h"

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "engine/gas/cell_codec.h"
#include "engine/gas/shapes.h"
#include "engine/gas/state_rules.h"

namespace theo::gas {
namespace {

constexpr int64_t kMostCellsOnAxis = 1'000'000'000;
constexpr double kMostCells = 1e17;  // So that the state's bytes can be counted in 64 bits.
constexpr double kMostSnapshots = 1e9;
constexpr std::array kAxisNames{"x", "y", "z"};

// Keeps the first complaint about a case.
class Checker {
 public:
  explicit Checker(const Case& problem) : problem_(problem) {}

  absl::Status Check() && {
    CheckGrid();
    if (!status_.ok()) return status_;
    for (int axis = 0; axis < 3; ++axis) CheckEdges(axis);
    CheckState("background", problem_.background);
    if (problem_.regions.size() > kMostRegions) {
      Refuse("regions",
             absl::StrCat("may number ", kMostRegions, " at most; upload fields instead"));
    }
    for (size_t i = 0; i < problem_.regions.size() && status_.ok(); ++i) {
      CheckRegion(absl::StrCat("regions[", i, "]"), problem_.regions[i]);
    }
    CheckPhysics();
    CheckSchedule();
    for (const auto& [field, values] : problem_.fields) CheckField(field, values);
    return status_;
  }

 private:
  void Refuse(const std::string& name, const std::string& complaint) {
    status_.Update(absl::InvalidArgumentError(absl::StrCat(name, " ", complaint)));
  }

  void Require(bool holds, const std::string& name, const char* rule, double value) {
    if (!holds) Refuse(name, absl::StrCat(rule, ", not ", value));
  }

  void RequireValue(const std::string& name, Field field, double value) {
    const char* complaint = ValueComplaint(field, value, problem_.precision);
    Require(complaint == nullptr, name, complaint, value);
  }

  // A positive number has the range of a density.
  void RequirePositive(const std::string& name, double value) {
    RequireValue(name, Field::kDensity, value);
  }

  void RequireZeroOrPositive(const std::string& name, double value) {
    Require(value >= 0, name, "must be 0 or more", value);
    if (value != 0) RequirePositive(name, value);
  }

  void RequireFinite(const std::string& name, const Vector& vector) {
    for (int axis = 0; axis < 3; ++axis) {
      Require(std::isfinite(vector[axis]), absl::StrCat(name, ".", kAxisNames[axis]),
              "must be finite", vector[axis]);
    }
  }

  void CheckGrid() {
    double total = 1;
    for (int axis = 0; axis < 3; ++axis) {
      const int64_t cells = problem_.grid.cells[axis];
      Require(cells >= 1 && cells <= kMostCellsOnAxis,
              absl::StrCat("grid.cells.", kAxisNames[axis]), "must be from 1 to 1e9",
              static_cast<double>(cells));
      RequirePositive(absl::StrCat("grid.size.", kAxisNames[axis]), problem_.grid.size[axis]);
      total *= static_cast<double>(cells);
    }
    Require(total <= kMostCells, "grid.cells", "must come to 1e17 at most", total);
  }

  void CheckState(const std::string& name, const State& state) {
    RequireValue(name + ".density", Field::kDensity, state.density);
    RequireFinite(name + ".velocity", state.velocity);
    RequireValue(name + ".pressure", Field::kPressure, state.pressure);
    RequireValue(name + ".gamma", Field::kGamma, state.gamma);
    RequireValue(name + ".reactant", Field::kReactant, state.reactant);
    if (const char* complaint = EnergyComplaint(state, problem_.precision)) {
      Refuse(name + ".pressure", complaint);
    }
  }

  void CheckEdges(int axis) {
    const auto name = [&](int side) {
      return absl::StrCat("edges.", kAxisNames[axis], side == 0 ? "_low" : "_high");
    };
    for (int side = 0; side < 2; ++side) {
      const Edge& edge = problem_.edges[2 * axis + side];
      const Edge& opposite = problem_.edges[2 * axis + 1 - side];
      if (opposite.type == EdgeType::kPeriodic && edge.type != EdgeType::kPeriodic) {
        Refuse(name(side) + ".type", absl::StrCat("must be periodic, as ", name(1 - side), " is"));
      }
      if (edge.type != EdgeType::kInflow) continue;
      if (problem_.grid.cells[axis] == 1) {
        Refuse(name(side) + ".type", "cannot be an inflow: nothing crosses an axis of one cell");
      }
      CheckState(name(side) + ".state", edge.state);
    }
  }

  void CheckShape(const std::string& region, const Box& box) {
    RequireFinite(region + ".box.low", box.low);
    RequireFinite(region + ".box.high", box.high);
    for (int axis = 0; axis < 3; ++axis) {
      Require(box.high[axis] >= box.low[axis], absl::StrCat(region, ".box.high.", kAxisNames[axis]),
              "must be at least as large as that of low", box.high[axis]);
    }
  }

  void CheckShape(const std::string& region, const Sphere& sphere) {
    RequireFinite(region + ".sphere.center", sphere.center);
    RequirePositive(region + ".sphere.radius", sphere.radius);
  }

  void CheckShape(const std::string& region, const Cylinder& cylinder) {
    RequireFinite(region + ".cylinder.start", cylinder.start);
    RequireFinite(region + ".cylinder.end", cylinder.end);
    RequirePositive(region + ".cylinder.radius", cylinder.radius);
    if (cylinder.start == cylinder.end) Refuse(region + ".cylinder.end", "must differ from start");
  }

  void CheckRegion(const std::string& name, const Region& region) {
    std::visit([&](const auto& shape) { CheckShape(name, shape); }, region.shape);
    RequireValue(name + ".cell_type", Field::kCellType, static_cast<int>(region.type));
    if (!IsObstacle(region.type)) CheckState(name + ".state", region.state);
    if (!status_.ok()) return;
    const Extent cells = BoundingCells(problem_.grid, region);
    for (int axis = 0; axis < 3; ++axis) {
      if (cells[axis].count() > 0) continue;
      Refuse(name,
             absl::StrFormat("holds no cell: along %s the centres lie from %g to %g, %g apart",
                             kAxisNames[axis], CellCentre(problem_.grid, axis, 0),
                             CellCentre(problem_.grid, axis, problem_.grid.cells[axis] - 1),
                             2 * CellCentre(problem_.grid, axis, 0)));
    }
  }

  void CheckPhysics() {
    const Physics& physics = problem_.physics;
    RequirePositive("physics.gas_constant", physics.gas_constant);
    RequireZeroOrPositive("physics.viscosity", physics.viscosity);
    RequireZeroOrPositive("physics.conductivity", physics.conductivity);
    RequireZeroOrPositive("physics.diffusivity", physics.diffusivity);
    RequireZeroOrPositive("physics.reaction.rate", physics.reaction.rate);
    RequireZeroOrPositive("physics.reaction.activation_temperature",
                          physics.reaction.activation_temperature);
    Require(std::abs(physics.reaction.heat_release) <= 1e30, "physics.reaction.heat_release",
            "must be from -1e30 to 1e30", physics.reaction.heat_release);
  }

  void CheckSchedule() {
    RequireZeroOrPositive("end_time", problem_.end_time);
    Require(problem_.max_steps >= 0, "max_steps", "must be 0 or more",
            static_cast<double>(problem_.max_steps));
    Require(problem_.courant >= 0 && problem_.courant <= 1, "courant", "must be from 0 to 1",
            problem_.courant);
    const double interval = problem_.snapshot_interval;
    RequireZeroOrPositive("snapshot_interval", interval);
    Require(interval == 0 || problem_.end_time / interval <= kMostSnapshots, "snapshot_interval",
            "must be at least 1e-9 of end_time", interval);
  }

  void CheckField(Field field, const std::vector<double>& values) {
    const std::string name = absl::StrCat("fields.", FieldName(field));
    if (field == Field::kTemperature) {
      return Refuse(name, "cannot be given: it follows from the pressure and the density");
    }
    if (std::cmp_not_equal(values.size(), CellCount(problem_.grid))) {
      return Refuse(name, absl::StrCat("has ", values.size(), " values for ",
                                       CellCount(problem_.grid), " cells"));
    }
    const auto wrong = std::find_if(values.begin(), values.end(), [&](double value) {
      return ValueComplaint(field, value, problem_.precision) != nullptr;
    });
    if (wrong == values.end()) return;
    RequireValue(absl::StrCat(name, " in ", CellName(problem_.grid, wrong - values.begin())), field,
                 *wrong);
  }

  const Case& problem_;
  absl::Status status_;
};

}  // namespace

absl::Status Validate(const Case& problem) { return Checker(problem).Check(); }

const char* FieldName(Field field) {
  constexpr std::array kNames{"density", "velocity_x", "velocity_y", "velocity_z", "pressure",
                              "gamma",   "reactant",   "cell_type",  "temperature"};
  return kNames.at(static_cast<size_t>(field));
}

std::string CellName(const Grid& grid, int64_t index) {
  const auto [i, j, k] = CellAt(grid, index);
  return absl::StrFormat("cell (%d, %d, %d)", i, j, k);
}

}  // namespace theo::gas
