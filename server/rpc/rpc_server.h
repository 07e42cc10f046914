// The gRPC server with its pollers.
#pragma once

#include <chrono>
#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "engine/cpu/cpu_backend.h"
#include "server/rpc/shared.h"
#include "server/rpc/tls.h"

namespace theo::rpc {

struct PollerSettings {
  int count = 1;
  int lanes = 4;
  dispatch::Clock::duration busy_poll{};
  std::vector<int> cores;  // Empty, or one for each poller.
};

// It listens on nothing itself. gRPC would share a port with a second daemon, unlink a live
// socket and take any number of connections, so its owner accepts them and hands them in.
class RpcServer {
 public:
  // Returns once every lane is warm. `device` may be null.
  static absl::StatusOr<std::unique_ptr<RpcServer>> Start(Shared& shared,
                                                          const PollerSettings& settings,
                                                          const TlsFiles& tls, cpu::CpuPool& cpu,
                                                          pricing::Device* device);

  // Stops, and frees the lanes.
  virtual ~RpcServer() = default;

  // Both take a connected socket. Every call on one that is turned away fails, naming the limit,
  // provided that AnswerTurnedAway is called now and then; it is closed within seconds.
  virtual void Serve(int socket) = 0;
  virtual void TurnAway(int socket) = 0;
  virtual void AnswerTurnedAway() = 0;

  // Refuses new work, and ends each stream once its accepted work is answered.
  virtual void Drain() = 0;

  // Cancels the calls that are still open and closes every connection. gRPC first finishes any
  // write that it has begun, so a peer that takes no more bytes holds this up for as long as it
  // likes.
  virtual void Stop() = 0;

  // Whether some poller has stopped turning. From any thread.
  virtual bool IsStuck() const = 0;
};

}  // namespace theo::rpc
