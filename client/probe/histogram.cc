#include "client/probe/histogram.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>

#include "absl/strings/str_format.h"

namespace theo::probe {
namespace {

constexpr int kPrecisionBits = 10;
constexpr int kPerDoubling = 1 << kPrecisionBits;
// The last bucket takes everything from about 5 hours on.
constexpr int kDoublings = 35;
constexpr int kBuckets = kDoublings * kPerDoubling;
constexpr int kRowsPerHalving = 5;

int BucketOf(std::uint64_t nanos) {
  const int shift = std::max(0, static_cast<int>(std::bit_width(nanos)) - kPrecisionBits - 1);
  return std::min(shift * kPerDoubling + static_cast<int>(nanos >> shift), kBuckets - 1);
}

std::int64_t TopOf(int bucket) {
  const int shift = std::max(0, bucket / kPerDoubling - 1);
  return (static_cast<std::int64_t>(bucket - shift * kPerDoubling + 1) << shift) - 1;
}

}  // namespace

Histogram::Histogram() : buckets_(kBuckets) {}

void Histogram::Record(std::chrono::nanoseconds duration) {
  const std::int64_t nanos = std::max<std::int64_t>(duration.count(), 0);
  ++buckets_[BucketOf(nanos)];
  ++count_;
  max_nanos_ = std::max(max_nanos_, nanos);
  const double us = nanos / 1e3;
  sum_us_ += us;
  sum_squares_ += us * us;
}

void Histogram::Add(const Histogram& other) {
  std::ranges::transform(buckets_, other.buckets_, buckets_.begin(), std::plus());
  count_ += other.count_;
  max_nanos_ = std::max(max_nanos_, other.max_nanos_);
  sum_us_ += other.sum_us_;
  sum_squares_ += other.sum_squares_;
}

double Histogram::mean_us() const { return count_ == 0 ? 0 : sum_us_ / count_; }

double Histogram::PercentileUs(double fraction) const { return LevelAt(fraction).value_us; }

Histogram::Level Histogram::LevelAt(double fraction) const {
  // The slack keeps a product such as 0.07 * 100 from rounding up to the next rank.
  const double rank = std::max(1.0, fraction * count_ - 1e-6);
  std::int64_t seen = 0;
  for (int bucket = 0; bucket < kBuckets - 1; ++bucket) {
    seen += buckets_[bucket];
    if (seen >= rank) return {std::min(TopOf(bucket), max_nanos_) / 1e3, seen};
  }
  return {max_us(), count_};
}

std::string Histogram::ToHdrText() const {
  std::string text = absl::StrFormat("%12s %14s %10s %14s\n\n", "Value", "Percentile", "TotalCount",
                                     "1/(1-Percentile)");
  // Each halving of the distance to 100% takes the same number of rows.
  Level level;
  for (int row = 0; level.count < count_; ++row) {
    const double tail =
        std::ldexp(1 - 0.5 * (row % kRowsPerHalving) / kRowsPerHalving, -(row / kRowsPerHalving));
    level = LevelAt(1 - tail);
    absl::StrAppendFormat(&text, "%12.3f %2.12f %10d %14.2f\n", level.value_us, 1 - tail,
                          level.count, 1 / tail);
  }
  if (count_ > 0) absl::StrAppendFormat(&text, "%12.3f %2.12f %10d\n", max_us(), 1.0, count_);
  const double variance = count_ == 0 ? 0 : sum_squares_ / count_ - mean_us() * mean_us();
  absl::StrAppendFormat(&text,
                        "#[Mean    = %12.3f, StdDeviation   = %12.3f]\n"
                        "#[Max     = %12.3f, Total count    = %12d]\n"
                        "#[Buckets = %12d, SubBuckets     = %12d]\n",
                        mean_us(), std::sqrt(std::max(0.0, variance)), max_us(), count_,
                        kDoublings - 1, 2 * kPerDoubling);
  return text;
}

}  // namespace theo::probe
