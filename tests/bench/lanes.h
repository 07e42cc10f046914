#pragma once

#include <deque>
#include <memory>

#include "engine/dispatch/dispatcher.h"
#include "tests/support/chain.h"

namespace theo::bench {

// One poller's lanes, without gRPC.
class Lanes {
 public:
  // Without a device every batch goes to the CPU; with one, as the crossovers say.
  Lanes(int count, pricing::Device* device, const dispatch::Crossovers& crossovers = {});

  // Submits each chain as a request for an underlying of its own, and polls until all are answered.
  // Returns how many the device solved. A refusal or a fault of the device is thrown.
  int Price(std::deque<testing::Chain>& chains);

 private:
  dispatch::Router router_;
  dispatch::LaneObserver observer_;
  dispatch::LaneContext context_ = {.router = router_, .observer = observer_};
  std::unique_ptr<dispatch::Dispatcher> dispatcher_;
};

}  // namespace theo::bench
