#include "tests/bench/lanes.h"

#include <algorithm>
#include <stdexcept>
#include <string>

#include "tests/support/pricer.h"

namespace theo::bench {
namespace {

class WaitedTask final : public dispatch::Task {
 public:
  using Task::Task;
  bool done() const { return done_; }

 private:
  void OnDone(const absl::Status& /*status*/) override { done_ = true; }

  bool done_ = false;
};

}  // namespace

Lanes::Lanes(int count, pricing::Device* device, const dispatch::Crossovers& crossovers)
    : router_(crossovers),
      dispatcher_(
          dispatch::Dispatcher::Create(context_, count, testing::SharedCpuPool(), device, {})
              .value()) {}

int Lanes::Price(std::deque<testing::Chain>& chains) {
  std::deque<WaitedTask> tasks;
  const dispatch::Time now = dispatch::Clock::now();
  for (testing::Chain& chain : chains) {
    WaitedTask& task = tasks.emplace_back(chain.NewJob(), now);
    const absl::Status taken = dispatcher_->Submit(task, std::to_string(tasks.size()));
    if (!taken.ok()) throw std::runtime_error(taken.ToString());
  }
  for (const WaitedTask& task : tasks) {
    while (!task.done()) dispatcher_->Turn();
  }
  if (router_.degraded()) throw std::runtime_error("the GPU failed during the run");
  return static_cast<int>(std::count_if(tasks.begin(), tasks.end(), [](const WaitedTask& task) {
    return task.report().used_device;
  }));
}

}  // namespace theo::bench
