#include "engine/jobs/job_queue.h"

#include <tbb/task_arena.h>

#include <algorithm>
#include <cmath>

#include "absl/strings/str_format.h"

namespace theo::jobs {
namespace {

double Mebibytes(double bytes) { return std::ceil(bytes / (1 << 20)); }

}  // namespace

struct JobQueue::Arena : tbb::task_arena {
  explicit Arena(int threads) : task_arena(threads, 1, priority::low) {}
};

// A place in the line.
class JobQueue::Turn {
 public:
  explicit Turn(JobQueue& queue) : queue_(queue) {
    const std::lock_guard lock(queue_.mutex_);
    queue_.line_.push_back(this);
  }
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;

  ~Turn() {
    const std::lock_guard lock(queue_.mutex_);
    std::erase(queue_.line_, this);
    queue_.changed_.notify_all();
  }

  // The count of jobs ahead, once it differs from `known` or the job is stopped.
  int AwaitChange(int known, const std::stop_token& stop) const {
    const auto ahead = [this] {
      return static_cast<int>(std::ranges::find(queue_.line_, this) - queue_.line_.begin());
    };
    std::unique_lock lock(queue_.mutex_);
    queue_.changed_.wait(lock, stop, [&] { return ahead() != known; });
    return ahead();
  }

 private:
  JobQueue& queue_;
};

JobQueue::Ticket::~Ticket() {
  const std::lock_guard lock(queue_.mutex_);
  --queue_.usage_.jobs;
  queue_.usage_.bytes -= bytes_;
}

JobQueue::JobQueue(const JobLimits& limits)
    : limits_(limits), arena_(std::make_unique<Arena>(limits.threads)) {}

JobQueue::~JobQueue() = default;

absl::StatusOr<std::unique_ptr<JobQueue::Ticket>> JobQueue::Admit(double bytes) {
  const auto budget = static_cast<double>(limits_.memory_bytes);
  if (!(bytes <= budget)) {
    return absl::InvalidArgumentError(absl::StrFormat(
        "the job needs %.15g MiB of memory, which is over the limit of %.15g (--job-memory-mib)",
        Mebibytes(bytes), Mebibytes(budget)));
  }
  const std::lock_guard lock(mutex_);
  if (usage_.jobs >= limits_.max_jobs) {
    return absl::ResourceExhaustedError(
        absl::StrFormat("the daemon has its limit of %d jobs (--max-jobs)", limits_.max_jobs));
  }
  if (const auto held = static_cast<double>(usage_.bytes); held + bytes > budget) {
    return absl::ResourceExhaustedError(absl::StrFormat(
        "the job needs %.15g MiB of memory, and other jobs hold %.15g of %.15g (--job-memory-mib)",
        Mebibytes(bytes), Mebibytes(held), Mebibytes(budget)));
  }
  ++usage_.jobs;
  usage_.bytes += static_cast<int64_t>(bytes);
  return std::make_unique<Ticket>(*this, static_cast<int64_t>(bytes));
}

absl::Status JobQueue::Run(const std::stop_token& stop, const std::function<void(int)>& on_wait,
                           const std::function<absl::Status()>& work) {
  const Turn turn(*this);
  for (int ahead = turn.AwaitChange(-1, stop); !stop.stop_requested();
       ahead = turn.AwaitChange(ahead, stop)) {
    if (ahead == 0) return arena_->execute(work);
    on_wait(ahead);
  }
  return absl::CancelledError("the job was cancelled");
}

JobQueue::Usage JobQueue::usage() const {
  const std::lock_guard lock(mutex_);
  return usage_;
}

}  // namespace theo::jobs
