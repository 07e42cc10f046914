// The entry point of the C++ client: a connection to a daemon and the calls on it.
#pragma once

#include <memory>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "theo/options.h"
#include "theo/price_stream.h"
#include "theo/subscription.h"
#include "theo/v1/pricing.pb.h"

namespace theo {

namespace internal {
struct Channel;
}  // namespace internal

// Owns one connection, which copies of it and its streams share and keep alive. Thread-safe.
//
// A call fails as a whole only where the request is malformed or the daemon cannot serve it; a bad
// value fails its option alone, with a status in the response.
class Client {
 public:
  // Fails, with the cause, unless a daemon answers within `options.connect_timeout`. A connection
  // that is lost later is made again as calls need it.
  static absl::StatusOr<Client> Connect(const ConnectOptions& options);

  absl::StatusOr<v1::PriceResponse> Price(const v1::PriceRequest& request,
                                          Clock::time_point deadline = kNoDeadline) const;
  absl::StatusOr<v1::ImpliedVolResponse> ImpliedVol(const v1::ImpliedVolRequest& request,
                                                    Clock::time_point deadline = kNoDeadline) const;
  absl::StatusOr<v1::ScenarioResponse> Scenario(const v1::ScenarioRequest& request,
                                                Clock::time_point deadline = kNoDeadline) const;
  absl::StatusOr<v1::GetInfoResponse> GetInfo(Clock::time_point deadline = kNoDeadline) const;

  // OK where the daemon says that it serves.
  absl::Status CheckHealth(Clock::time_point deadline = kNoDeadline) const;

  PriceStream OpenPriceStream(const StreamOptions& options = {}) const;
  Subscription Subscribe(const StreamOptions& options = {}) const;

 private:
  explicit Client(std::shared_ptr<const internal::Channel> channel);

  std::shared_ptr<const internal::Channel> channel_;
};

}  // namespace theo
