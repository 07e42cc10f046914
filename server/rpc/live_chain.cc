#include "server/rpc/live_chain.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <numbers>
#include <utility>

#include "server/rpc/callback_task.h"
#include "server/rpc/encode.h"

namespace theo::rpc {
namespace {

using dispatch::Clock;
using dispatch::Time;

// Slices are renewed at this share of their band, which leaves time for the solve.
constexpr double kRenewAtDrift = 0.5;

// Likewise at this share of their life. It varies, or chains that were registered together would
// all be solved again at once, and every tick would wait behind them.
double NextRenewalShare() {
  thread_local double phase = 0;
  phase = std::fmod(phase + std::numbers::phi, 1.0);
  return 0.4 + 0.45 * phase;
}

// Renewal stops for a chain that has been quiet this long, and runs no more often than this.
constexpr auto kQuietTime = std::chrono::seconds(60);
constexpr auto kLeastPause = std::chrono::milliseconds(5);

}  // namespace

struct LiveChain::Solve {
  State state;
  Time started;
  Clock::duration slice_life{};
  v1::Valuations valuations;
  pricing::Valuations out;
  pricing::SolvedChain solved;
  std::optional<CallbackTask> task;
};

LiveChain::LiveChain(Shared& shared, dispatch::Dispatcher& dispatcher, Timers& timers,
                     std::function<void()> on_ready)
    : shared_(shared),
      dispatcher_(dispatcher),
      on_ready_(std::move(on_ready)),
      timer_(timers, [this] { Advance(); }) {}

LiveChain::~LiveChain() {
  if (state_.inputs != nullptr) shared_.subscribed_options -= state_.inputs->weight();
}

absl::Status LiveChain::SetInputs(ChainInputs::Pointer inputs, uint64_t version, Time arrival) {
  const int64_t growth =
      inputs->weight() - (state_.inputs != nullptr ? state_.inputs->weight() : 0);
  const int64_t total = shared_.subscribed_options += growth;
  absl::Status room = CheckLimit(static_cast<double>(total), shared_.limits.max_subscribed_options,
                                 "subscribed options", "--max-subscribed-options",
                                 absl::StatusCode::kResourceExhausted);
  if (growth > 0 && !room.ok()) {
    shared_.subscribed_options -= growth;
    return room;
  }
  ++state_.sequence;
  state_.inputs = std::move(inputs);
  state_.version = version;
  state_.arrival = arrival;
  kept_.reset();
  // A renewal of the old slices is of no more use. A solve that owes a result goes on, or a steady
  // flow of updates would never see one.
  if (solving_ != nullptr && solving_->state.sequence <= answered_) solving_.reset();
  return absl::OkStatus();
}

void LiveChain::SetSpot(double spot, uint64_t tick_id, Time arrival) {
  ++state_.sequence;
  state_.spot = spot;
  state_.tick_id = tick_id;
  state_.arrival = arrival;
}

void LiveChain::Restart() {
  solving_.reset();
  unsent_.reset();
}

bool LiveChain::CanReadOff(Time now) const {
  return kept_ && now - kept_->made < kept_->life && kept_->slices.Drift(state_.spot) <= 1;
}

void LiveChain::Advance() {
  const Time now = shared_.lanes.now();
  const bool readable = CanReadOff(now);
  if (unsent_ != nullptr || (owes_result() && readable)) on_ready_();
  if (solving_ != nullptr) return;
  if (owes_result() && !readable) return StartSolve(now);
  if (!kept_ || now - state_.arrival > kQuietTime) return;

  const Time renew_at = kept_->made + std::max<Clock::duration>(kept_->renewal_age, kLeastPause);
  // A result that can be read off goes out first; Advance is called again after it.
  const bool drifted = !owes_result() && kept_->slices.Drift(state_.spot) > kRenewAtDrift;
  if (drifted || now >= renew_at) return StartSolve(now);
  timer_.Set(renew_at);
}

void LiveChain::StartSolve(Time now) {
  const ChainInputs& inputs = *state_.inputs;
  pricing::Request request = inputs.RequestAt(state_.spot, shared_.limits);
  auto solve = std::make_unique<Solve>();
  solve->state = state_;
  solve->started = now;
  solve->slice_life = inputs.SliceLife(request);
  solve->out = Allot(inputs.columns(), inputs.size(), solve->valuations);
  solve->task.emplace(pricing::Job(std::move(request), solve->out,
                                   solve->slice_life.count() > 0 ? &solve->solved : nullptr),
                      owes_result() ? state_.arrival : now, Time::max(),
                      [this](const absl::Status&) { OnSolved(); });
  // The last tick is always answered, so a full queue only delays it.
  if (!dispatcher_.Submit(*solve->task, inputs.underlying()).ok())
    return timer_.Set(now + kLeastPause);
  solving_ = std::move(solve);
}

void LiveChain::OnSolved() {
  std::unique_ptr<Solve> solve = std::move(solving_);
  const dispatch::Report& report = solve->task->report();
  shared_.metrics.ObserveSolve(report, solve->out.statuses);
  if (solve->slice_life.count() > 0 && solve->state.inputs == state_.inputs) {
    kept_.emplace(cpu::ChainSlices(solve->task->job().request(), std::move(solve->solved),
                                   solve->out.statuses),
                  report, solve->started, solve->slice_life,
                  std::chrono::round<Clock::duration>(NextRenewalShare() * solve->slice_life));
  }
  if (solve->state.sequence > answered_) {
    answered_ = solve->state.sequence;
    unsent_ = std::move(solve);
  }
  Advance();
}

bool LiveChain::TakeResult(v1::ChainResult& result) {
  const Time now = shared_.lanes.now();
  if (owes_result() && CanReadOff(now)) {
    const ChainInputs& inputs = *state_.inputs;
    kept_->slices.ReadOff(state_.spot,
                          Allot(inputs.columns(), inputs.size(), *result.mutable_valuations()));
    const dispatch::Report report = {.used_cpu = kept_->report.used_cpu,
                                     .used_device = kept_->report.used_device,
                                     .queue_seconds = dispatch::Seconds(now - state_.arrival),
                                     .solve_seconds = dispatch::Seconds(shared_.lanes.now() - now)};
    result.set_source(v1::RESULT_SOURCE_READ_OFF);
    Label(state_, report, now - kept_->made, result);
    answered_ = state_.sequence;
  } else if (unsent_ != nullptr) {
    result.mutable_valuations()->Swap(&unsent_->valuations);
    result.set_source(v1::RESULT_SOURCE_SOLVED);
    Label(unsent_->state, unsent_->task->report(), now - unsent_->started, result);
  } else {
    return false;
  }
  unsent_.reset();
  shared_.metrics.CountResult(result.source() == v1::RESULT_SOURCE_READ_OFF);
  return true;
}

void LiveChain::Label(const State& state, const dispatch::Report& report, Clock::duration age,
                      v1::ChainResult& result) const {
  result.set_tick_id(state.tick_id);
  result.set_version(state.version);
  result.set_spot(state.spot);
  result.set_slice_age_seconds(dispatch::Seconds(age));
  Encode(report, shared_.degraded(), *result.mutable_report());
}

}  // namespace theo::rpc
