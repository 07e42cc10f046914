// Loops that keep to short tasks and can be stopped.
#pragma once

#include <tbb/blocked_range.h>
#include <tbb/parallel_for.h>
#include <tbb/partitioner.h>

#include <algorithm>
#include <stop_token>

#include "absl/status/status.h"
#include "engine/linear/tiling.h"

namespace theo::linear {

inline absl::Status CheckStop(const std::stop_token& stop) {
  return stop.stop_requested() ? absl::CancelledError("the job was cancelled") : absl::OkStatus();
}

// Calls body(first, count) for each piece of `grain` indices in [begin, end), a task each. After a
// stop it skips the rest, so the caller must check for one before it uses the results.
template <class Body>
void ForEachPiece(int begin, int end, int grain, const std::stop_token& stop, const Body& body) {
  const auto run = [&](int piece) {
    const int first = begin + (piece * grain);
    if (!stop.stop_requested()) body(first, std::min(grain, end - first));
  };
  const int pieces = DivideUp(end - begin, grain);
  if (pieces == 1) return run(0);
  tbb::parallel_for(0, pieces, run, tbb::simple_partitioner());
}

// Calls body(row) for each row of a square matrix, in tasks of about a mebibyte.
template <class Body>
absl::Status ForEachRow(int size, const std::stop_token& stop, const Body& body) {
  constexpr int kTaskEntries = 1 << 17;
  ForEachPiece(0, size, DivideUp(kTaskEntries, size), stop, [&](int first, int count) {
    for (int row = first; row < first + count; ++row) body(row);
  });
  return CheckStop(stop);
}

}  // namespace theo::linear
