// What the secondary jobs of one daemon share.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "engine/gas/device.h"
#include "engine/jobs/job_queue.h"
#include "engine/linear/device.h"

namespace theo::rpc {

// The part of a GPU that jobs may use.
struct JobGpu {
  std::unique_ptr<linear::Device> linear;
  std::unique_ptr<gas::Device> gas;
  std::function<absl::Status()> check;  // An error once the card has faulted.
};

struct JobContext {
  jobs::JobQueue queue;
  std::chrono::nanoseconds idle_time;
  std::vector<int> cores;  // A job's thread would otherwise inherit its poller's.
  const JobGpu* gpu;       // Null where jobs run on the CPU.
  std::string why_no_gpu;  // Empty unless pricing has a GPU that jobs cannot use.
};

}  // namespace theo::rpc
