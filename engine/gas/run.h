// The loop that takes a volume to the end of its case.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <stop_token>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "engine/gas/case.h"
#include "engine/gas/clock.h"
#include "engine/gas/volume.h"

namespace theo::gas {

// Each may be empty, and may read the volume. An error from one ends the run with that error.
struct Observers {
  // After each Volume::Advance, which may be every few microseconds.
  std::function<absl::Status(const Clock&)> progress;
  // At step 0, at each multiple of the snapshot interval, and at the end time or the last step
  // allowed, where `last` is true. Never twice for one step.
  std::function<absl::Status(const Clock&, bool last)> snapshot;
};

enum class Ending { kEndTime, kMaxSteps, kStopped, kUnphysical };

// However the run ended, the volume holds the sound state of `clock`. After kStopped and
// kUnphysical no last snapshot has been taken.
struct Outcome {
  Ending ending = Ending::kEndTime;
  Clock clock;
  std::string message;  // For kUnphysical: the step, the cell and what is wrong.
  // The first unphysical cell's (i, j, k). None where it is the time step that has collapsed.
  std::optional<std::array<int64_t, 3>> cell;
};

// `start` is the clock of the volume's state: zero, or that of a checkpoint, from which the run
// goes on with the same bits. The case's max_steps counts from step 0. The loop reads no wall
// clock, so ranks that get the same verdicts make the same calls.
absl::StatusOr<Outcome> Run(const Case& problem, Volume& volume, const Clock& start,
                            const Observers& observers, const std::stop_token& stop);

}  // namespace theo::gas
