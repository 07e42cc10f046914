// When each of a connection's arrivals falls due. No answer ever moves it.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <random>
#include <vector>

#include "client/probe/options.h"

namespace theo::probe {

// The underlyings that one connection serves: its share, or one that it shares with others.
std::vector<int> UnderlyingsOf(const Options& options, int connection);

class Schedule {
 public:
  Schedule(const Options& options, int connection);

  bool done() const { return seconds_ >= options_.seconds; }
  // From the end of the warm-up, so negative during it.
  std::chrono::nanoseconds due() const;
  // Whether the current arrival is the first after an idle gap.
  bool after_idle() const { return after_idle_; }

  void Advance();

 private:
  void Place();

  Options options_;
  std::mt19937_64 random_;
  double interval_seconds_ = 0;
  // The current group is due at (steps_ + phase) intervals plus the gaps so far. Counting steps
  // keeps rounding from adding or losing an arrival.
  double steps_ = 0;
  double idle_seconds_ = 0;
  double seconds_ = 0;
  int in_group_ = 0;
  int in_burst_ = 0;
  std::size_t gaps_ = 0;
  bool after_idle_ = false;
  double phase_ = 0;
};

}  // namespace theo::probe
