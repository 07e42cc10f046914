// A volume cut into a slab for each rank.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "engine/gas/device.h"
#include "server/mpi/edge_exchange.h"
#include "server/mpi/partition.h"
#include "server/mpi/ranks.h"

namespace theo::mpi {

struct SlabStep {
  gas::Verdict verdict;
  double work_seconds = 0;  // Without the wait for neighbours.
};

struct Cells {
  int64_t first = 0;
  int64_t count = 0;
};

// Each rank has one of these and calls the same methods on it, with the same arguments but for the
// spans, which only the root gives. All get the same status, so a failure leaves no rank waiting.
class Slabs {
 public:
  // Read and Write take no more at once.
  static constexpr int64_t kMaxCells = 1 << 18;

  // Even slabs. A volume that some host has no room for is refused before any rank allocates. The
  // arguments must outlive the result.
  static absl::StatusOr<std::unique_ptr<Slabs>> Create(const Ranks& ranks, const gas::Case& problem,
                                                       gas::Device& device, bool paint);

  const Ranks& ranks() const { return ranks_; }
  const gas::Case& problem() const { return problem_; }
  const Partition& partition() const { return partition_; }
  gas::Volume& own() { return *volume_; }
  bool streamed() const { return streamed_; }  // In any rank.

  absl::StatusOr<std::vector<SlabStep>> Try(double time_step);

  // A field, or without one the raw state.
  absl::Status Read(std::optional<gas::Field> field, Cells cells, std::span<std::byte> values);
  absl::Status Write(Cells cells, std::span<const std::byte> state);

  // Whether there is room to move to `next`, with no slab pushed off its card.
  absl::Status CheckMove(const Partition& next);

  // After an error the volume is lost.
  absl::Status Move(const Partition& next);

 private:
  // Each rank's part of a span of the root's, in bytes.
  struct Shares {
    std::vector<int> sizes;
    std::vector<int> offsets;
  };

  Slabs(const Ranks& ranks, const gas::Case& problem, gas::Device& device);

  Cells CellsOf(const Partition& partition, int rank) const;
  Shares Share(Cells cells, int cell_bytes) const;
  absl::StatusOr<gas::Footprint> Needs(const Partition& partition);
  absl::Status CheckHostMemory(double own_bytes) const;
  absl::Status Build(bool paint);
  absl::Status Trade(const Partition& next, std::span<std::byte> state);

  const Ranks& ranks_;
  const Ranks host_;
  const gas::Case& problem_;
  gas::Device& device_;
  Partition partition_;
  bool streamed_ = false;
  std::vector<std::byte> scratch_;  // Room for the state of kMaxCells.
  std::unique_ptr<EdgeExchange> exchange_;
  std::unique_ptr<gas::Volume> volume_;
};

}  // namespace theo::mpi
