// A job in a lane's care.
#pragma once

#include <chrono>
#include <list>
#include <map>
#include <utility>

#include "absl/status/status.h"
#include "engine/pricing/job.h"

namespace theo::dispatch {

using Clock = std::chrono::steady_clock;
using Time = Clock::time_point;

inline double Seconds(Clock::duration span) { return std::chrono::duration<double>(span).count(); }

// How a job was served.
struct Report {
  bool used_cpu = false;
  bool used_device = false;
  double queue_seconds = 0;
  double solve_seconds = 0;
  int batch_tasks = 0;  // In its last batch.
};

class Lane;

// Its owner may destroy a task at any time on the lane's thread, within OnDone too, and that
// cancels it: a batch holds copies of its inputs, and results are only ever copied out.
class Task {
 public:
  Task(pricing::Job job, Time arrival, Time deadline = Time::max())
      : job_(std::move(job)), arrival_(arrival), deadline_(deadline) {}
  Task(const Task&) = delete;
  Task& operator=(const Task&) = delete;
  virtual ~Task();

  const pricing::Job& job() const { return job_; }
  Time arrival() const { return arrival_; }
  const Report& report() const { return report_; }

 private:
  friend class Lane;

  // Called once for each accepted task that is not cancelled, from Lane::Turn.
  virtual void OnDone(const absl::Status& status) = 0;

  pricing::Job job_;
  Time arrival_;
  Time deadline_;
  Time first_start_{};
  Report report_;

  // While a lane holds it:
  Lane* lane_ = nullptr;
  std::list<Task*>* list_ = nullptr;
  std::list<Task*>::iterator place_;
  std::multimap<Time, Task*>::iterator deadline_place_;
  double option_cost_ = 0;
  size_t key_ = 0;
};

}  // namespace theo::dispatch
