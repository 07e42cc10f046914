// From the API's messages to the engine's requests. Only the shape of a request is checked here; a
// bad value in a column is for the engine to fail alone.
#pragma once

#include <chrono>

#include "absl/status/statusor.h"
#include "engine/dispatch/task.h"
#include "engine/pricing/request.h"
#include "server/rpc/limits.h"
#include "theo/v1/pricing.pb.h"

namespace theo::rpc {

using Doubles = google::protobuf::RepeatedField<double>;

// The parts that every kind of request has.
struct ChainMessages {
  const v1::Market& market;
  const v1::Contracts& contracts;
  const Doubles& vols;
  const v1::Settings& settings;
  const google::protobuf::RepeatedField<int>& columns;
};

// Each result points into its messages.
absl::StatusOr<pricing::Request> Decode(const ChainMessages& chain, const Limits& limits);
absl::StatusOr<pricing::Request> Decode(const v1::PriceRequest& message, const Limits& limits);
absl::StatusOr<pricing::Request> Decode(const v1::ImpliedVolRequest& message, const Limits& limits);
absl::StatusOr<pricing::Request> Decode(const v1::ScenarioRequest& message, const Limits& limits);

// A span of seconds on the steady clock, cut at ten years either way.
dispatch::Clock::duration ToDuration(double seconds);
dispatch::Clock::duration ToDuration(const google::protobuf::Duration& duration);

// Time::max() where there is none.
dispatch::Time DecodeDeadline(const v1::Deadline& deadline, dispatch::Time arrival);

}  // namespace theo::rpc
