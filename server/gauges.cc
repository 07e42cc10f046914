#include "server/gauges.h"

#include <utility>

#include "engine/cpu/tiles.h"

namespace theo::server {

void AddGauges(const Config& config, const Compute& compute, const rpc::Shared& shared,
               FrontDoor& door, const std::function<bool()>& is_ready) {
  const auto add = [&](const char* name, const char* help, const auto& read,
                       const admin::Metrics::Labels& labels = {}) {
    shared.metrics.AddGauge(name, help, labels, [read] { return static_cast<double>(read()); });
  };
  const auto one = [] { return 1; };
  add("theo_build_info", "The daemon's version.", one, {{"version", THEO_VERSION}});
  add("theo_backend_info", "The hardware chosen at start-up.", one,
      {{"backend", NameOf(compute.backend)},
       {"requested", NameOf(config.backend)},
       {"device", compute.device != nullptr ? compute.device->name() : "none"},
       {"simd", cpu::InstructionSet()}});
  add("theo_ready", "1 while the daemon takes work.", is_ready);
  add("theo_degraded", "1 once the GPU has failed and the CPU does its work.",
      [&] { return shared.degraded(); });
  add("theo_lanes", "Lanes, each with its buffers and stream.",
      [&] { return config.pollers.count * (config.pollers.lanes + 1); });
  add("theo_lanes_busy", "Lanes with a batch in flight.",
      [&] { return shared.lanes.busy_lanes.load(); });
  for (const int i : {0, 1}) {
    add("theo_queued_options", "Options that wait or run.",
        [&, i] { return shared.lanes.queued_options[i].load(); },
        {{"priority", i == 0 ? "interactive" : "bulk"}});
  }
  add("theo_open_calls", "Calls and streams in progress.",
      [&] { return shared.open_calls.load(); });
  add("theo_connections", "Open connections.", [&] { return door.CountConnections(); });
  add("theo_subscribed_options", "Options in subscriptions.",
      [&] { return shared.subscribed_options.load(); });
  add("theo_jobs", "Linear and gas jobs that upload, wait or run.",
      [&] { return shared.jobs.queue.usage().jobs; });
  add("theo_job_memory_bytes", "Host memory set aside for them.",
      [&] { return shared.jobs.queue.usage().bytes; });
  for (const auto& [name, limit] :
       {std::pair{"queued_options", config.lane_limits.max_queued_options},
        {"jobs", config.job_limits.max_jobs},
        {"job_memory_bytes", config.job_limits.memory_bytes},
        {"open_calls", config.limits.max_calls},
        {"connections", config.limits.max_connections},
        {"subscribed_options", config.limits.max_subscribed_options}}) {
    add("theo_limit", "The most that a gauge may reach.", [value = limit] { return value; },
        {{"of", name}});
  }
}

}  // namespace theo::server
