// The best x so far and its true residual. Every method is a source of corrections to it, so no
// method's own idea of its residual can decide a result.
#pragma once

#include <span>
#include <stop_token>
#include <vector>

#include "absl/status/statusor.h"
#include "engine/linear/system.h"

namespace theo::linear {

class Estimate {
 public:
  enum class Verdict { kBetter, kNoBetter, kOverflow };

  // x = 0. The system must be finite, and must outlive this.
  explicit Estimate(const System& system);

  // Takes a solution d = 2^exponent correction of A d = residual(), adds its share to x, and keeps
  // that only if the true residual falls.
  absl::StatusOr<Verdict> Correct(std::span<const double> correction, int exponent,
                                  const std::stop_token& stop);

  const std::vector<double>& x() const { return x_; }

  // |b - A x| / |b|, which is at most 1; or 0 if b is 0.
  double relative_residual() const { return relative_residual_; }

  // b - A x, divided by the power of two that brings its largest magnitude near 1.
  const std::vector<double>& residual() const { return residual_; }

 private:
  // From 2^shift (b - A x).
  void SetResidual(std::span<const double> shifted, int shift);

  const System& system_;
  std::vector<double> x_;
  std::vector<double> residual_;
  int residual_exponent_ = 0;  // b - A x = 2^residual_exponent_ residual_.
  double relative_residual_ = 0;
};

}  // namespace theo::linear
