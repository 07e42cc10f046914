// The gRPC channel behind a Client, and the conversions that every call needs.
#pragma once

#include <grpc/support/time.h>
#include <grpcpp/channel.h>
#include <grpcpp/client_context.h>

#include <memory>
#include <string_view>

#include "absl/status/statusor.h"
#include "theo/options.h"

namespace theo::internal {

struct Channel {
  ConnectOptions options;
  std::shared_ptr<grpc::Channel> transport;
};

// Checks the options and reads the TLS files; does not connect.
absl::StatusOr<std::shared_ptr<const Channel>> MakeChannel(const ConnectOptions& options);

// Sets the header that a proxy hashes, unless `key` is empty.
void SetShard(grpc::ClientContext& context, std::string_view key);

gpr_timespec ToTimespec(Clock::time_point deadline);

// Names the address where the daemon was out of reach.
absl::Status FromGrpc(const grpc::Status& status, const Channel& channel);

}  // namespace theo::internal
