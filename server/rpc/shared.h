// What every poller and call of one daemon shares.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <string>

#include "engine/dispatch/lane.h"
#include "server/admin/metrics.h"
#include "server/rpc/limits.h"

namespace theo::rpc {

enum class BackendChoice { kAuto, kCuda, kCpu };

struct Shared {
  Limits limits;
  dispatch::Clock::duration slice_age;
  BackendChoice backend;  // kAuto only where there is a GPU to choose.
  std::string backend_detail;
  dispatch::LaneContext& lanes;
  admin::Metrics& metrics;

  std::atomic<bool> draining = false;
  std::atomic<int64_t> open_calls = 0;
  std::atomic<int64_t> subscribed_options = 0;

  bool degraded() const { return lanes.router.degraded(); }
};

}  // namespace theo::rpc
