// The Client's calls of the linear solver.
#include "absl/strings/str_cat.h"
#include "client/cpp/job_call.h"
#include "theo/client.h"
#include "theo/v1/linear.grpc.pb.h"

namespace theo {

v1::SolveRequest internal::SplitOffHalf(v1::SolveRequest& request) {
  v1::SolveRequest rest;
  const auto halve = [](v1::Values& from, v1::Values& to) {
    MoveTail(*from.mutable_values(), from.values_size() / 2, *to.mutable_values());
  };
  if (request.matrix().values_size() > 1) halve(*request.mutable_matrix(), *rest.mutable_matrix());
  if (request.rhs().values_size() > 1) halve(*request.mutable_rhs(), *rest.mutable_rhs());
  if (const int half = request.entries().values_size() / 2; half > 0) {
    v1::MatrixEntries& from = *request.mutable_entries();
    v1::MatrixEntries& to = *rest.mutable_entries();
    MoveTail(*from.mutable_rows(), half, *to.mutable_rows());
    MoveTail(*from.mutable_columns(), half, *to.mutable_columns());
    MoveTail(*from.mutable_values(), half, *to.mutable_values());
  }
  return rest;
}

absl::StatusOr<LinearSolution> Client::Solve(std::span<const double> matrix,
                                             std::span<const double> rhs,
                                             const v1::LinearSettings& settings,
                                             const SolveOptions& options) const {
  if (rhs.size() > UINT32_MAX || matrix.size() != rhs.size() * rhs.size()) {
    return absl::InvalidArgumentError(absl::StrCat(
        "A has ", matrix.size(), " values, which is not the square of b's ", rhs.size()));
  }
  v1::LinearSetup setup;
  setup.set_size(rhs.size());
  *setup.mutable_settings() = settings;
  const auto upload = [&] {
    v1::SolveRequest request;
    if (rhs.empty()) {
      request.mutable_end();
    } else {
      v1::Values& part = matrix.empty() ? *request.mutable_rhs() : *request.mutable_matrix();
      const std::span<const double> chunk = internal::TakeChunk(matrix.empty() ? rhs : matrix);
      part.mutable_values()->Add(chunk.begin(), chunk.end());
    }
    return request;
  };
  return SolveStreamed(setup, upload, options);
}

absl::StatusOr<LinearSolution> Client::SolveStreamed(const v1::LinearSetup& setup,
                                                     const Upload<v1::SolveRequest>& upload,
                                                     const SolveOptions& options) const {
  v1::SolveRequest first;
  *first.mutable_setup() = setup;
  LinearSolution solution;
  const auto deliver = [&](const v1::SolveResponse& response) {
    if (response.has_progress() && options.on_progress) options.on_progress(response.progress());
    const auto& values = response.solution().values();
    solution.x.insert(solution.x.end(), values.begin(), values.end());
    if (response.has_result()) solution.result = response.result();
    return absl::OkStatus();
  };
  internal::JobCall call(*channel_, &v1::LinearService::Stub::Solve, max_message_bytes_);
  if (absl::Status status = call.Run(first, upload, deliver, options.job); !status.ok()) {
    return status;
  }
  if (solution.x.size() != setup.size()) {
    return absl::DataLossError(absl::StrCat(channel_->options.address, " sent ", solution.x.size(),
                                            " values for an x of ", setup.size()));
  }
  return solution;
}

}  // namespace theo
