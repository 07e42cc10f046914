// What a subscription has told its daemon, kept so that it can tell the next one.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/status/statusor.h"
#include "theo/v1/subscription.pb.h"

namespace theo::internal {

// Does no I/O: the caller sends what NextRequest gives it and passes every response to Settle.
//
// An update is unanswered until an error names it, or a result, sheets or a notice name it or a
// later one. Only then is it dropped or folded into the chain's accepted inputs, so a replay never
// passes off a refused update as accepted.
class ChainLedger {
 public:
  // These are as in Subscription.
  absl::StatusOr<std::uint64_t> Register(std::uint32_t chain_id, v1::Registration registration);
  absl::StatusOr<std::uint64_t> Amend(std::uint32_t chain_id, v1::Amendment amendment);
  absl::StatusOr<std::uint64_t> Attach(std::uint32_t chain_id, v1::Attachment attachment);
  absl::Status Remove(std::uint32_t chain_id);
  absl::StatusOr<std::uint64_t> Tick(std::uint32_t chain_id, double spot, std::uint32_t future = 0);

  bool has_unsent() const { return !unsent_.empty() || !ticked_.empty(); }
  // Replaces `request` with the next one to send, which may be empty.
  void NextRequest(v1::SubscribeRequest& request);

  // Also takes the results, sheets, fits and notices of removed chains out of `response`.
  //
  // A chain that one daemon accepted, and the next has no room for, is kept, and waits. The first
  // refusal stays in `response` without its version, and the errors that follow from it go.
  void Settle(v1::SubscribeResponse& response);

  bool has_waiting() const { return !waiting_.empty(); }
  void RetryWaiting();

  // For a new stream: everything that it must be told becomes unsent.
  void Rewind();

 private:
  struct NewestTick {
    v1::Tick tick;
    bool unsent = false;
  };

  struct Chain {
    // Results of earlier versions belong to a removed chain of the same id.
    std::uint64_t first_version = 0;
    // A registration with every accepted amendment folded in, or an attachment.
    std::optional<v1::ChainUpdate> accepted;
    std::deque<v1::ChainUpdate> unanswered;
    // Registrations take tick ids too, so the greater id tells whose spot is newer.
    std::uint64_t next_tick_id = 0;
    std::uint64_t first_tick_after_quotes = 0;
    std::map<std::uint32_t, NewestTick> ticks;  // By future.
    bool attached = false;
    bool lacks_room = false;  // From such a refusal until the chain is next answered.
  };

  // Names an update in `chains_`, or a removal.
  struct Unsent {
    std::uint32_t chain_id = 0;
    std::uint64_t version = 0;
    bool removal = false;
  };

  absl::StatusOr<std::uint64_t> Append(std::uint32_t chain_id, Chain& chain,
                                       v1::ChainUpdate update);
  // The newest update's quotes get the spots and the time of now, so that they are fitted the same
  // whenever they are sent.
  static void StampQuotes(Chain& chain);
  // Returns false where the update must wait for the next request.
  bool AddUpdate(const Unsent& unsent, v1::SubscribeRequest& request);
  void AddTicks(v1::SubscribeRequest& request);
  // Adds the unsent ticks whose ids are under `limit`, oldest first, and says whether there were
  // any.
  static bool AddTicksBefore(std::uint64_t limit, Chain& chain, v1::SubscribeRequest& request);
  static void BringUpToDate(Chain& chain);
  absl::StatusOr<Chain*> OwnChain(std::uint32_t chain_id);
  // Null where the answer is for a chain that has been removed.
  Chain* Accept(std::uint32_t chain_id, std::uint64_t version);
  // Returns whether the user should hear of it.
  bool Refuse(v1::ChainError& error);
  void Replay(std::uint32_t chain_id, Chain& chain);

  absl::flat_hash_map<std::uint32_t, Chain> chains_;
  // Their sheets carry the publisher's versions, which could be mistaken for those of a later
  // chain.
  absl::flat_hash_set<std::uint32_t> ever_attached_;
  absl::flat_hash_set<std::uint32_t> waiting_;  // Nothing of these is sent.
  std::deque<Unsent> unsent_;
  // Chains that had a tick to send; some may have been removed or served since.
  std::vector<std::uint32_t> ticked_;
  std::uint64_t last_version_ = 0;
};

}  // namespace theo::internal
