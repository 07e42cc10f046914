// The course that a linear and a gas job share: setup, acceptance, upload, answer.
#pragma once

#include <grpcpp/client_context.h>
#include <grpcpp/support/sync_stream.h>

#include <algorithm>
#include <cstddef>
#include <memory>
#include <span>
#include <stop_token>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "client/cpp/channel.h"
#include "theo/jobs.h"

namespace theo::internal {

// Takes a MiB, about the quickest size for a message, off the start of `rest`.
template <typename Value>
std::span<Value> TakeChunk(std::span<Value>& rest) {
  const std::span<Value> chunk = rest.first(std::min(rest.size(), (1 << 20) / sizeof(Value)));
  rest = rest.subspan(chunk.size());
  return chunk;
}

// Moves the values from number `keep` on to the end of `to`.
template <typename Repeated>
void MoveTail(Repeated& from, int keep, Repeated& to) {
  if (keep >= from.size()) return;
  to.Add(from.begin() + keep, from.end());
  from.Truncate(keep);
}

// Each moves the second half of a message's values into a message of its own.
v1::SolveRequest SplitOffHalf(v1::SolveRequest& request);
v1::SimulateRequest SplitOffHalf(v1::SimulateRequest& request);

template <typename Stub, typename Request, typename Response>
class JobCall {
 public:
  using Stream = grpc::ClientReaderWriter<Request, Response>;
  using Method = std::unique_ptr<Stream> (Stub::*)(grpc::ClientContext*);
  using Deliver = absl::FunctionRef<absl::Status(const Response&)>;

  JobCall(const Channel& channel, Method method, std::size_t max_message_bytes)
      : channel_(channel),
        method_(method),
        max_message_bytes_(std::clamp(max_message_bytes, kLeastLimitBytes, kMostLimitBytes)) {}

  // Call it once. `deliver` gets every message of the answer; OK means that the last was a result.
  absl::Status Run(const Request& setup, const Upload<Request>& upload, Deliver deliver,
                   const JobOptions& options) {
    context_.set_deadline(ToTimespec(options.deadline));
    Stub stub(channel_.transport);
    stream_ = (stub.*method_)(&context_);
    const std::stop_callback on_stop(options.stop, [this] { context_.TryCancel(); });

    // A write fails only once the call is over, and the reads that follow bring the cause.
    stream_->Write(setup);
    absl::Status own;
    Response response;
    bool has_result = false;
    while (own.ok() && stream_->Read(&response)) {
      has_result |= response.has_result();
      if (response.has_queued() && options.on_queued) options.on_queued(response.queued());
      own = deliver(response);
      if (own.ok() && response.has_accepted()) own = SendAll(upload);
    }
    if (!own.ok()) {
      context_.TryCancel();
      while (stream_->Read(&response)) {
      }
    }
    const grpc::Status status = stream_->Finish();
    if (!own.ok()) return own;
    if (!status.ok()) return FromGrpc(status, channel_);
    if (has_result) return absl::OkStatus();
    return absl::DataLossError(absl::StrCat(channel_.options.address, " sent no result"));
  }

 private:
  // The least leaves values to split off; the most is what proxies let through.
  static constexpr std::size_t kLeastLimitBytes = 256;
  static constexpr std::size_t kMostLimitBytes = 4 << 20;

  absl::Status SendAll(const Upload<Request>& upload) {
    for (bool ended = false; !ended;) {
      absl::StatusOr<Request> request = upload();
      if (!request.ok()) return request.status();
      ended = request->has_end();
      if (!Send(*std::move(request))) break;
    }
    stream_->WritesDone();
    return absl::OkStatus();
  }

  bool Send(Request request) {
    if (request.ByteSizeLong() <= max_message_bytes_) return stream_->Write(request);
    Request rest = SplitOffHalf(request);
    // What cannot be split goes as it is, for the daemon to refuse.
    if (rest.part_case() == Request::PART_NOT_SET) return stream_->Write(request);
    return Send(std::move(request)) && Send(std::move(rest));
  }

  const Channel& channel_;
  const Method method_;
  const std::size_t max_message_bytes_;
  grpc::ClientContext context_;
  std::unique_ptr<Stream> stream_;
};

}  // namespace theo::internal
