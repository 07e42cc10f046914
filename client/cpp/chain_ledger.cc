#include "client/cpp/chain_ledger.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "proto/amendment.h"
#include "proto/timestamps.h"
#include "theo/subscription.h"

namespace theo::internal {
namespace {

// Updates share a request up to about this size, far below any daemon's limit.
constexpr std::size_t kRequestBytes = std::size_t{1} << 20;

absl::Status UnknownChain(std::uint32_t chain_id) {
  return absl::NotFoundError(absl::StrCat("chain ", chain_id, " is not registered"));
}

bool GoesByContract(const v1::Amendment& change) {
  return !change.vols().empty() || !change.vol_slopes().empty() || !change.vol_spots().empty() ||
         !change.future_indices().empty() || change.has_option_vols() || change.has_quotes();
}

// Versions ascend in `updates`.
auto FindVersion(std::deque<v1::ChainUpdate>& updates, std::uint64_t version) {
  const auto found = std::ranges::lower_bound(updates, version, {}, &v1::ChainUpdate::version);
  return found != updates.end() && found->version() == version ? found : updates.end();
}

template <class Message, class Predicate>
void KeepIf(google::protobuf::RepeatedPtrField<Message>& messages, Predicate keep) {
  int kept = 0;
  for (int i = 0; i < messages.size(); ++i) {
    if (keep(messages[i])) messages.SwapElements(kept++, i);
  }
  while (messages.size() > kept) messages.RemoveLast();
}

}  // namespace

absl::StatusOr<std::uint64_t> ChainLedger::Register(std::uint32_t chain_id,
                                                    v1::Registration registration) {
  if (ever_attached_.contains(chain_id)) {
    return absl::FailedPreconditionError(
        absl::StrCat("the id ", chain_id, " has been that of an attached chain; take another"));
  }
  const auto [entry, is_new] = chains_.try_emplace(chain_id);
  Chain& chain = entry->second;
  if (is_new) chain.first_version = last_version_ + 1;
  registration.set_tick_id(chain.next_tick_id);
  v1::ChainUpdate update;
  *update.mutable_registration() = std::move(registration);
  auto version = Append(chain_id, chain, std::move(update));
  if (version.ok()) ++chain.next_tick_id;
  return version;
}

absl::StatusOr<std::uint64_t> ChainLedger::Amend(std::uint32_t chain_id, v1::Amendment amendment) {
  const absl::StatusOr<Chain*> chain = OwnChain(chain_id);
  if (!chain.ok()) return chain.status();
  v1::ChainUpdate update;
  *update.mutable_amendment() = std::move(amendment);
  const std::deque<v1::ChainUpdate>& earlier = (*chain)->unanswered;
  if (!HasContracts(update) && GoesByContract(update.amendment())) {
    const auto listing = std::find_if(earlier.rbegin(), earlier.rend(), HasContracts);
    if (listing != earlier.rend()) update.set_contracts_version(listing->version());
  }
  return Append(chain_id, **chain, std::move(update));
}

absl::StatusOr<std::uint64_t> ChainLedger::Attach(std::uint32_t chain_id,
                                                  v1::Attachment attachment) {
  const auto [entry, is_new] = chains_.try_emplace(chain_id);
  if (!is_new) return absl::AlreadyExistsError(absl::StrCat("chain ", chain_id, " exists"));
  Chain& chain = entry->second;
  chain.first_version = last_version_ + 1;
  chain.attached = true;
  ever_attached_.insert(chain_id);
  v1::ChainUpdate update;
  *update.mutable_attachment() = std::move(attachment);
  return Append(chain_id, chain, std::move(update));
}

absl::StatusOr<ChainLedger::Chain*> ChainLedger::OwnChain(std::uint32_t chain_id) {
  const auto entry = chains_.find(chain_id);
  if (entry == chains_.end()) return UnknownChain(chain_id);
  if (!entry->second.attached) return &entry->second;
  return absl::FailedPreconditionError(
      absl::StrCat("chain ", chain_id, " is attached, and only its publisher can change it"));
}

absl::StatusOr<std::uint64_t> ChainLedger::Append(std::uint32_t chain_id, Chain& chain,
                                                  v1::ChainUpdate update) {
  if (chain.unanswered.size() >= Subscription::kMaxUnansweredUpdates) {
    return absl::ResourceExhaustedError(absl::StrCat(
        "chain ", chain_id, " has ", chain.unanswered.size(), " updates that are not answered"));
  }
  update.set_chain_id(chain_id);
  update.set_version(++last_version_);
  chain.unanswered.push_back(std::move(update));
  StampQuotes(chain);
  unsent_.push_back({.chain_id = chain_id, .version = last_version_});
  return last_version_;
}

void ChainLedger::StampQuotes(Chain& chain) {
  v1::ChainUpdate& newest = chain.unanswered.back();
  if (!newest.registration().has_quotes() && !newest.amendment().has_quotes()) return;
  v1::Quotes& quotes = newest.has_amendment() ? *newest.mutable_amendment()->mutable_quotes()
                                              : *newest.mutable_registration()->mutable_quotes();
  chain.first_tick_after_quotes = chain.next_tick_id;
  const v1::Registration* inputs = nullptr;
  const google::protobuf::Timestamp* time = nullptr;
  const auto follow = [&](const v1::ChainUpdate& update) {
    if (update.has_registration()) {
      inputs = &update.registration();
      time = inputs->market().has_valuation_time() ? &inputs->market().valuation_time() : nullptr;
    } else if (update.amendment().has_valuation_time()) {
      time = &update.amendment().valuation_time();
    }
  };
  if (chain.accepted) follow(*chain.accepted);
  std::ranges::for_each(chain.unanswered, follow);
  if (inputs == nullptr) return;
  if (!quotes.has_time() && inputs->follow_clock()) {
    SetTime(absl::Now(), *quotes.mutable_time());
  } else if (!quotes.has_time() && time != nullptr) {
    *quotes.mutable_time() = *time;
  }
  if (!quotes.spots().empty()) return;
  std::vector<double> spots = SpotsOf(*inputs);
  for (const auto& [future, newest_tick] : chain.ticks) {
    if (future < spots.size() && newest_tick.tick.tick_id() > inputs->tick_id())
      spots[future] = newest_tick.tick.spot();
  }
  quotes.mutable_spots()->Add(spots.begin(), spots.end());
}

absl::Status ChainLedger::Remove(std::uint32_t chain_id) {
  const auto entry = chains_.find(chain_id);
  if (entry == chains_.end()) return UnknownChain(chain_id);
  const Chain& chain = entry->second;
  // The daemon would refuse to remove a chain that it has never heard of.
  const auto updates = chain.unanswered.size() + (chain.accepted ? 1 : 0);
  const auto withdrawn = std::erase_if(unsent_, [&](const Unsent& unsent) {
    return unsent.chain_id == chain_id && !unsent.removal;
  });
  if (waiting_.erase(chain_id) == 0 && withdrawn < updates) {
    unsent_.push_back({.chain_id = chain_id, .version = ++last_version_, .removal = true});
  }
  chains_.erase(entry);
  return absl::OkStatus();
}

absl::StatusOr<std::uint64_t> ChainLedger::Tick(std::uint32_t chain_id, double spot,
                                                std::uint32_t future) {
  const absl::StatusOr<Chain*> chain = OwnChain(chain_id);
  if (!chain.ok()) return chain.status();
  if (!std::isfinite(spot) || spot <= 0) {
    return absl::InvalidArgumentError(
        absl::StrCat("the spot ", spot, " is not a finite number above 0"));
  }
  NewestTick& newest = (*chain)->ticks[future];
  newest.tick.set_chain_id(chain_id);
  newest.tick.set_future(future);
  newest.tick.set_tick_id((*chain)->next_tick_id++);
  newest.tick.set_spot(spot);
  if (!std::exchange(newest.unsent, true)) ticked_.push_back(chain_id);
  return newest.tick.tick_id();
}

void ChainLedger::NextRequest(v1::SubscribeRequest& request) {
  request.Clear();
  std::size_t bytes = 0;
  while (!unsent_.empty()) {
    if (bytes >= kRequestBytes || !AddUpdate(unsent_.front(), request)) return;
    unsent_.pop_front();
    if (!request.updates().empty()) bytes += request.updates().rbegin()->ByteSizeLong();
  }
  AddTicks(request);
}

bool ChainLedger::AddUpdate(const Unsent& unsent, v1::SubscribeRequest& request) {
  if (unsent.removal) {
    v1::ChainUpdate& update = *request.add_updates();
    update.set_chain_id(unsent.chain_id);
    update.set_version(unsent.version);
    update.mutable_removal();
    return true;
  }
  // Only a daemon that answers what it was never sent can make either search fail.
  const auto entry = chains_.find(unsent.chain_id);
  if (entry == chains_.end() || waiting_.contains(unsent.chain_id)) return true;
  Chain& chain = entry->second;
  if (chain.accepted && chain.accepted->version() == unsent.version) {
    BringUpToDate(chain);
    *request.add_updates() = *chain.accepted;
    return true;
  }
  const auto update = FindVersion(chain.unanswered, unsent.version);
  if (update == chain.unanswered.end()) return true;
  // A request's ticks apply after its updates, so a tick older than this registration goes in an
  // earlier request. It cannot be dropped: it stands if the registration is refused.
  if (AddTicksBefore(update->registration().tick_id(), chain, request)) return false;
  *request.add_updates() = *update;
  return true;
}

void ChainLedger::AddTicks(v1::SubscribeRequest& request) {
  for (const std::uint32_t chain_id : ticked_) {
    const auto entry = chains_.find(chain_id);
    if (entry != chains_.end() && !waiting_.contains(chain_id))
      AddTicksBefore(std::numeric_limits<std::uint64_t>::max(), entry->second, request);
  }
  ticked_.clear();
}

bool ChainLedger::AddTicksBefore(std::uint64_t limit, Chain& chain, v1::SubscribeRequest& request) {
  auto& ticks = *request.mutable_ticks();
  const int first = ticks.size();
  for (auto& [future, newest] : chain.ticks) {
    if (newest.tick.tick_id() < limit && std::exchange(newest.unsent, false))
      *ticks.Add() = newest.tick;
  }
  std::sort(ticks.pointer_begin() + first, ticks.pointer_end(),
            [](const v1::Tick* a, const v1::Tick* b) { return a->tick_id() < b->tick_id(); });
  return ticks.size() > first;
}

// Lets newer ticks take the place of the registration's spots, so that no old spot is ever priced.
void ChainLedger::BringUpToDate(Chain& chain) {
  if (chain.attached) return;
  v1::Registration& registration = *chain.accepted->mutable_registration();
  const std::uint64_t registered_id = registration.tick_id();
  // The ticks are still needed after an older registration that is yet to be sent.
  const bool needed = std::ranges::any_of(chain.unanswered, &v1::ChainUpdate::has_registration);
  for (auto& [future, newest] : chain.ticks) {
    // Or to keep the quotes from moving the spot again.
    newest.unsent &= needed || (registration.has_quotes() &&
                                newest.tick.tick_id() >= chain.first_tick_after_quotes);
    if (newest.tick.tick_id() <= registered_id) continue;
    if (std::cmp_less(future, registration.futures_size())) {
      registration.set_futures(static_cast<int>(future), newest.tick.spot());
    } else if (future == 0) {
      registration.mutable_market()->set_spot(newest.tick.spot());
    }
    registration.set_tick_id(std::max(registration.tick_id(), newest.tick.tick_id()));
  }
}

void ChainLedger::Settle(v1::SubscribeResponse& response) {
  KeepIf(*response.mutable_errors(), [&](v1::ChainError& error) { return Refuse(error); });
  KeepIf(*response.mutable_notices(), [&](const v1::ChainNotice& notice) {
    Chain* chain = Accept(notice.chain_id(), notice.version());
    // The next daemon would refuse the name, and the chain with it.
    if (chain != nullptr && chain->accepted && notice.state() == v1::SHARING_STATE_SUPERSEDED &&
        !chain->attached) {
      chain->accepted->mutable_registration()->clear_publication();
    }
    return chain != nullptr;
  });
  // A fit accepts nothing: a result of the version before may follow it.
  KeepIf(*response.mutable_fits(), [&](const v1::ChainFit& fit) {
    const auto entry = chains_.find(fit.chain_id());
    return entry != chains_.end() && fit.version() >= entry->second.first_version;
  });
  KeepIf(*response.mutable_results(), [&](const v1::ChainResult& result) {
    return Accept(result.chain_id(), result.version()) != nullptr;
  });
  KeepIf(*response.mutable_sheets(), [&](const v1::ChainSheets& sheets) {
    const auto entry = chains_.find(sheets.chain_id());
    if (entry != chains_.end() && entry->second.attached) return entry->second.accepted.has_value();
    return Accept(sheets.chain_id(), sheets.version()) != nullptr;
  });
}

ChainLedger::Chain* ChainLedger::Accept(std::uint32_t chain_id, std::uint64_t version) {
  const auto entry = chains_.find(chain_id);
  if (entry == chains_.end() || version < entry->second.first_version) return nullptr;
  Chain& chain = entry->second;
  chain.lacks_room = false;
  while (!chain.unanswered.empty() && chain.unanswered.front().version() <= version) {
    v1::ChainUpdate& update = chain.unanswered.front();
    if (!update.has_amendment()) {
      std::erase_if(chain.ticks, [&](const auto& newest) {
        return newest.second.tick.tick_id() < update.registration().tick_id();
      });
      chain.accepted = std::move(update);
    } else if (chain.accepted) {
      Fold(*update.mutable_amendment(), *chain.accepted->mutable_registration());
      chain.accepted->set_version(update.version());
    }
    chain.unanswered.pop_front();
  }
  return &chain;
}

bool ChainLedger::Refuse(v1::ChainError& error) {
  const auto entry = chains_.find(error.chain_id());
  if (entry == chains_.end()) return true;
  Chain& chain = entry->second;
  const auto code = static_cast<absl::StatusCode>(error.error().code());
  if (chain.lacks_room && code == absl::StatusCode::kNotFound) return false;
  if (!error.has_version()) return true;
  // A second daemon, with other limits, may refuse what the first accepted.
  if (chain.accepted && chain.accepted->version() == error.version()) {
    if (code == absl::StatusCode::kResourceExhausted &&
        std::ranges::none_of(chain.unanswered, &v1::ChainUpdate::has_registration)) {
      waiting_.insert(error.chain_id());
      error.clear_version();
      return !std::exchange(chain.lacks_room, true);
    }
    chain.accepted.reset();
    chain.lacks_room = false;
  }
  const auto update = FindVersion(chain.unanswered, error.version());
  if (update != chain.unanswered.end()) chain.unanswered.erase(update);
  // A replayed registration may have a later version than the refused contracts.
  for (v1::ChainUpdate& later : chain.unanswered) {
    if (later.contracts_version() != 0 && later.contracts_version() == error.version())
      later.set_contracts_version(later.version());
  }
  if (!chain.accepted && chain.unanswered.empty()) {
    waiting_.erase(error.chain_id());
    chains_.erase(entry);
  }
  return true;
}

void ChainLedger::Replay(std::uint32_t chain_id, Chain& chain) {
  if (chain.accepted) unsent_.push_back({chain_id, chain.accepted->version()});
  for (const v1::ChainUpdate& update : chain.unanswered)
    unsent_.push_back({chain_id, update.version()});
  for (auto& [future, newest] : chain.ticks) newest.unsent = true;
  if (!chain.ticks.empty()) ticked_.push_back(chain_id);
}

void ChainLedger::RetryWaiting() {
  std::erase_if(unsent_, [&](const Unsent& unsent) { return waiting_.contains(unsent.chain_id); });
  for (const std::uint32_t chain_id : std::exchange(waiting_, {}))
    Replay(chain_id, chains_.at(chain_id));
}

void ChainLedger::Rewind() {
  unsent_.clear();
  ticked_.clear();
  waiting_.clear();
  for (auto& [chain_id, chain] : chains_) Replay(chain_id, chain);
}

}  // namespace theo::internal
