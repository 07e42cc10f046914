#include "engine/gas/state_rules.h"

#include <cmath>

#include "engine/gas/cell_codec.h"

namespace theo::gas {

const char* ValueComplaint(Field field, double value, Precision precision) {
  if (!std::isfinite(value)) return "must be finite";
  switch (field) {
    case Field::kDensity:
    case Field::kPressure:
    case Field::kTemperature:
      if (value <= 0) return "must be above 0";
      if (precision == Precision::kFloat) {
        return value >= 1e-30 && value <= 1e30 ? nullptr : "must be from 1e-30 to 1e30 in float";
      }
      return value >= 1e-200 && value <= 1e200 ? nullptr : "must be from 1e-200 to 1e200";
    case Field::kVelocityX:
    case Field::kVelocityY:
    case Field::kVelocityZ:
      return nullptr;
    case Field::kGamma:
      return value >= 1.0001 && value <= 100 ? nullptr : "must be above 1 (from 1.0001 to 100)";
    case Field::kReactant:
      return value >= 0 && value <= 1 ? nullptr : "must be from 0 to 1";
    case Field::kCellType:
      break;
  }
  const bool known = value >= 1 && value <= 4 && value == std::floor(value);
  return known ? nullptr : "must be 1 (gas), 2 (constant gas), 3 (wall) or 4 (solid)";
}

// The pressure is found as a difference of total and kinetic energy. These keep it to about 1%.
const char* EnergyComplaint(const State& state, Precision precision) {
  const double ratio = KineticEnergy(state) / (state.pressure / (state.gamma - 1));
  if (precision == Precision::kFloat) {
    return ratio <= 1e5 ? nullptr : "is lost beside the kinetic energy in float; use double";
  }
  return ratio <= 1e13 ? nullptr : "is lost beside the kinetic energy, even in double";
}

}  // namespace theo::gas
