// Carries a slab's edge layers to its neighbours while it computes.
#pragma once

#include <array>
#include <condition_variable>
#include <cstddef>
#include <mutex>
#include <span>
#include <stop_token>
#include <thread>
#include <vector>

#include "engine/gas/case.h"
#include "engine/gas/slab.h"
#include "server/mpi/ranks.h"

namespace theo::mpi {

// A large message moves only while both its ends are inside MPI, so a thread of this class looks in
// until the messages are through. No other use may be made of MPI between Begin and Finish.
class EdgeExchange final : public gas::Neighbours {
 public:
  // Refuses a case whose layers are too large for a message.
  static absl::Status Check(const gas::Case& problem);

  // `layers` are this rank's. Its neighbours stay the same under every partition.
  EdgeExchange(const Ranks& ranks, const gas::Case& problem, gas::Layers layers);

  // Each Volume::Try lies between these. Finish tells any neighbour that still waits for this rank
  // that it has failed, and returns the seconds that Receive spent waiting.
  void Begin();
  double Finish();

  absl::StatusOr<std::span<std::byte>> Outbox(gas::Side side) override;
  absl::Status Send(gas::Side side) override;
  absl::StatusOr<std::span<const std::byte>> Receive(gas::Side side) override;

 private:
  struct Link {
    int rank = MPI_PROC_NULL;
    // Doubles, for their alignment and so that a count of them reaches further than one of bytes.
    std::vector<double> outbox;
    std::vector<double> inbox;
    MPI_Request send = MPI_REQUEST_NULL;
    MPI_Request receive = MPI_REQUEST_NULL;
    bool sent = false;
  };

  // These need the mutex.
  void StartSending(gas::Side side, size_t count);
  bool InFlight();

  void Pump(const std::stop_token& stop);

  MPI_Comm comm_;
  std::array<Link, 2> links_;
  double waited_seconds_ = 0;
  std::mutex mutex_;  // Held for every call of MPI.
  std::condition_variable_any wake_;
  bool pumping_ = false;
  std::jthread pump_;
};

}  // namespace theo::mpi
