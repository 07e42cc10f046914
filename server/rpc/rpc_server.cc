#include "server/rpc/rpc_server.h"

#include <grpc/grpc.h>
#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/resource_quota.h>
#include <grpcpp/server_builder.h>

#include <algorithm>
#include <limits>
#include <thread>
#include <utility>

#include "absl/strings/str_cat.h"
#include "engine/host/affinity.h"
#include "engine/host/status_macros.h"
#include "server/rpc/poller.h"
#include "server/rpc/refuser.h"
#include "server/rpc/service.h"

namespace theo::rpc {
namespace {

constexpr auto kStuckTime = std::chrono::seconds(5);

void HandOver(grpc::experimental::ExternalConnectionAcceptor& acceptor, int socket) {
  grpc::experimental::ExternalConnectionAcceptor::NewConnectionParameters connection;
  connection.fd = socket;
  acceptor.HandleNewConnection(&connection);
}

void Configure(grpc::ServerBuilder& builder, const Limits& limits) {
  // Parse applies the limit, naming its flag. gRPC's own also acts only on a whole message.
  builder.SetMaxReceiveMessageSize(std::numeric_limits<int>::max());
  // Clients ping as often as once a second. A peer that has vanished is found within half a minute.
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS, 500);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS,
                             limits.drops_silent_peers ? 10'000 : std::numeric_limits<int>::max());
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, 20'000);
  builder.AddChannelArgument(GRPC_ARG_SERVER_HANDSHAKE_TIMEOUT_MS, 10'000);
  builder.AddChannelArgument(GRPC_ARG_ENABLE_CHANNELZ, 0);
  // Reflection is the one synchronous service.
  grpc::ResourceQuota quota;
  builder.SetResourceQuota(quota.SetMaxThreads(8));
}

class Server final : public RpcServer {
 public:
  explicit Server(Shared& shared) : shared_(shared) {}

  ~Server() override { Stop(); }

  absl::Status Start(const PollerSettings& settings, const TlsFiles& tls, cpu::CpuPool& cpu,
                     pricing::Device* device) {
    THEO_ASSIGN_OR_RETURN(const auto credentials, LoadCredentials(tls));
    grpc::reflection::InitProtoReflectionServerBuilderPlugin();
    grpc::ServerBuilder builder;
    Configure(builder, shared_.limits);
    builder.RegisterService(&services_.pricing);
    builder.RegisterService(&services_.linear);
    builder.RegisterService(&services_.gas);
    builder.RegisterService(&services_.health);
    acceptor_ = builder.experimental().AddExternalConnectionAcceptor(
        grpc::ServerBuilder::experimental_type::ExternalConnectionType::FROM_FD, credentials);
    for (int i = 0; i < settings.count; ++i) {
      pollers_.push_back(
          std::make_unique<Poller>(shared_, builder.AddCompletionQueue(), settings.busy_poll));
      THEO_RETURN_IF_ERROR(pollers_.back()->OpenLanes(settings.lanes, cpu, device));
    }
    server_ = builder.BuildAndStart();
    if (server_ == nullptr) return absl::InternalError("gRPC could not start its server");
    refuser_ = std::make_unique<Refuser>(
        credentials,
        grpc::Status(grpc::StatusCode::RESOURCE_EXHAUSTED,
                     absl::StrCat("the daemon has its limit of ", shared_.limits.max_connections,
                                  " connections (--max-connections)")));
    StartPollers(settings);
    return absl::OkStatus();
  }

  void Serve(int socket) override { HandOver(*acceptor_, socket); }
  void TurnAway(int socket) override { HandOver(refuser_->acceptor(), socket); }
  void AnswerTurnedAway() override { refuser_->Turn(); }

  void Drain() override {
    shared_.draining = true;
    for (const auto& poller : pollers_) poller->Drain();
  }

  void Stop() override {
    refuser_.reset();
    if (server_ == nullptr) return;
    shared_.grace_is_over = true;  // Jobs tell their clients so, within the time below.
    Drain();
    server_->Shutdown(std::chrono::system_clock::now() + std::chrono::milliseconds(100));
    for (const auto& poller : pollers_) poller->Stop();
    threads_.clear();
    server_.reset();
  }

  bool IsStuck() const override {
    return std::any_of(pollers_.begin(), pollers_.end(),
                       [](const auto& poller) { return poller->IsStuck(kStuckTime); });
  }

 private:
  void StartPollers(const PollerSettings& settings) {
    for (size_t i = 0; i < pollers_.size(); ++i) {
      for (const CallMaker make : {NewPriceCall, NewImpliedVolCall, NewScenarioCall, NewInfoCall,
                                   NewHealthCheckCall, NewHealthWatchCall}) {
        Await(make, i, 0);
      }
    }
    // A stream stays with its poller, so they take streams by turns.
    for (const CallMaker make : {NewPriceStream, NewSubscription}) Await(make, 0, 1);
    // Jobs keep to one poller, so that the others never move their bytes.
    for (const CallMaker make : {NewSolveCall, NewSimulateCall})
      Await(make, pollers_.size() - 1, 0);

    for (size_t i = 0; i < pollers_.size(); ++i) {
      std::vector<int> core;
      if (!settings.cores.empty()) core = {settings.cores[i]};
      threads_.emplace_back([this, i, core] {
        host::SettleThread(absl::StrCat("poller-", i), core);
        pollers_[i]->Run();
      });
    }
  }

  // Has poller `index` wait for a call, and the one `stride` further on wait for the next.
  void Await(CallMaker make, size_t index, size_t stride) {
    Poller& poller = *pollers_[index];
    poller.Adopt(make(services_, poller, [this, make, index, stride] {
      const size_t next = (index + stride) % pollers_.size();
      if (next == index) return Await(make, next, stride);
      pollers_[next]->Post([this, make, next, stride] { Await(make, next, stride); });
    }));
  }

  Shared& shared_;
  Services services_;
  std::vector<std::unique_ptr<Poller>> pollers_;
  std::unique_ptr<grpc::experimental::ExternalConnectionAcceptor> acceptor_;
  std::unique_ptr<grpc::Server> server_;
  std::unique_ptr<Refuser> refuser_;
  std::vector<std::jthread> threads_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<RpcServer>> RpcServer::Start(Shared& shared,
                                                            const PollerSettings& settings,
                                                            const TlsFiles& tls, cpu::CpuPool& cpu,
                                                            pricing::Device* device) {
  // Never undone: gRPC's last shutdown waits up to 10 s for a thread that any large write starts.
  grpc_init();
  auto server = std::make_unique<Server>(shared);
  THEO_RETURN_IF_ERROR(server->Start(settings, tls, cpu, device));
  return server;
}

}  // namespace theo::rpc
