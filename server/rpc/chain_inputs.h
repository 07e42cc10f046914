// One version of a subscribed chain's inputs, all but the spot.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "engine/dispatch/task.h"
#include "engine/pricing/request.h"
#include "server/rpc/decode.h"
#include "server/rpc/limits.h"
#include "theo/v1/subscription.pb.h"

namespace theo::rpc {

// Never changed once made, so that a solve in flight keeps the version it started with. The large
// columns are shared between versions.
class ChainInputs {
 public:
  using Pointer = std::shared_ptr<const ChainInputs>;

  // Both take the message's contents.
  static absl::StatusOr<Pointer> Register(v1::Registration& message, const Limits& limits,
                                          dispatch::Clock::duration default_slice_age);
  absl::StatusOr<Pointer> Amend(v1::Amendment& message, const Limits& limits) const;

  // Points into these inputs.
  pricing::Request RequestAt(double spot, const Limits& limits) const;

  // For how long the slices of a solve of `request` may answer ticks; 0 if there are to be none.
  dispatch::Clock::duration SliceLife(const pricing::Request& request) const;

  const std::string& underlying() const { return head_.market().underlying(); }
  const pricing::Columns& columns() const { return request_.columns; }
  size_t size() const { return request_.size(); }

  // What it counts for against --max-subscribed-options.
  int64_t weight() const;

 private:
  static absl::StatusOr<Pointer> Checked(ChainInputs inputs, const Limits& limits);

  v1::Registration head_;  // Without its contracts and vols.
  std::shared_ptr<const v1::Contracts> contracts_;
  std::shared_ptr<const Doubles> vols_;
  dispatch::Clock::duration slice_age_{};
  pricing::Request request_;
};

absl::Status CheckSpot(bool present, double spot, const char* field);

}  // namespace theo::rpc
