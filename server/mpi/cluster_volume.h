// The slabs of all ranks as one volume in the root's hands.
//
// The root runs a case just as a single process does. Each call that it makes on this volume is
// broadcast, and the other ranks, in Follow, make it too.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <stop_token>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "engine/gas/volume.h"
#include "server/mpi/balance.h"
#include "server/mpi/slabs.h"

namespace theo::mpi {

struct BalanceReport {
  int moves = 0;
  double move_seconds = 0;  // Of all of them.
  absl::Status declined;    // Why the last move that was not made was not.
};

// A step is never stopped halfway.
class ClusterVolume final : public gas::Volume {
 public:
  // Without a balancer the slabs stay as they are. `build_seconds`, the time that they took to
  // make, is the first guess at the cost of a move.
  ClusterVolume(Slabs& slabs, Balancer* balancer, double build_seconds);
  ClusterVolume(const ClusterVolume&) = delete;
  ClusterVolume& operator=(const ClusterVolume&) = delete;
  ~ClusterVolume() override;  // Lets the other ranks go.

  absl::StatusOr<gas::Verdict> Try(double time_step, const std::stop_token& stop) override;
  void Accept() override;
  absl::StatusOr<gas::Position> Advance(const gas::Position& from, const gas::Goal& goal,
                                        const std::stop_token& stop) override;
  absl::Status ReadField(gas::Field field, int64_t first_cell,
                         std::span<std::byte> values) override;
  absl::Status ReadState(int64_t first_cell, std::span<std::byte> state) override;
  absl::Status WriteState(int64_t first_cell, std::span<const std::byte> state) override;

  const BalanceReport& report() const { return report_; }

 private:
  absl::Status Read(std::optional<gas::Field> field, int64_t first_cell,
                    std::span<std::byte> values);
  absl::Status Balance();

  Slabs& slabs_;
  Balancer* balancer_;
  double move_seconds_;
  Timing last_step_;
  BalanceReport report_;
};

// For every rank but the root. Returns when the root's volume is destroyed.
void Follow(Slabs& slabs);

}  // namespace theo::mpi
