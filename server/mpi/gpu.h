// A rank's share of its host's cards.
#pragma once

#include <cstdint>
#include <memory>

#include "absl/status/statusor.h"
#include "engine/gas/device.h"

namespace theo::mpi {

// Of the ranks on a host that want a card.
struct Seat {
  int index = 0;
  int count = 1;
};

// Ranks take the cards in turn. Where `memory_bytes` is 0, those on one card split three quarters
// of its memory.
absl::StatusOr<std::unique_ptr<gas::Device>> OpenGpu(Seat seat, int64_t memory_bytes);

}  // namespace theo::mpi
