// What every poller and call of one daemon shares.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

#include "engine/dispatch/lane.h"
#include "server/admin/metrics.h"
#include "server/rpc/job_context.h"
#include "server/rpc/limits.h"

namespace theo::rpc {

enum class BackendChoice { kAuto, kCuda, kCpu };

// As --services and GetInfo spell them.
inline constexpr char kPricingService[] = "pricing";
inline constexpr char kLinearService[] = "linear";
inline constexpr char kGasService[] = "gas";

struct Shared {
  std::vector<std::string> services;
  Limits limits;
  dispatch::Clock::duration slice_age;
  BackendChoice backend;  // kAuto only where there is a GPU to choose.
  std::string backend_detail;
  dispatch::LaneContext& lanes;
  JobContext& jobs;
  admin::Metrics& metrics;

  std::atomic<bool> draining = false;
  std::atomic<bool> grace_is_over = false;
  std::atomic<int64_t> open_calls = 0;
  std::atomic<int64_t> subscribed_options = 0;

  bool Offers(const char* service) const { return std::ranges::count(services, service) > 0; }
  bool degraded() const { return lanes.router.degraded(); }
};

}  // namespace theo::rpc
