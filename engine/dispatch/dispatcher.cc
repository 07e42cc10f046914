#include "engine/dispatch/dispatcher.h"

#include <algorithm>
#include <span>
#include <utility>

namespace theo::dispatch {

absl::StatusOr<std::unique_ptr<Dispatcher>> Dispatcher::Create(LaneContext& context,
                                                               int interactive_lanes,
                                                               cpu::CpuPool& cpu,
                                                               pricing::Device* device,
                                                               const std::function<void()>& wake) {
  auto dispatcher = std::make_unique<Dispatcher>();
  for (int i = 0; i <= interactive_lanes; ++i) {
    const auto priority =
        i < interactive_lanes ? pricing::Priority::kInteractive : pricing::Priority::kBulk;
    auto batch = device != nullptr ? device->NewBatch() : std::make_unique<pricing::Batch>();
    if (!batch.ok()) return batch.status();
    auto backend = device != nullptr ? device->NewBackend(priority) : nullptr;
    if (!backend.ok()) return backend.status();
    dispatcher->lanes_.push_back(std::make_unique<Lane>(
        context, priority, *std::move(batch), cpu.NewBackend(priority, wake), *std::move(backend)));
  }
  return dispatcher;
}

absl::Status Dispatcher::Submit(Task& task, std::string_view underlying) {
  const bool large = task.job().EstimatedCost() > kBatchCost ||
                     task.job().size() > 4 * pricing::Batch::kMaxProblems;
  const size_t key = std::hash<std::string_view>()(underlying);
  return (large ? *lanes_.back() : InteractiveLane(key)).Submit(task, key);
}

Lane& Dispatcher::InteractiveLane(size_t key) {
  Lane* lightest = lanes_.front().get();
  for (const auto& lane : std::span(lanes_).first(lanes_.size() - 1)) {
    if (lane->Holds(key)) return *lane;
    if (lane->load() < lightest->load()) lightest = lane.get();
  }
  return *lightest;
}

bool Dispatcher::Turn() {
  const bool crowded = std::count_if(lanes_.begin(), lanes_.end() - 1,
                                     [](const auto& lane) { return !lane->idle(); }) > 1;
  bool worked = false;
  for (const auto& lane : lanes_) worked |= lane->Turn(crowded);
  return worked;
}

Time Dispatcher::NextTurn() const {
  Time next = Time::max();
  for (const auto& lane : lanes_) next = std::min(next, lane->NextTurn());
  return next;
}

}  // namespace theo::dispatch
