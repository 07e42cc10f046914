// grpc.health.v1. The daemon serves from its first connection until it starts to drain.
#include <memory>
#include <utility>

#include "engine/host/status_macros.h"
#include "server/rpc/service.h"
#include "server/rpc/unary_call.h"

namespace theo::rpc {
namespace {

using grpc::health::v1::HealthCheckRequest;
using grpc::health::v1::HealthCheckResponse;

bool Knows(const std::string& name, const Shared& shared) {
  if (name == v1::PricingService::service_full_name()) return shared.Offers(kPricingService);
  if (name == v1::LinearService::service_full_name()) return shared.Offers(kLinearService);
  if (name == v1::GasService::service_full_name()) return shared.Offers(kGasService);
  return name.empty();
}

HealthCheckResponse HealthOf(const HealthCheckRequest& request, const Shared& shared) {
  HealthCheckResponse response;
  if (Knows(request.service(), shared)) {
    response.set_status(shared.draining ? HealthCheckResponse::NOT_SERVING
                                        : HealthCheckResponse::SERVING);
  } else {
    response.set_status(HealthCheckResponse::SERVICE_UNKNOWN);
  }
  return response;
}

class CheckCall final : public UnaryCall<HealthService, &HealthService::RequestCheck> {
 public:
  using UnaryCall::UnaryCall;

 private:
  absl::Status Serve(grpc::ByteBuffer& bytes) override {
    HealthCheckRequest request;
    THEO_RETURN_IF_ERROR(Parse(bytes, shared().limits, request));
    const HealthCheckResponse response = HealthOf(request, shared());
    if (response.status() == HealthCheckResponse::SERVICE_UNKNOWN)
      return absl::NotFoundError("no such service");
    Answer(absl::OkStatus(), &response);
    return absl::OkStatus();
  }
};

// Sends the state at once, and again as its last message when the daemon drains.
class WatchCall final : public Call {
 public:
  WatchCall(HealthService& service, Poller& poller, Successor successor)
      : Call(poller, admin::Rpc::kHealthWatch, std::move(successor)), service_(service) {}

 private:
  void Request(void* tag) override {
    service_.RequestWatch(&context(), &bytes_, &writer_, poller().queue(), poller().queue(), tag);
  }

  void OnStart(const absl::Status& admission) override {
    const absl::Status status =
        admission.ok() ? Parse(bytes_, shared().limits, request_) : admission;
    Count(status);
    finished_ = !status.ok();
    if (finished_) return writer_.Finish(ToGrpc(status), Begin(write_));
    writer_.Write(Serialize(HealthOf(request_, shared())), Begin(write_));
  }

  void Advance() override {
    if (finished_ || write_.in_flight || !shared().draining) return;
    finished_ = true;
    writer_.WriteAndFinish(Serialize(HealthOf(request_, shared())), {}, ToGrpc(ShuttingDown()),
                           Begin(write_));
  }

  HealthService& service_;
  grpc::ByteBuffer bytes_;
  HealthCheckRequest request_;
  grpc::ServerAsyncWriter<grpc::ByteBuffer> writer_{&context()};
  Operation write_{*this, [this](bool) { Defer(); }};
  bool finished_ = false;
};

}  // namespace

std::unique_ptr<Call> NewHealthCheckCall(Services& services, Poller& poller,
                                         Call::Successor successor) {
  return std::make_unique<CheckCall>(services.health, poller, admin::Rpc::kHealthCheck,
                                     std::move(successor));
}

std::unique_ptr<Call> NewHealthWatchCall(Services& services, Poller& poller,
                                         Call::Successor successor) {
  return std::make_unique<WatchCall>(services.health, poller, std::move(successor));
}

}  // namespace theo::rpc
