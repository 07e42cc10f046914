#pragma once

#include <functional>
#include <utility>

#include "absl/status/status.h"
#include "engine/dispatch/task.h"

namespace theo::rpc {

// A task that reports to a function.
class CallbackTask final : public dispatch::Task {
 public:
  using Callback = std::function<void(const absl::Status&)>;

  CallbackTask(pricing::Job job, dispatch::Time arrival, dispatch::Time deadline, Callback callback)
      : Task(std::move(job), arrival, deadline), callback_(std::move(callback)) {}

 private:
  // The callback may destroy this task, so it runs from the stack.
  void OnDone(const absl::Status& status) override { std::exchange(callback_, nullptr)(status); }

  Callback callback_;
};

}  // namespace theo::rpc
