// The Client's calls of the gas solver.
#include <algorithm>

#include "absl/strings/str_cat.h"
#include "client/cpp/job_call.h"
#include "theo/client.h"
#include "theo/v1/gas.grpc.pb.h"

namespace theo {
namespace {

Upload<v1::SimulateRequest> UploadFromMemory(const SimulateOptions& options) {
  return [fields = options.fields, state = std::span(options.state),
          next_cell = uint64_t{0}]() mutable {
    v1::SimulateRequest request;
    if (!fields.empty()) {
      auto& [field, rest] = *fields.begin();
      const std::span<const double> values = internal::TakeChunk(rest);
      v1::GasFieldChunk& chunk = *request.mutable_field();
      chunk.set_field(field);
      chunk.set_first_cell(next_cell);
      chunk.mutable_doubles()->Add(values.begin(), values.end());
      next_cell = rest.empty() ? 0 : next_cell + values.size();
      if (rest.empty()) fields.erase(fields.begin());
    } else if (!state.empty()) {
      const std::span<const char> bytes = internal::TakeChunk(state);
      request.set_state(bytes.data(), bytes.size());
    } else {
      request.mutable_end();
    }
    return request;
  };
}

void Collect(const v1::SimulateResponse& response, GasSnapshot& snapshot) {
  if (response.has_snapshot()) {
    const v1::GasSnapshot& start = response.snapshot();
    snapshot = {.step = start.step(), .time = start.time()};
    if (start.has_checkpoint()) snapshot.checkpoint = start.checkpoint();
  } else if (response.has_field()) {
    const v1::GasFieldChunk& chunk = response.field();
    std::vector<double>& values = snapshot.fields[chunk.field()];
    values.insert(values.end(), chunk.floats().begin(), chunk.floats().end());
    values.insert(values.end(), chunk.doubles().begin(), chunk.doubles().end());
  } else {
    snapshot.state += response.state();
  }
}

bool IsWhole(const GasSnapshot& snapshot, const v1::GasSetup& setup) {
  const v1::Index3& cells = setup.gas_case().grid().cells();
  const auto has_all_cells = [&](int field) {
    const auto values = snapshot.fields.find(static_cast<v1::GasField>(field));
    return values != snapshot.fields.end() &&
           values->second.size() == uint64_t{cells.x()} * cells.y() * cells.z();
  };
  return std::ranges::all_of(setup.snapshot_fields(), has_all_cells) &&
         snapshot.state.size() == (snapshot.checkpoint ? snapshot.checkpoint->state_bytes() : 0);
}

}  // namespace

v1::SimulateRequest internal::SplitOffHalf(v1::SimulateRequest& request) {
  v1::SimulateRequest rest;
  if (const size_t half = request.state().size() / 2; half > 0) {
    rest.set_state(request.state().substr(half));
    request.mutable_state()->resize(half);
  }
  const v1::GasFieldChunk& whole = request.field();
  if (const int half = std::max(whole.floats_size(), whole.doubles_size()) / 2; half > 0) {
    v1::GasFieldChunk& to = *rest.mutable_field();
    to.set_field(whole.field());
    to.set_first_cell(whole.first_cell() + half);
    MoveTail(*request.mutable_field()->mutable_floats(), half, *to.mutable_floats());
    MoveTail(*request.mutable_field()->mutable_doubles(), half, *to.mutable_doubles());
  }
  return rest;
}

absl::StatusOr<GasRun> Client::Simulate(v1::GasSetup setup, const SimulateOptions& options) const {
  setup.clear_uploaded_fields();
  for (const auto& [field, values] : options.fields) setup.add_uploaded_fields(field);
  if (setup.snapshot_fields().empty()) {
    const google::protobuf::EnumDescriptor& all = *v1::GasField_descriptor();
    for (int i = 1; i < all.value_count(); ++i) {
      setup.add_snapshot_fields(static_cast<v1::GasField>(all.value(i)->number()));
    }
  }
  GasRun run;
  const auto deliver = [&](const v1::SimulateResponse& response) {
    if (response.has_progress() && options.on_progress) options.on_progress(response.progress());
    if (response.has_result()) run.result = response.result();
    Collect(response, run.last);
    if (!response.has_snapshot_end()) return absl::OkStatus();
    if (!IsWhole(run.last, setup)) {
      return absl::DataLossError(
          absl::StrCat(channel_->options.address, " sent part of a snapshot"));
    }
    if (options.on_snapshot) options.on_snapshot(run.last);
    return absl::OkStatus();
  };
  absl::Status status = SimulateStreamed(setup, UploadFromMemory(options), deliver, options.job);
  if (!status.ok()) return status;
  return run;
}

absl::Status Client::SimulateStreamed(
    const v1::GasSetup& setup, const Upload<v1::SimulateRequest>& upload,
    const std::function<absl::Status(const v1::SimulateResponse&)>& deliver,
    const JobOptions& options) const {
  v1::SimulateRequest first;
  *first.mutable_setup() = setup;
  internal::JobCall call(*channel_, &v1::GasService::Stub::Simulate, max_message_bytes_);
  return call.Run(first, upload, deliver, options);
}

}  // namespace theo
