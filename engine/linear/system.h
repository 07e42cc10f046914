// A system, and the magnitudes by which the solvers scale it.
#pragma once

#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "engine/linear/matrix.h"

namespace theo::linear {

struct System {
  const Matrix& a;
  std::span<const double> b;
  std::vector<double> row_magnitudes;  // The largest in each row.
  int a_exponent = 0;                  // ExponentOf the largest of all.
  std::string not_finite;              // Names the first such value, if there is one.
};

// Reads the matrix once.
absl::StatusOr<System> Survey(const Matrix& a, std::span<const double> b,
                              const std::stop_token& stop);

// Exactly so. It is quick to say no.
absl::StatusOr<bool> IsSymmetric(const Matrix& a, const std::stop_token& stop);

// The e that brings magnitude / 2^e into [1, 2), as far as 2^e and 2^-e stay normal numbers.
int ExponentOf(double magnitude);

}  // namespace theo::linear
