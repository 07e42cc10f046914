#include "tests/gas/riemann.h"

#include <cmath>

namespace theo::testing {

RiemannSolution::RiemannSolution(const Side& left, const Side& right, double gamma)
    : left_(left), right_(right), gamma_(gamma) {
  double low = 1e-12;
  double high = 1e12;
  for (int i = 0; i < 100; ++i) {
    star_pressure_ = std::sqrt(low * high);
    const double drop = VelocityDrop(left, star_pressure_) + VelocityDrop(right, star_pressure_);
    (drop > left.velocity - right.velocity ? high : low) = star_pressure_;
  }
  star_velocity_ = left.velocity - VelocityDrop(left, star_pressure_);
}

double RiemannSolution::Density(double speed) const {
  if (speed < star_velocity_) return DensityLeftOfContact(left_, star_velocity_, speed);
  return DensityLeftOfContact({right_.density, -right_.velocity, right_.pressure}, -star_velocity_,
                              -speed);
}

double RiemannSolution::Sound(const Side& side) const {
  return std::sqrt(gamma_ * side.pressure / side.density);
}

// Across the shock or the fan that takes a side to that pressure.
double RiemannSolution::VelocityDrop(const Side& side, double pressure) const {
  const double g = gamma_;
  if (pressure > side.pressure) {
    return (pressure - side.pressure) *
           std::sqrt(2 / (side.density * ((g + 1) * pressure + (g - 1) * side.pressure)));
  }
  return 2 * Sound(side) / (g - 1) * (std::pow(pressure / side.pressure, (g - 1) / (2 * g)) - 1);
}

double RiemannSolution::DensityLeftOfContact(const Side& side, double contact, double speed) const {
  const double g = gamma_;
  const double sound = Sound(side);
  const double ratio = star_pressure_ / side.pressure;
  if (ratio > 1) {
    const double shock = side.velocity - sound * std::sqrt(((g + 1) * ratio + g - 1) / (2 * g));
    if (speed < shock) return side.density;
    return side.density * ((g + 1) * ratio + g - 1) / ((g - 1) * ratio + g + 1);
  }
  if (speed < side.velocity - sound) return side.density;
  if (speed > contact - sound * std::pow(ratio, (g - 1) / (2 * g))) {
    return side.density * std::pow(ratio, 1 / g);
  }
  return side.density *
         std::pow((2 + (g - 1) * (side.velocity - speed) / sound) / (g + 1), 2 / (g - 1));
}

}  // namespace theo::testing
