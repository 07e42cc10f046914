// Durations counted in bounded memory.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

namespace theo::probe {

// Keeps three significant digits, in HdrHistogram's layout: each doubling of the range has 1,024
// equal buckets. Results are in microseconds, and 0 while it is empty.
class Histogram {
 public:
  Histogram();

  // A negative duration counts as 0. Never allocates.
  void Record(std::chrono::nanoseconds duration);
  void Add(const Histogram& other);

  std::int64_t count() const { return count_; }
  double max_us() const { return max_nanos_ / 1e3; }
  double mean_us() const;
  // The least value that `fraction` of the records do not exceed, rounded up to its bucket's top.
  double PercentileUs(double fraction) const;

  // The percentile distribution that HdrHistogram's tools plot.
  std::string ToHdrText() const;

 private:
  struct Level {
    double value_us = 0;
    std::int64_t count = 0;  // Of the records up to this value.
  };

  Level LevelAt(double fraction) const;

  std::vector<std::int64_t> buckets_;
  std::int64_t count_ = 0;
  std::int64_t max_nanos_ = 0;
  double sum_us_ = 0;
  double sum_squares_ = 0;
};

}  // namespace theo::probe
