// What the linear solver is measured against: a vendor's BLAS and LU.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "engine/linear/matrix.h"

namespace theo::bench {

// A matrix and BiCG's vectors, where the library can reach them.
class Blas {
 public:
  enum Vector { kX, kR, kShadowR, kP, kShadowP, kQ, kShadowQ, kVectorCount };

  virtual ~Blas() = default;

  virtual void Set(Vector to, std::span<const double> values) = 0;

  // to = A from, or A' from.
  virtual void Gemv(bool transpose, Vector from, Vector to) = 0;

  // y = alpha x + beta y.
  virtual void Axpby(double alpha, Vector x, double beta, Vector y) = 0;

  // It waits for the calls before it.
  virtual double Dot(Vector x, Vector y) = 0;
};

class Baseline {
 public:
  struct Solution {
    std::vector<double> x;
    double seconds;
  };

  virtual ~Baseline() = default;

  virtual std::string version() const = 0;

  // The result must outlive neither this nor the matrix.
  virtual std::unique_ptr<Blas> Load(const linear::Matrix& a) = 0;

  // By getrf and getrs, timed from a matrix in the host's memory that it may overwrite.
  virtual Solution SolveByLu(const linear::Matrix& a, std::span<const double> b) = 0;
};

// The file that $THEO_OPENBLAS names, or else the system's. SciPy's copy will do.
absl::StatusOr<std::unique_ptr<Baseline>> OpenOpenblas(int threads);

// cuBLAS and cuSOLVER, on the whole of the current card.
absl::StatusOr<std::unique_ptr<Baseline>> OpenCudaLibraries();

}  // namespace theo::bench
