// The services as gRPC sees them. Every method is raw: see wire.h.
#pragma once

#include <grpcpp/support/async_stream.h>
#include <grpcpp/support/async_unary_call.h>

#include <memory>

#include "grpc/health/v1/health.grpc.pb.h"
#include "server/rpc/call.h"
#include "theo/v1/gas.grpc.pb.h"
#include "theo/v1/linear.grpc.pb.h"
#include "theo/v1/pricing.grpc.pb.h"

namespace theo::rpc {

namespace internal {
using P = v1::PricingService;
using H = grpc::health::v1::Health;
}  // namespace internal

using PricingService = internal::P::WithRawMethod_Price<
    internal::P::WithRawMethod_PriceStream<internal::P::WithRawMethod_ImpliedVol<
        internal::P::WithRawMethod_Scenario<internal::P::WithRawMethod_Subscribe<
            internal::P::WithRawMethod_GetInfo<internal::P::Service>>>>>>;

using LinearService = v1::LinearService::WithRawMethod_Solve<v1::LinearService::Service>;
using GasService = v1::GasService::WithRawMethod_Simulate<v1::GasService::Service>;

// gRPC's own health service runs on threads that would take turns at our sockets, and sleep there.
using HealthService =
    internal::H::WithRawMethod_Check<internal::H::WithRawMethod_Watch<internal::H::Service>>;

struct Services {
  PricingService pricing;
  LinearService linear;
  GasService gas;
  HealthService health;
};

// Makes a call that waits for the next client of one method.
using CallMaker = std::unique_ptr<Call> (*)(Services&, Poller&, Call::Successor);

std::unique_ptr<Call> NewPriceCall(Services& services, Poller& poller, Call::Successor successor);
std::unique_ptr<Call> NewImpliedVolCall(Services& services, Poller& poller,
                                        Call::Successor successor);
std::unique_ptr<Call> NewScenarioCall(Services& services, Poller& poller,
                                      Call::Successor successor);
std::unique_ptr<Call> NewInfoCall(Services& services, Poller& poller, Call::Successor successor);
std::unique_ptr<Call> NewHealthCheckCall(Services& services, Poller& poller,
                                         Call::Successor successor);
std::unique_ptr<Call> NewHealthWatchCall(Services& services, Poller& poller,
                                         Call::Successor successor);
std::unique_ptr<Call> NewPriceStream(Services& services, Poller& poller, Call::Successor successor);
std::unique_ptr<Call> NewSubscription(Services& services, Poller& poller,
                                      Call::Successor successor);
std::unique_ptr<Call> NewSolveCall(Services& services, Poller& poller, Call::Successor successor);
std::unique_ptr<Call> NewSimulateCall(Services& services, Poller& poller,
                                      Call::Successor successor);

}  // namespace theo::rpc
