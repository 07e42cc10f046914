#include "server/mpi/balance.h"

#include <algorithm>
#include <numeric>
#include <ranges>
#include <utility>

namespace theo::mpi {
namespace {

constexpr size_t kRecentWindows = 3;
constexpr size_t kLongRunWindows = 12;
constexpr double kLeastGain = 0.05;

// A window spans several of the scheduler's time slices, or a rank that shares its core would look
// slow in one and quick in the next. It also grows with the cost of a move, so that even the least
// gain pays for one within the windows that are kept.
constexpr double kLeastWindowSeconds = 0.04;
constexpr double kLeastWindowInMoves = 0.25;
constexpr size_t kMaxWindows = 128;
static_assert(kMaxWindows * kLeastWindowInMoves * kLeastGain > 1);

double Slowest(const Timing& timing) { return *std::ranges::max_element(timing); }

// Of all the ranks' work. Windows differ in length, so their seconds do not compare.
double MedianShare(std::span<const Timing> windows, size_t rank) {
  std::vector<double> shares;
  for (const Timing& window : windows)
    shares.push_back(window[rank] > 0 ? window[rank] / std::reduce(window.begin(), window.end())
                                      : 0);
  std::ranges::sort(shares);
  return shares[shares.size() / 2];
}

// What the window would have taken under another partition.
double Predict(const Timing& window, const Partition& present, const Partition& other) {
  double slowest = 0;
  for (size_t rank = 0; rank < window.size(); ++rank) {
    const double ratio = static_cast<double>(other[rank]) / static_cast<double>(present[rank]);
    slowest = std::max(slowest, window[rank] * ratio);
  }
  return slowest;
}

std::optional<Partition> Suiting(const Partition& present, std::span<const Timing> windows) {
  std::vector<double> speeds;
  for (size_t rank = 0; rank < present.size(); ++rank) {
    const double share = MedianShare(windows, rank);
    if (!(share > 0)) return std::nullopt;
    speeds.push_back(static_cast<double>(present[rank]) / share);
  }
  return SplitBySpeed(std::reduce(present.begin(), present.end()), speeds);
}

std::optional<Partition> AfterAChange(const Partition& present, std::span<const Timing> history,
                                      double move_seconds) {
  if (history.size() < kRecentWindows) return std::nullopt;
  std::optional<Partition> proposal = Suiting(present, history.last(kRecentWindows));
  if (!proposal) return std::nullopt;
  size_t shortened = 0;
  double saved_seconds = 0;
  for (const Timing& window : std::views::reverse(history)) {
    const double gain = Slowest(window) - Predict(window, present, *proposal);
    if (gain < kLeastGain * Slowest(window)) break;
    ++shortened;
    saved_seconds += gain;
  }
  if (shortened < kRecentWindows || saved_seconds < move_seconds) return std::nullopt;
  return proposal;
}

std::optional<Partition> InTheLongRun(const Partition& present, std::span<const Timing> history,
                                      double move_seconds) {
  if (history.size() < kLongRunWindows) return std::nullopt;
  std::optional<Partition> proposal = Suiting(present, history);
  if (!proposal) return std::nullopt;
  double seconds = 0;
  double saved_seconds = 0;
  for (const Timing& window : history) {
    seconds += Slowest(window);
    saved_seconds += Slowest(window) - Predict(window, present, *proposal);
  }
  if (saved_seconds < std::max(kLeastGain * seconds, move_seconds)) return std::nullopt;
  return proposal;
}

class WindowedBalancer final : public Balancer {
 public:
  std::optional<Partition> Observe(const Partition& present, const Timing& step,
                                   double move_seconds) override {
    // The first step of a new slab also pays for its pages.
    if (!std::exchange(warm_, true)) return std::nullopt;
    window_.resize(step.size());
    std::ranges::transform(window_, step, window_.begin(), std::plus());
    if (Slowest(window_) < std::max(kLeastWindowSeconds, kLeastWindowInMoves * move_seconds))
      return std::nullopt;

    if (history_.size() == kMaxWindows) history_.erase(history_.begin());
    history_.push_back(std::exchange(window_, {}));
    std::optional<Partition> better = BetterPartition(present, history_, move_seconds);
    if (better) {
      history_.clear();
      warm_ = false;
    }
    return better;
  }

 private:
  bool warm_ = false;
  Timing window_;
  std::vector<Timing> history_;
};

}  // namespace

std::optional<Partition> BetterPartition(const Partition& present, std::span<const Timing> history,
                                         double move_seconds) {
  if (std::optional<Partition> better = AfterAChange(present, history, move_seconds)) return better;
  return InTheLongRun(present, history, move_seconds);
}

std::unique_ptr<Balancer> NewBalancer() { return std::make_unique<WindowedBalancer>(); }

}  // namespace theo::mpi
