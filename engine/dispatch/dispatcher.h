// One thread's lanes.
#pragma once

#include <functional>
#include <memory>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "engine/cpu/cpu_backend.h"
#include "engine/dispatch/lane.h"

namespace theo::dispatch {

// An underlying keeps to one interactive lane while it has work there, and otherwise takes the
// least loaded: a hot one fills only its own lane, and no state is kept for one that has no work. A
// task that needs more than one batch goes to a bulk lane, where it delays only its own kind.
class Dispatcher {
 public:
  // Allocates and warms every lane. `device` may be null. `wake` is called from a worker thread
  // when Turn has a CPU batch to collect.
  static absl::StatusOr<std::unique_ptr<Dispatcher>> Create(LaneContext& context,
                                                            int interactive_lanes,
                                                            cpu::CpuPool& cpu,
                                                            pricing::Device* device,
                                                            const std::function<void()>& wake);

  // These are the Lane methods, over all lanes.
  absl::Status Submit(Task& task, std::string_view underlying);
  bool Turn();
  Time NextTurn() const;

 private:
  Lane& InteractiveLane(size_t key);

  std::vector<std::unique_ptr<Lane>> lanes_;  // The last is the bulk lane.
};

}  // namespace theo::dispatch
