// What a subscription has told its daemon, kept so that it can tell the next one.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "theo/v1/subscription.pb.h"

namespace theo::internal {

// Does no I/O: the caller sends what NextRequest gives it and passes every response to Settle.
//
// An update is unanswered until an error names it, or a result names it or a later one. Only then
// is it dropped or folded into the chain's accepted inputs, so a replay never passes off a refused
// update as accepted.
class ChainLedger {
 public:
  // These are as in Subscription.
  absl::StatusOr<std::uint64_t> Register(std::uint32_t chain_id, v1::Registration registration);
  absl::StatusOr<std::uint64_t> Amend(std::uint32_t chain_id, v1::Amendment amendment);
  absl::Status Remove(std::uint32_t chain_id);
  absl::StatusOr<std::uint64_t> Tick(std::uint32_t chain_id, double spot);

  bool has_unsent() const { return !unsent_.empty() || !ticked_.empty(); }
  // Replaces `request` with the next one to send. Requires has_unsent().
  void NextRequest(v1::SubscribeRequest& request);

  // Also takes the results of removed chains out of `response`.
  void Settle(v1::SubscribeResponse& response);

  // For a new stream: everything that it must be told becomes unsent.
  void Rewind();

 private:
  struct Chain {
    // Results of earlier versions belong to a removed chain of the same id.
    std::uint64_t first_version = 0;
    // A registration with every accepted amendment folded in.
    std::optional<v1::ChainUpdate> accepted;
    std::deque<v1::ChainUpdate> unanswered;
    // Registrations take tick ids too, so the greater id tells whose spot is newer.
    std::uint64_t next_tick_id = 0;
    std::optional<v1::Tick> tick;
    bool tick_unsent = false;
  };

  // Names an update in `chains_`, or a removal.
  struct Unsent {
    std::uint32_t chain_id = 0;
    std::uint64_t version = 0;
    bool removal = false;
  };

  absl::StatusOr<std::uint64_t> Append(std::uint32_t chain_id, Chain& chain,
                                       v1::ChainUpdate update);
  // Returns false where the update must wait for the next request.
  bool AddUpdate(const Unsent& unsent, v1::SubscribeRequest& request);
  void AddTicks(v1::SubscribeRequest& request);
  void Refuse(std::uint32_t chain_id, std::uint64_t version);

  absl::flat_hash_map<std::uint32_t, Chain> chains_;
  std::deque<Unsent> unsent_;
  // Chains whose tick_unsent was set; some may have been removed or served since.
  std::vector<std::uint32_t> ticked_;
  std::uint64_t last_version_ = 0;
};

}  // namespace theo::internal
