#include "client/probe/schedule.h"

#include <algorithm>
#include <cmath>

namespace theo::probe {

std::vector<int> UnderlyingsOf(const Options& options, int connection) {
  std::vector<int> underlyings;
  for (int i = connection; i < std::max(options.underlyings, options.connections);
       i += options.connections) {
    underlyings.push_back(i % options.underlyings);
  }
  return underlyings;
}

Schedule::Schedule(const Options& options, int connection)
    : options_(options), random_(options.seed * 1'000'003 + connection) {
  const double share = static_cast<double>(UnderlyingsOf(options, connection).size()) /
                       std::max(options.underlyings, options.connections);
  interval_seconds_ = options.group / (options.rate_per_second * share);
  // Connections take turns, so that they do not all send at once.
  phase_ = static_cast<double>(connection) / options.connections;
  steps_ = -std::floor(options.warmup_seconds / interval_seconds_);
  Place();
}

std::chrono::nanoseconds Schedule::due() const {
  return std::chrono::nanoseconds(std::llround(seconds_ * 1e9));
}

void Schedule::Advance() {
  after_idle_ = false;
  if (++in_group_ < options_.group) return;
  in_group_ = 0;
  const std::vector<double>& gaps = options_.idle_gaps_seconds;
  if (!gaps.empty() && seconds_ >= 0 && ++in_burst_ == options_.burst) {
    in_burst_ = 0;
    idle_seconds_ += gaps[gaps_++ % gaps.size()];
    after_idle_ = true;
  } else if (options_.arrivals == Arrivals::kPoisson) {
    steps_ += std::exponential_distribution<double>()(random_);
  } else {
    steps_ += 1;
  }
  Place();
}

void Schedule::Place() {
  seconds_ = std::round(((steps_ + phase_) * interval_seconds_ + idle_seconds_) * 1e9) / 1e9;
}

}  // namespace theo::probe
