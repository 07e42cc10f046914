// What the linear and the gas solver take and give, beside the API's messages.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "theo/options.h"
#include "theo/v1/gas.pb.h"
#include "theo/v1/linear.pb.h"

namespace theo {

// Every callback is optional, and runs on the caller's thread.
struct JobOptions {
  // A stop, from any thread, cancels the job in the daemon and ends the call with CANCELLED.
  std::stop_token stop;
  Clock::time_point deadline = kNoDeadline;
  std::function<void(const v1::JobQueued&)> on_queued;
};

// Gives the next message after a job's setup, of any size; the last is an `end`. It is first called
// once the daemon has accepted the job. An error cancels the job, and is the call's.
template <typename Request>
using Upload = std::function<absl::StatusOr<Request>()>;

struct SolveOptions {
  JobOptions job;
  std::function<void(const v1::LinearProgress&)> on_progress;
};

struct LinearSolution {
  bool converged() const { return result.status() == v1::LINEAR_STATUS_CONVERGED; }

  v1::LinearResult result;
  // Unless converged(), only the best that was found.
  std::vector<double> x;
};

// Cell (i, j, k) of a field is number (k * cells.y + j) * cells.x + i.
struct GasSnapshot {
  uint64_t step = 0;
  double time = 0;
  std::map<v1::GasField, std::vector<double>> fields;
  // Where the setup asks for checkpoints: a later setup's `resume`, and its state.
  std::optional<v1::GasCheckpoint> checkpoint;
  std::string state;
};

struct SimulateOptions {
  JobOptions job;
  // Whole fields, in place of what the regions paint. They become the setup's `uploaded_fields`.
  std::map<v1::GasField, std::span<const double>> fields;
  // The state that the setup's `resume` describes.
  std::string_view state;
  std::function<void(const v1::GasProgress&)> on_progress;
  std::function<void(const GasSnapshot&)> on_snapshot;
};

struct GasRun {
  v1::GasResult result;
  // The last good state.
  GasSnapshot last;
};

}  // namespace theo
