// The exact solution of the Riemann problem for an ideal gas, after Toro, Riemann Solvers and
// Numerical Methods for Fluid Dynamics, chapter 4. It shares nothing with the solver.
#pragma once

namespace theo::testing {

class RiemannSolution {
 public:
  struct Side {
    double density = 0;
    double velocity = 0;
    double pressure = 0;
  };

  // The two sides must leave no vacuum between them.
  RiemannSolution(const Side& left, const Side& right, double gamma);

  double star_pressure() const { return star_pressure_; }
  double star_velocity() const { return star_velocity_; }

  // On the ray x / t = speed from the diaphragm.
  double Density(double speed) const;

 private:
  double Sound(const Side& side) const;
  double VelocityDrop(const Side& side, double pressure) const;
  double DensityLeftOfContact(const Side& side, double contact, double speed) const;

  Side left_;
  Side right_;
  double gamma_;
  double star_pressure_ = 0;
  double star_velocity_ = 0;
};

}  // namespace theo::testing
