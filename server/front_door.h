// Accepts connections and hands them to the RPC server, up to the limit.
#pragma once

#include <memory>
#include <span>

#include "server/admin/listener.h"
#include "server/admin/metrics.h"
#include "server/rpc/rpc_server.h"

namespace theo::server {

class FrontDoor {
 public:
  FrontDoor(const admin::Listener& listener, rpc::RpcServer& server, admin::Metrics& metrics,
            size_t max_connections);

  // Accepts for up to `limit_ms` (-1: no limit), or until one of `watched` can be read, and returns
  // that one or -1. It may return early.
  int Accept(std::span<const int> watched, int limit_ms);

  // From any thread.
  size_t CountConnections() { return served_.Count(); }

 private:
  void Admit(admin::Descriptor connection);

  const admin::Listener& listener_;
  rpc::RpcServer& server_;
  admin::Metrics& metrics_;
  size_t max_connections_;
  admin::OpenSockets served_;
  admin::OpenSockets turned_away_;
};

}  // namespace theo::server
