// One subscribed chain: its newest inputs, its slices, and the solve that it may have in flight.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>

#include "engine/cpu/chain_slices.h"
#include "engine/dispatch/dispatcher.h"
#include "server/rpc/chain_inputs.h"
#include "server/rpc/shared.h"
#include "server/rpc/timers.h"
#include "theo/v1/subscription.pb.h"

namespace theo::rpc {

// Each tick or update replaces the state, and the chain owes one result for the newest state. It
// holds at most one solve and one unsent result, however fast ticks come or slowly they are read.
class LiveChain {
 public:
  // `on_ready` is called when TakeResult may have something to give.
  LiveChain(Shared& shared, dispatch::Dispatcher& dispatcher, Timers& timers,
            std::function<void()> on_ready);
  ~LiveChain();

  const ChainInputs* inputs() const { return state_.inputs.get(); }

  // Fails, changing nothing, if the daemon has no room for the inputs. After either call, and after
  // TakeResult, call Advance before the thread next waits.
  absl::Status SetInputs(ChainInputs::Pointer inputs, uint64_t version, dispatch::Time arrival);
  void SetSpot(double spot, uint64_t tick_id, dispatch::Time arrival);

  // Forgets any result that is not yet sent.
  void Restart();

  // Starts whichever solve is needed, for a result or to renew the slices.
  void Advance();

  // Writes the freshest result that can be had without waiting. False if there is none.
  bool TakeResult(v1::ChainResult& result);

  bool settled() const { return !owes_result() && unsent_ == nullptr; }

 private:
  struct State {
    uint64_t sequence = 0;  // Counts ticks and updates.
    ChainInputs::Pointer inputs;
    uint64_t version = 0;
    uint64_t tick_id = 0;
    double spot = 0;
    dispatch::Time arrival;
  };

  struct Solve;

  struct Kept {
    cpu::ChainSlices slices;
    dispatch::Report report;
    dispatch::Time made;
    dispatch::Clock::duration life;
    dispatch::Clock::duration renewal_age;
  };

  bool owes_result() const { return answered_ < state_.sequence; }
  bool CanReadOff(dispatch::Time now) const;
  void StartSolve(dispatch::Time now);
  void OnSolved();
  void Label(const State& state, const dispatch::Report& report, dispatch::Clock::duration age,
             v1::ChainResult& result) const;

  Shared& shared_;
  dispatch::Dispatcher& dispatcher_;
  std::function<void()> on_ready_;
  Timers::Timer timer_;

  State state_;
  uint64_t answered_ = 0;     // The newest sequence for which a result has been made.
  std::optional<Kept> kept_;  // Always of the current inputs.
  std::unique_ptr<Solve> solving_;
  std::unique_ptr<Solve> unsent_;
};

}  // namespace theo::rpc
