// Loops over cells on the host.
#pragma once

#include <oneapi/tbb/blocked_range.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/parallel_reduce.h>

#include <algorithm>
#include <cstdint>
#include <limits>
#include <optional>

#include "engine/gas/cells.h"

namespace theo::gas {

inline constexpr int64_t kCellsPerTask = 8192;

// Calls work(piece) on pieces that make up `cells`.
template <class Work>
void ForPieces(Cells cells, const Work& work) {
  tbb::parallel_for(tbb::blocked_range(cells.first, cells.end, kCellsPerTask),
                    [&](const auto& range) { work(Cells{range.begin(), range.end()}); });
}

// The first cell that work(piece) returns for any piece.
template <class Work>
std::optional<int64_t> FindInPieces(Cells cells, const Work& work) {
  constexpr int64_t kNone = std::numeric_limits<int64_t>::max();
  const int64_t found = tbb::parallel_reduce(
      tbb::blocked_range(cells.first, cells.end, kCellsPerTask), kNone,
      [&](const auto& range, int64_t least) {
        return std::min(least, work(Cells{range.begin(), range.end()}).value_or(kNone));
      },
      [](int64_t a, int64_t b) { return std::min(a, b); });
  return found == kNone ? std::nullopt : std::optional(found);
}

}  // namespace theo::gas
