// The cells of a case, wherever they are kept.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <stop_token>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "engine/gas/case.h"
#include "engine/gas/clock.h"

namespace theo::gas {

// The raw state is a record for each cell, in index order. It holds the cells' types too, and its
// form depends on the grid and the precision alone.
inline constexpr int kStateVersion = 1;

inline int StateBytesPerCell(Precision precision) { return 7 * RealBytes(precision); }

inline int64_t StateBytes(const Case& problem) {
  return CellCount(problem.grid) * StateBytesPerCell(problem.precision);
}

// One thread uses a volume at a time. It must not outlive its device.
class Volume {
 public:
  virtual ~Volume() = default;

  // Works out the next state beside the present one, which stays as it is whatever happens. A step
  // of length 0 measures the present state. CANCELLED if stopped.
  virtual absl::StatusOr<Verdict> Try(double time_step, const std::stop_token& stop) = 0;

  // Makes the state of the last Try the present one.
  virtual void Accept() = 0;

  // Takes one step towards a goal not yet reached, or as many as fit in a few milliseconds where
  // that is faster.
  virtual absl::StatusOr<Position> Advance(const Position& from, const Goal& goal,
                                           const std::stop_token& stop);

  // These three take as many whole cells as the span holds, from `first_cell` of the whole grid on;
  // a range that is ragged or not in the volume is OUT_OF_RANGE. Spans need no alignment.

  // Floats or doubles, as the case's precision is.
  virtual absl::Status ReadField(Field field, int64_t first_cell, std::span<std::byte> values) = 0;
  virtual absl::Status ReadState(int64_t first_cell, std::span<std::byte> state) = 0;
  // INVALID_ARGUMENT, naming the cell, for a state that no run could have left.
  virtual absl::Status WriteState(int64_t first_cell, std::span<const std::byte> state) = 0;
};

}  // namespace theo::gas
