// A chain that a stream has registered.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "server/pricing/chain_surface.h"
#include "server/pricing/fitters.h"
#include "server/pricing/publications.h"
#include "server/pricing/registration.h"
#include "server/pricing/service.h"
#include "server/pricing/sheet_feed.h"
#include "theo/engine.h"

namespace theo::rpc {

// A call that fails changes nothing. An update that needs a fitter's thread is accepted or refused
// later. The updates behind it wait, while ticks are answered from the version before.
class OwnChain {
 public:
  // What the chains of one stream share. It outlives them.
  struct Stream {
    const PricingSettings& settings;
    Engine& engine;
    Publications& publications;
    Fitters& fitters;
    net::Poller& poller;
    std::function<void(uint32_t chain_id)> on_ready;  // Send may have something.
    std::function<void(uint32_t chain_id, uint64_t version, const absl::Status&)> on_refusal;
    std::shared_ptr<Account> account;
    Publications::Lease lease = Clock::time_point::max();
  };

  OwnChain(const Stream& stream, uint32_t id);
  OwnChain(const OwnChain&) = delete;
  OwnChain& operator=(const OwnChain&) = delete;

  // Takes the contents of a registration or an amendment.
  absl::Status Update(v1::ChainUpdate& message, Clock::time_point arrival);
  absl::Status Tick(const v1::Tick& tick, Clock::time_point arrival);

  bool Pause(bool paused) { return chain_.Pause(paused); }  // As in LiveChain.

  // Adds whatever is ready. Returns how many options that holds.
  size_t Send(Outbox& outbox);

  bool registered() const { return inputs_ || preparing_; }
  bool settled() const { return !preparing_ && chain_.settled(); }
  Publications::Publisher* publisher() const { return publisher_.get(); }  // Null if private.

 private:
  // An update, and the state of the chain when it came.
  struct Change {
    uint64_t version = 0;
    Clock::time_point arrival;
    bool registers = false;
    bool has_contracts = false;
    int futures = 0;  // Of a registration.
    uint64_t ticks_before = 0;
    std::vector<double> spots;  // Those given. Empty where the chain had none that still count.
    bool has_quotes = false;
    absl::Time now;
    std::vector<uint64_t> superseded;  // Versions whose quotes these replace. They share its fate.
    std::shared_ptr<void> room;
    v1::ChainUpdate message;  // While it waits.
  };

  struct LateTick {
    uint64_t number = 0;  // Among the chain's.
    uint64_t id = 0;
    double spot = 0;
  };

  absl::Status Wait(Change change);
  absl::Status Start(Change& change, v1::ChainUpdate& message);
  void OnPrepared(const absl::Status& status, SurfaceWork& work);
  void Refuse(const Change& change, const absl::Status& status) const;
  absl::Status Commit(const Change& change, Registration inputs);
  absl::Status Reset(const Change& change, const v1::Registration& head, ChainInputs inputs);
  const Change* RegistrationAhead() const;
  bool TickedSince(const Change& change, uint32_t future) const;
  void OnReady();

  const Stream& stream_;
  uint32_t id_;
  LiveChain chain_;
  std::optional<Registration> inputs_;
  uint64_t registered_version_ = 0;
  uint64_t contracts_version_ = 0;
  // The spot or futures as the client last gave them. Quotes may have moved the chain's since.
  std::vector<double> given_spots_;
  std::shared_ptr<const ChainSheets> unsent_;
  SheetFeed feed_;
  std::unique_ptr<Publications::Publisher> publisher_;
  bool may_be_superseded_ = false;
  // Ticks are not posted meanwhile, or a new spot would meet the dividends of the version before.
  bool awaits_sheets_ = false;

  std::optional<Change> preparing_;  // That which a fitter has.
  Fitters::Ticket ticket_;
  std::deque<Change> waiting_;
  std::map<uint32_t, LateTick> late_ticks_;  // The newest of each future, while a fitter works.
  uint64_t ticks_ = 0;
  std::optional<v1::ChainFit> unsent_fit_;
};

}  // namespace theo::rpc
