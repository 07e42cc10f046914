// Systems for the tests and benchmarks, and a plain check of a solution.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/linear/matrix.h"

namespace theo::testing {

linear::Matrix MatrixOf(const std::vector<std::vector<double>>& rows);

// Independent entries whose eigenvalues fill the unit disc about `shift`. BiCG gains a factor of
// about `shift` in an iteration, and gets nowhere if that is below 1.
linear::Matrix ShiftedRandom(int size, double shift);

// One of the shared Matrix Market files, such as "494_bus"; empty where it is absent.
std::optional<linear::Matrix> SharedMatrix(const std::string& name);

// Values of both signs, the same in every call.
std::vector<double> Wavy(int size);

// These two work in long double, and share nothing with the solver.
std::vector<double> Times(const linear::Matrix& a, std::span<const double> x);
double RelativeResidual(const linear::Matrix& a, std::span<const double> x,
                        std::span<const double> b);

}  // namespace theo::testing
