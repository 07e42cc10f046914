// The unary methods of the pricing service.
#include <chrono>
#include <memory>
#include <optional>
#include <utility>

#include "server/rpc/exchange.h"
#include "server/rpc/service.h"
#include "server/rpc/unary_call.h"

namespace theo::rpc {
namespace {

template <auto kRequest, class Request, class Response>
class SolvingCall final : public UnaryCall<PricingService, kRequest> {
 public:
  using UnaryCall<PricingService, kRequest>::UnaryCall;

 private:
  absl::Status Serve(grpc::ByteBuffer& bytes) override {
    exchange_ = std::make_unique<Exchange<Request, Response>>();
    THEO_RETURN_IF_ERROR(Parse(bytes, this->shared().limits, exchange_->request()));
    return exchange_->Start(this->poller(), this->event_time(), CallDeadline(),
                            [this](const absl::Status& status) {
                              this->Answer(status, &exchange_->response());
                              exchange_.reset();
                            });
  }

  void OnEnd() override { exchange_.reset(); }

  dispatch::Time CallDeadline() {
    const std::chrono::system_clock::time_point deadline = this->context().deadline();
    if (deadline == std::chrono::system_clock::time_point::max()) return dispatch::Time::max();
    const std::chrono::duration<double> left = deadline - std::chrono::system_clock::now();
    return dispatch::Clock::now() + ToDuration(left.count());
  }

  std::unique_ptr<Exchange<Request, Response>> exchange_;
};

class InfoCall final : public UnaryCall<PricingService, &PricingService::RequestGetInfo> {
 public:
  using UnaryCall::UnaryCall;

 private:
  absl::Status Serve(grpc::ByteBuffer& /*request*/) override {
    const Shared& daemon = shared();
    v1::GetInfoResponse info;
    info.set_version(THEO_VERSION);
    if (daemon.degraded() || daemon.backend == BackendChoice::kCpu) {
      info.set_backend(v1::BACKEND_CPU);
    } else {
      info.set_backend(daemon.backend == BackendChoice::kCuda ? v1::BACKEND_CUDA
                                                              : v1::BACKEND_AUTO);
    }
    info.set_backend_detail(daemon.backend_detail);
    info.set_degraded(daemon.degraded());
    info.set_max_options(daemon.limits.max_options);
    info.set_max_message_bytes(daemon.limits.max_message_mib << 20);
    for (const std::string& service : daemon.services) info.add_services(service);
    Answer(absl::OkStatus(), &info);
    return absl::OkStatus();
  }
};

}  // namespace

std::unique_ptr<Call> NewPriceCall(Services& services, Poller& poller, Call::Successor successor) {
  return std::make_unique<
      SolvingCall<&PricingService::RequestPrice, v1::PriceRequest, v1::PriceResponse>>(
      services.pricing, poller, admin::Rpc::kPrice, std::move(successor));
}

std::unique_ptr<Call> NewImpliedVolCall(Services& services, Poller& poller,
                                        Call::Successor successor) {
  return std::make_unique<SolvingCall<&PricingService::RequestImpliedVol, v1::ImpliedVolRequest,
                                      v1::ImpliedVolResponse>>(
      services.pricing, poller, admin::Rpc::kImpliedVol, std::move(successor));
}

std::unique_ptr<Call> NewScenarioCall(Services& services, Poller& poller,
                                      Call::Successor successor) {
  return std::make_unique<
      SolvingCall<&PricingService::RequestScenario, v1::ScenarioRequest, v1::ScenarioResponse>>(
      services.pricing, poller, admin::Rpc::kScenario, std::move(successor));
}

std::unique_ptr<Call> NewInfoCall(Services& services, Poller& poller, Call::Successor successor) {
  return std::make_unique<InfoCall>(services.pricing, poller, admin::Rpc::kGetInfo,
                                    std::move(successor));
}

}  // namespace theo::rpc
