// Batch mode: whole requests on a price stream.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "client/probe/session.h"
#include "client/probe/workload.h"
#include "theo/client.h"

namespace theo::probe {

// Each underlying takes these spots in turn, so that a stale answer fails its check.
inline constexpr std::array kBatchLevels = {1.0, 1.01, 0.99};

// Compares every price with its reference.
class BatchSession : public Session {
 public:
  // `references` has one for each of kBatchLevels. It and `workload` must outlive the session.
  BatchSession(const Options& options, int connection, const Client& client,
               const Workload& workload, const std::vector<Workload::Reference>& references);

  absl::Status Prepare() override;
  bool CanSend() const override;
  absl::Status Send(const Arrival& arrival) override;
  absl::StatusOr<bool> Receive(Clock::time_point deadline) override;

 private:
  std::size_t SlotOf(std::uint64_t request_id) const { return request_id % requests_.size(); }
  std::size_t LevelOf(std::uint64_t request_id) const {
    return request_id / requests_.size() % kBatchLevels.size();
  }
  absl::Status Check(std::uint64_t request_id, const v1::Valuations& values) const;

  const Workload& workload_;
  const std::vector<Workload::Reference>& references_;
  const std::vector<int> underlyings_;
  std::vector<v1::PriceRequest> requests_;
  PriceStream stream_;
  absl::flat_hash_map<std::uint64_t, Arrival> awaited_;
  std::uint64_t next_id_ = 0;
  int sent_in_a_row_ = 0;
};

}  // namespace theo::probe
