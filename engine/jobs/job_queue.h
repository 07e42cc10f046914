// Admission and turns for the secondary solvers, which must leave the hardware to pricing.
#pragma once

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <stop_token>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace theo::jobs {

struct JobLimits {
  int64_t max_jobs = 8;  // Admitted at once: uploading, waiting, running or downloading.
  int64_t memory_bytes = int64_t{4} << 30;  // Of the host, for all of them together.
  int threads = 1;
};

// Safe on any thread. Each job has a thread of its own, and they run one at a time, in the order in
// which they become ready.
class JobQueue {
 public:
  // A job's place and its share of the memory, until it is destroyed.
  class Ticket {
   public:
    Ticket(JobQueue& queue, int64_t bytes) : queue_(queue), bytes_(bytes) {}
    Ticket(const Ticket&) = delete;
    Ticket& operator=(const Ticket&) = delete;
    ~Ticket();

   private:
    JobQueue& queue_;
    int64_t bytes_;
  };

  struct Usage {
    int64_t jobs = 0;
    int64_t bytes = 0;
  };

  explicit JobQueue(const JobLimits& limits);
  ~JobQueue();

  // Call it before allocating. `bytes` is a double so that a product of sizes cannot overflow. A
  // job that could never fit is invalid; one that cannot fit now is RESOURCE_EXHAUSTED.
  absl::StatusOr<std::unique_ptr<Ticket>> Admit(double bytes);

  // Waits for a turn, telling `on_wait` each new count of jobs ahead, and then runs `work` on this
  // thread. oneTBB's algorithms within it share a low-priority arena of `limits.threads`, this
  // thread among them. Their tasks must be short, as a running one is never pre-empted.
  absl::Status Run(const std::stop_token& stop, const std::function<void(int ahead)>& on_wait,
                   const std::function<absl::Status()>& work);

  const JobLimits& limits() const { return limits_; }
  Usage usage() const;

 private:
  struct Arena;
  class Turn;

  JobLimits limits_;
  std::unique_ptr<Arena> arena_;

  mutable std::mutex mutex_;  // Guards the rest.
  std::condition_variable_any changed_;
  Usage usage_;
  std::deque<const Turn*> line_;  // The first is running.
};

}  // namespace theo::jobs
