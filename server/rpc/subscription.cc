// PricingService.Subscribe.
#include <algorithm>
#include <deque>
#include <memory>
#include <optional>
#include <unordered_map>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "engine/host/status_macros.h"
#include "server/rpc/encode.h"
#include "server/rpc/live_chain.h"
#include "server/rpc/service.h"
#include "server/rpc/stream_call.h"

namespace theo::rpc {
namespace {

// Results that are ready together share a message, up to this many options.
constexpr int kMaxOptionsPerMessage = 8192;
constexpr int kMaxUnsentErrors = 1024;

class Subscription final : public StreamCall {
 public:
  Subscription(PricingService& service, Poller& poller, Successor successor)
      : StreamCall(poller, admin::Rpc::kSubscribe, std::move(successor)), service_(service) {}

 private:
  struct Entry {
    std::optional<LiveChain> chain;
    bool in_ready = false;
  };
  using Chains = std::unordered_map<uint32_t, Entry>;

  void Request(void* tag) override {
    service_.RequestSubscribe(&context(), &stream(), poller().queue(), poller().queue(), tag);
  }

  // The whole message is applied before any solve starts, so its updates and ticks act as one.
  void OnMessage(grpc::ByteBuffer& bytes) override {
    // A message that cannot be read may have held updates, and none may be dropped unseen.
    if (const absl::Status status = Parse(bytes, shared().limits, request_); !status.ok())
      return Abort(status);
    first_unsettled_.reset();
    for (v1::ChainUpdate& update : *request_.mutable_updates()) {
      const absl::Status status = Apply(update);
      Count(status);
      if (!status.ok()) Refuse(update.chain_id(), status).set_version(update.version());
    }
    for (const v1::Tick& tick : request_.ticks()) {
      const absl::Status status = Apply(tick);
      Count(status);
      if (!status.ok()) Refuse(tick.chain_id(), status).set_tick_id(tick.tick_id());
    }
    AdvanceTouched();
    if (request_.updates_size() > 0) request_ = {};  // Frees what Clear would keep.
  }

  absl::Status Apply(v1::ChainUpdate& update) {
    if (update.has_registration()) return Register(update);
    THEO_ASSIGN_OR_RETURN(LiveChain * chain, Find(update.chain_id()));
    if (update.has_removal()) {
      chains_.erase(update.chain_id());
      return absl::OkStatus();
    }
    if (!update.has_amendment()) return absl::InvalidArgumentError("the update holds no change");
    THEO_ASSIGN_OR_RETURN(auto inputs,
                          chain->inputs()->Amend(*update.mutable_amendment(), shared().limits));
    touched_.push_back(update.chain_id());
    return chain->SetInputs(std::move(inputs), update.version(), event_time());
  }

  absl::Status Register(v1::ChainUpdate& update) {
    const uint32_t id = update.chain_id();
    const double spot = update.registration().market().spot();
    const uint64_t tick_id = update.registration().tick_id();
    THEO_ASSIGN_OR_RETURN(auto inputs, ChainInputs::Register(*update.mutable_registration(),
                                                             shared().limits, shared().slice_age));
    const auto [place, fresh] = chains_.try_emplace(id);
    Entry& entry = place->second;
    if (fresh) {
      entry.chain.emplace(shared(), poller().dispatcher(), poller().timers(), [this, id, &entry] {
        if (!std::exchange(entry.in_ready, true)) ready_.push_back(id);
        Defer();
      });
    }
    if (absl::Status status =
            entry.chain->SetInputs(std::move(inputs), update.version(), event_time());
        !status.ok()) {
      if (fresh) chains_.erase(place);
      return status;
    }
    entry.chain->Restart();
    entry.chain->SetSpot(spot, tick_id, event_time());
    touched_.push_back(id);
    return absl::OkStatus();
  }

  absl::Status Apply(const v1::Tick& tick) {
    THEO_ASSIGN_OR_RETURN(LiveChain * chain, Find(tick.chain_id()));
    THEO_RETURN_IF_ERROR(CheckSpot(tick.has_spot(), tick.spot(), "the tick's spot"));
    chain->SetSpot(tick.spot(), tick.tick_id(), event_time());
    touched_.push_back(tick.chain_id());
    return absl::OkStatus();
  }

  absl::StatusOr<LiveChain*> Find(uint32_t id) {
    const auto place = chains_.find(id);
    if (place == chains_.end())
      return absl::NotFoundError(absl::StrCat("chain ", id, " is not registered"));
    return &*place->second.chain;
  }

  v1::ChainError& Refuse(uint32_t id, const absl::Status& status) {
    v1::ChainError& error = *response_.add_errors();
    error.set_chain_id(id);
    Encode(status, *error.mutable_error());
    return error;
  }

  void AdvanceTouched() {
    for (const uint32_t id : touched_) {
      if (const auto place = chains_.find(id); place != chains_.end())
        place->second.chain->Advance();
    }
    touched_.clear();
  }

  std::optional<grpc::ByteBuffer> NextMessage() override {
    for (int options = 0; !ready_.empty() && options < kMaxOptionsPerMessage; ready_.pop_front()) {
      const auto place = chains_.find(ready_.front());
      if (place == chains_.end()) continue;
      place->second.in_ready = false;
      touched_.push_back(place->first);
      v1::ChainResult& result = *response_.add_results();
      if (place->second.chain->TakeResult(result)) {
        result.set_chain_id(place->first);
        options += std::max(result.valuations().statuses_size(), 16);
        PackStatuses(*result.mutable_valuations());
      } else {
        response_.mutable_results()->RemoveLast();
      }
    }
    if (response_.results().empty() && response_.errors().empty()) return std::nullopt;
    grpc::ByteBuffer message = Serialize(response_);
    response_.Clear();
    return message;
  }

  void AfterWrite() override { AdvanceTouched(); }

  // Removed chains leave their ids in ready_ until the writer next runs.
  bool Congested() const override {
    return response_.errors_size() >= kMaxUnsentErrors ||
           ready_.size() > chains_.size() + kMaxUnsentErrors;
  }

  // Only a message unsettles a chain, so the search goes on from where it last stopped.
  bool Settled() const override {
    first_unsettled_ = std::find_if(first_unsettled_.value_or(chains_.begin()), chains_.end(),
                                    [](const auto& item) { return !item.second.chain->settled(); });
    return first_unsettled_ == chains_.end();
  }

  void OnEnd() override {
    first_unsettled_.reset();
    chains_.clear();
  }

  PricingService& service_;
  Chains chains_;
  mutable std::optional<Chains::const_iterator> first_unsettled_;
  std::deque<uint32_t> ready_;     // Chains that may have a result, oldest first.
  std::vector<uint32_t> touched_;  // Chains that are due an Advance.
  v1::SubscribeRequest request_;
  v1::SubscribeResponse response_;
};

}  // namespace

std::unique_ptr<Call> NewSubscription(Services& services, Poller& poller,
                                      Call::Successor successor) {
  return std::make_unique<Subscription>(services.pricing, poller, std::move(successor));
}

}  // namespace theo::rpc
