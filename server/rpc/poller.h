// A thread that owns a completion queue, its calls and a set of lanes.
#pragma once

#include <grpcpp/alarm.h>
#include <grpcpp/completion_queue.h>

#include <atomic>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <vector>

#include "absl/status/status.h"
#include "engine/dispatch/dispatcher.h"
#include "server/rpc/shared.h"
#include "server/rpc/timers.h"

namespace theo::rpc {

class Call;

// The thread that reads a request launches it, polls for it and answers it: a hop to another thread
// would cost more than the solve. Unless a method says otherwise, only that thread may call it.
class Poller {
 public:
  // After any activity it spins for `busy_poll` before it sleeps.
  Poller(Shared& shared, std::unique_ptr<grpc::ServerCompletionQueue> queue,
         dispatch::Clock::duration busy_poll);
  ~Poller();

  // Once, before Run, from any thread.
  absl::Status OpenLanes(int count, cpu::CpuPool& cpu, pricing::Device* device);

  // Returns after Stop, once every call has ended.
  void Run();

  // From any thread. Stop must follow the gRPC server's Shutdown.
  void Post(std::function<void()> work);
  void Drain();
  void Stop();

  // From any thread: whether it has been at one piece of work for longer than `limit`.
  bool IsStuck(dispatch::Clock::duration limit) const;

  Shared& shared() { return shared_; }
  grpc::ServerCompletionQueue* queue() { return queue_.get(); }
  dispatch::Dispatcher& dispatcher() { return *dispatcher_; }
  Timers& timers() { return timers_; }

  // Takes the call and has it wait for a client.
  void Adopt(std::unique_ptr<Call> call);

 private:
  friend class Call;

  void Wake();
  void RunPosted();
  void ResumeYielding();
  void RunDeferred();
  void AwaitShortSolve(dispatch::Time start);
  gpr_timespec WaitLimit(dispatch::Time now, dispatch::Time busy_until) const;

  Shared& shared_;
  std::unique_ptr<grpc::ServerCompletionQueue> queue_;
  dispatch::Clock::duration busy_poll_;
  std::unique_ptr<dispatch::Dispatcher> dispatcher_;
  Timers timers_;
  std::list<std::unique_ptr<Call>> calls_;
  std::vector<Call*> deferred_;
  std::vector<Call*> yielding_;
  bool stopping_ = false;
  std::atomic<dispatch::Time> working_since_ = dispatch::Time::max();

  std::mutex mutex_;  // Guards the rest.
  std::vector<std::function<void()>> posted_;
  grpc::Alarm alarm_;
  bool alarm_set_ = false;
  bool closed_ = false;
};

}  // namespace theo::rpc
