#include "server/rpc/call.h"

#include <grpcpp/impl/codegen/proto_utils.h>
#include <grpcpp/support/slice.h>
#include <spdlog/spdlog.h>

#include <cmath>
#include <string>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "server/rpc/encode.h"

namespace theo::rpc {

Call::Call(Poller& poller, admin::Rpc rpc, Successor successor)
    : poller_(poller), rpc_(rpc), successor_(std::move(successor)) {}

Call::~Call() {
  if (counted_) --shared().open_calls;
}

void Call::Await(std::list<std::unique_ptr<Call>>::iterator place) {
  place_ = place;
  context_.AsyncNotifyWhenDone(&end_);
  Request(Begin(arrival_));
}

void* Call::Begin(Operation& operation) {
  operation.in_flight = true;
  ++holds_;
  return &operation;
}

void Call::Complete(void* tag, bool ok, dispatch::Time now) {
  Operation& operation = *static_cast<Operation*>(tag);
  operation.in_flight = false;
  operation.call.event_time_ = now;
  operation.on_done(ok);
  operation.call.Release();
}

// gRPC gives notice of the end only for a call that began.
void Call::OnArrival(bool ok) {
  if (!ok) return;
  Begin(end_);
  running_ = true;
  successor_();
  OnStart(Admit());
}

absl::Status Call::Admit() {
  counted_ = true;
  const int64_t open = ++shared().open_calls;
  if (rpc_ == admin::Rpc::kHealthCheck) return absl::OkStatus();  // It answers under any load.
  if (shared().draining) return ShuttingDown();
  return CheckLimit(static_cast<double>(open), shared().limits.max_calls, "open calls",
                    "--max-calls", absl::StatusCode::kResourceExhausted);
}

void Call::Defer() {
  if (!running_ || std::exchange(deferred_, true)) return;
  ++holds_;
  poller_.deferred_.push_back(this);
}

void Call::RunDeferred() {
  deferred_ = false;
  if (running_) Advance();
  Release();
}

void Call::Release() {
  if (--holds_ == 0) poller_.calls_.erase(place_);
}

absl::Status Call::Parse(grpc::ByteBuffer& bytes, google::protobuf::MessageLite& message) const {
  const double mebibytes = std::ceil(static_cast<double>(bytes.Length()) / (1 << 20));
  const int64_t limit = shared().limits.max_message_mib;
  absl::Status status = CheckLimit(mebibytes, limit, "MiB in a message", "--max-message-mib");
  if (status.ok() &&
      !grpc::GenericDeserialize<grpc::ProtoBufferReader, void>(&bytes, &message).ok()) {
    message.Clear();
    status = absl::InvalidArgumentError(absl::StrCat(
        "the message is not a valid ", message.GetTypeName(), " (strings must be UTF-8)"));
  }
  bytes.Clear();
  return status;
}

grpc::ByteBuffer Call::Serialize(const google::protobuf::MessageLite& message) {
  grpc::Slice slice(message.ByteSizeLong());
  message.SerializeWithCachedSizesToArray(const_cast<uint8_t*>(slice.begin()));
  return {&slice, 1};
}

grpc::ByteBuffer Call::Serialize(v1::PriceStreamResponse& message) {
  if (message.has_price()) PackStatuses(*message.mutable_price()->mutable_valuations());
  return Serialize(std::as_const(message));
}

grpc::ByteBuffer Call::Serialize(v1::SubscribeResponse& message) {
  for (v1::ChainResult& result : *message.mutable_results())
    PackStatuses(*result.mutable_valuations());
  return Serialize(std::as_const(message));
}

grpc::Status Call::ToGrpc(const absl::Status& status) {
  return {static_cast<grpc::StatusCode>(status.raw_code()), std::string(status.message())};
}

void Call::Count(const absl::Status& status) const {
  shared().metrics.CountAnswer(rpc_, status.code());
  if (!status.ok() && spdlog::should_log(spdlog::level::debug)) {
    spdlog::debug("refused: {}", absl::CEscape(status.ToString()));
  }
}

}  // namespace theo::rpc
