#include "client/probe/batch_session.h"

#include "absl/strings/str_cat.h"
#include "client/probe/schedule.h"

namespace theo::probe {
namespace {

// Overdue requests wait in the schedule, where they take no memory and their time still counts.
constexpr std::size_t kMaxUnsent = 4;
// A probe that is behind must go on reading, or the daemon would stop reading too.
constexpr int kMaxSentInARow = 4;

}  // namespace

BatchSession::BatchSession(const Options& options, int connection, const Client& client,
                           const Workload& workload,
                           const std::vector<Workload::Reference>& references)
    : workload_(workload),
      references_(references),
      underlyings_(UnderlyingsOf(options, connection)),
      stream_(client.OpenPriceStream(StreamOptionsOf(options, connection))) {}

absl::Status BatchSession::Prepare() {
  for (const int underlying : underlyings_) requests_.push_back(workload_.Request(underlying));
  report().request_bytes = static_cast<std::int64_t>(requests_.front().ByteSizeLong());
  return stream_.Receive(kNoWait).status();
}

bool BatchSession::CanSend() const {
  return stream_.unsent() < kMaxUnsent && sent_in_a_row_ < kMaxSentInARow;
}

absl::Status BatchSession::Send(const Arrival& arrival) {
  const std::uint64_t id = next_id_++;
  v1::PriceRequest& request = requests_[SlotOf(id)];
  request.set_request_id(id);
  request.mutable_market()->set_spot(
      Workload::Spot(underlyings_[SlotOf(id)], kBatchLevels[LevelOf(id)]));
  absl::Status status = stream_.Send(request);
  awaited_.emplace(id, arrival);
  ++sent_in_a_row_;
  return status;
}

absl::StatusOr<bool> BatchSession::Receive(Clock::time_point deadline) {
  sent_in_a_row_ = 0;
  const auto received = stream_.Receive(deadline);
  const Clock::time_point now = Clock::now();
  if (!received.ok()) return received.status();
  if (*received == nullptr) return false;
  const v1::PriceStreamResponse& response = **received;
  const auto awaited = awaited_.extract(response.request_id());
  if (awaited.empty()) {
    RecordCheck(absl::DataLossError(
        absl::StrCat("request ", response.request_id(), " was answered while not awaited")));
  } else if (response.has_error()) {
    RecordRejection(awaited.mapped(), ToStatus(response.error()).ToString());
  } else {
    RecordAnswer(awaited.mapped(), now);
    RecordResult(awaited.mapped(), now, response.price().report());
    RecordCheck(Check(response.request_id(), response.price().valuations()));
    if (report().result_bytes == 0) {
      report().result_bytes = static_cast<std::int64_t>(response.ByteSizeLong());
    }
  }
  return true;
}

absl::Status BatchSession::Check(std::uint64_t request_id, const v1::Valuations& values) const {
  const int underlying = underlyings_[SlotOf(request_id)];
  const std::size_t level = LevelOf(request_id);
  absl::Status bounds = workload_.CheckBounds(underlying, kBatchLevels[level], values);
  if (!bounds.ok()) return bounds;
  return workload_.Compare(underlying, kBatchLevels[level], values, references_[level]);
}

}  // namespace theo::probe
