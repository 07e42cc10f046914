// A queue of tasks, the batch that they share, and the backends that solve it.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <unordered_map>

#include "absl/status/status.h"
#include "engine/dispatch/router.h"
#include "engine/dispatch/task.h"
#include "engine/pricing/backend.h"

namespace theo::dispatch {

// A batch takes options until it costs this much: about 0.3 ms of a data-centre GPU.
inline constexpr double kBatchCost = 8192 * pricing::kStandardCost;

// Called on the lanes' threads.
class LaneObserver {
 public:
  virtual ~LaneObserver() = default;
  virtual void OnBatch(bool /*on_device*/, int /*problems*/, int /*tasks*/) {}
  virtual void OnDeviceFault(const absl::Status& /*cause*/) {}
};

struct LaneLimits {
  int64_t max_queued_options = 2'000'000;  // Over all lanes of one priority.
  double max_queue_seconds = 1;            // Of expected work in one interactive lane.
  Clock::duration stall_time = std::chrono::milliseconds(500);
};

// What all lanes share, whichever thread they are on.
struct LaneContext {
  LaneLimits limits;
  Router& router;
  LaneObserver& observer;
  std::function<Time()> now = Clock::now;
  std::atomic<int64_t> queued_options[2] = {};  // By pricing::Priority.
  std::atomic<int> busy_lanes = 0;

  // Gives up the device for good. The observer hears of the first cause.
  void Degrade(const absl::Status& cause) const {
    if (router.MarkDegraded()) observer.OnDeviceFault(cause);
  }
};

// There is no timer: an idle lane launches at once, and what arrives during a solve forms the next
// batch. A task too large for one batch takes turns with the others.
//
// One thread drives a lane, and no method blocks. Its tasks must be gone before it is.
class Lane {
 public:
  // `device` may be null; otherwise `batch` must be one of that device's.
  Lane(LaneContext& context, pricing::Priority priority, std::unique_ptr<pricing::Batch> batch,
       std::unique_ptr<pricing::PricingBackend> cpu,
       std::unique_ptr<pricing::PricingBackend> device);
  Lane(const Lane&) = delete;
  Lane& operator=(const Lane&) = delete;

  // A full queue is RESOURCE_EXHAUSTED, and the task is then not taken. `key` is only for Holds.
  absl::Status Submit(Task& task, size_t key = 0);

  // Whether a task that was submitted with this key waits or runs.
  bool Holds(size_t key) const { return tasks_by_key_.contains(key); }

  // The estimated cost of all that waits or runs.
  double load() const { return backlog_cost_ + (running_on_ != nullptr ? batch_cost_ : 0); }

  // Answers what is late or solved, and launches what waits. Returns whether it did anything.
  // `crowded` is for Router::PrefersDevice.
  bool Turn(bool crowded = false);

  bool idle() const { return running_on_ == nullptr && waiting_.empty(); }

  // When Turn is next due, apart from the CPU backend's own call. A device can only be polled.
  Time NextTurn() const;

 private:
  friend class Task;

  bool ExpireLateTasks();
  bool PollBatch();
  void Launch(bool crowded);
  void StartOnCpu();
  void AbandonDevice(const absl::Status& cause);
  void Collect();
  void Move(Task& task, std::list<Task*>& to);
  void Release(Task& task);

  LaneContext& context_;
  pricing::Priority priority_;
  std::unique_ptr<pricing::Batch> batch_;
  std::unique_ptr<pricing::Batch> abandoned_batch_;  // A failed device may yet write to it.
  std::unique_ptr<pricing::PricingBackend> cpu_;
  std::unique_ptr<pricing::PricingBackend> device_;

  std::list<Task*> waiting_;
  std::list<Task*> running_;
  std::list<Task*> finished_;
  std::multimap<Time, Task*> deadlines_;
  std::unordered_map<size_t, int> tasks_by_key_;

  pricing::PricingBackend* running_on_ = nullptr;
  Time started_;
  int batch_tasks_ = 0;

  // In the tasks' own estimates, whose bias the measured rate then cancels.
  double backlog_cost_ = 0;
  double batch_cost_ = 0;
  double seconds_per_cost_ = 0;
};

}  // namespace theo::dispatch
