// What a processor must supply to run BiCG and BiCGSTAB.
#pragma once

#include <algorithm>
#include <memory>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "engine/linear/krylov.h"
#include "engine/linear/matrix.h"
#include "engine/linear/solve.h"

namespace theo::linear {

// The matrix that a device multiplies by: `scale` times `a`, rounded to float if mixed.
struct Operand {
  const Matrix& a;
  double scale;  // A power of two.
  Precision precision;
};

// An iteration from x = 0 towards a solution for the right-hand side `residual`.
struct Cycle {
  std::span<const double> residual;
  std::span<const double> shadow;
  std::span<const double> weights;
  double target;  // Of the norm, relative to that of `residual`.
};

// An operand and a State in a device's memory.
class Workspace {
 public:
  virtual ~Workspace() = default;

  // Fills the state and takes Step::kStart.
  virtual absl::Status Begin(const Cycle& cycle) = 0;

  // Takes `steps`, each after its product, `iterations` times or until a halt. That count must not
  // exceed Log::kLength.
  virtual absl::StatusOr<Log> Run(std::span<const Step> steps, int iterations) = 0;

  virtual absl::StatusOr<std::vector<double>> BestIterate() = 0;
};

// Workspace::Begin for a state in the host's memory.
inline void BeginOnHost(const Cycle& cycle, const State& state) {
  std::ranges::copy(cycle.residual, state.r);
  std::ranges::copy(cycle.shadow, state.shadow_r);
  std::ranges::copy(cycle.weights, state.weights);
  state.log->scalars = {.target = cycle.target};
  SerialTeam team;
  TakeStep(team, Step::kStart, state);
}

// One solve may use it at a time.
class Device {
 public:
  virtual ~Device() = default;

  virtual std::string name() const = 0;

  // A rough time for a product and its step. It is a formula and not a measurement, so that choices
  // made from it are the same in every run.
  virtual double StepSeconds(int size, Precision precision) const = 0;

  // The workspace gives up with CANCELLED once `stop` is requested, as does this. It must not
  // outlive the matrix or the device.
  virtual absl::StatusOr<std::unique_ptr<Workspace>> Load(const Operand& operand,
                                                          const std::stop_token& stop) = 0;
};

inline double MatrixBytes(double size, Precision precision) {
  return size * size * (precision == Precision::kMixed ? sizeof(float) : sizeof(double));
}

}  // namespace theo::linear
