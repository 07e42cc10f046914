#include "server/rpc/call.h"

#include <spdlog/spdlog.h>

#include <string>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"

namespace theo::rpc {
namespace {

// Null for a method that every daemon offers.
const char* ServiceOf(admin::Rpc rpc) {
  switch (rpc) {
    case admin::Rpc::kPrice:
    case admin::Rpc::kPriceStream:
    case admin::Rpc::kImpliedVol:
    case admin::Rpc::kScenario:
    case admin::Rpc::kSubscribe:
      return kPricingService;
    case admin::Rpc::kSolve:
      return kLinearService;
    case admin::Rpc::kSimulate:
      return kGasService;
    case admin::Rpc::kGetInfo:
    case admin::Rpc::kHealthCheck:
    case admin::Rpc::kHealthWatch:
      break;
  }
  return nullptr;
}

}  // namespace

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
  poller_.ResumeYielding();  // It came from a socket.
  successor_();
  OnStart(Admit());
}

absl::Status Call::Admit() {
  counted_ = true;
  const int64_t open = ++shared().open_calls;
  if (rpc_ == admin::Rpc::kHealthCheck) return absl::OkStatus();  // It answers under any load.
  if (shared().draining) return ShuttingDown();
  if (const char* service = ServiceOf(rpc_); service != nullptr && !shared().Offers(service)) {
    return absl::UnimplementedError(
        absl::StrCat("this daemon does not offer the ", service, " service (--services)"));
  }
  return CheckLimit(static_cast<double>(open), shared().limits.max_calls, "open calls",
                    "--max-calls", absl::StatusCode::kResourceExhausted);
}

void Call::Defer() {
  if (!running_ || std::exchange(deferred_, true)) return;
  ++holds_;
  poller_.deferred_.push_back(this);
}

void Call::Yield() {
  if (!running_ || std::exchange(yielding_, true)) return;
  ++holds_;
  poller_.yielding_.push_back(this);
}

void Call::Resume() {
  yielding_ = false;
  Defer();
  Release();
}

void Call::RunDeferred() {
  deferred_ = false;
  if (running_) Advance();
  Release();
}

void Call::Release() {
  if (--holds_ == 0) poller_.calls_.erase(place_);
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
