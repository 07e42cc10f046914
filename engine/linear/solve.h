// Solves a dense system A x = b. See docs/linear-method.md.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "engine/linear/matrix.h"

namespace theo::linear {

class Device;

enum class Method { kAuto, kBicg, kBicgstab, kLu };

// Unspecified is none for a named method, and the solver's choice for kAuto.
enum class Preconditioner { kUnspecified, kNone, kJacobi };

// Mixed works on a float copy of the matrix, and refines x in double.
enum class Precision { kDouble, kMixed };

struct Settings {
  Method method = Method::kAuto;
  Preconditioner preconditioner = Preconditioner::kUnspecified;
  Precision precision = Precision::kDouble;
  double tolerance = 1e-10;    // On |b - A x| / |b|, in the 2-norm.
  int64_t max_iterations = 0;  // 0: ten times the size, and at least 1,000.
};

enum class Outcome {
  kConverged,
  kIterationLimit,
  kBreakdown,   // A denominator vanished, and restarts did not help.
  kDivergence,  // The residual grew beyond recovery.
  kSingular,
  kNotFinite,   // A or b holds a NaN or an infinity, or x is beyond the range of a double.
  kInaccurate,  // Round-off keeps the true residual above the tolerance.
};

struct Result {
  Outcome outcome = Outcome::kConverged;
  Method method = Method::kLu;  // The one that gave x; never kAuto.
  bool on_gpu = false;          // Whether that method ran there.
  int64_t iterations = 0;       // Of BiCG and BiCGSTAB, an attempt that kAuto gave up included.
  int64_t restarts = 0;
  double relative_residual = 0;  // Of x, recomputed in double from A and b. Always finite.
  std::vector<double> x;         // Always finite. After a failure, the best that was found.
  std::string note;              // For people: each fallback, and what lay behind a failure.
};

// The residuals of consecutive iterations, as the method's own recurrence has them. Each is finite.
// LU reports once as it starts, with no residuals.
struct Progress {
  Method method = Method::kLu;
  int64_t first_iteration = 1;  // That of relative_residuals[0]. They count from 1.
  std::span<const double> relative_residuals;
};

struct Control {
  std::stop_token stop;
  std::function<void(const Progress&)> on_progress;  // Optional. Called on the caller's thread.
  bool force_gpu = false;                            // Use it even where the CPU is faster.
};

// INVALID_ARGUMENT, naming the setting, for what Solve would refuse.
absl::Status Validate(const Settings& settings);

// The most host memory that a solve takes, A and b included.
double HostBytes(int64_t size, const Settings& settings);

// Runs on `gpu` if it is not null, and in the caller's oneTBB arena. A system that cannot be solved
// is a Result; an error is a bad argument, a lack of host memory, or CANCELLED.
absl::StatusOr<Result> Solve(const Matrix& a, std::span<const double> b, const Settings& settings,
                             Device* gpu, const Control& control = {});

// In lower case, as in "bicgstab" and "iteration_limit".
const char* Name(Method method);
const char* Name(Outcome outcome);

}  // namespace theo::linear
