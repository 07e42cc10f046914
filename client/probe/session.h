// One connection's part in a run, and the loop that keeps all of them to their schedules.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "client/probe/options.h"
#include "client/probe/report.h"
#include "theo/options.h"

namespace theo {
namespace v1 {
class SolveReport;
}  // namespace v1

namespace probe {

struct Arrival {
  Clock::time_point due;
  Clock::time_point sent;
  // From the end of the warm-up; negative during it.
  Clock::duration offset{};
  bool first = false;
  bool after_idle = false;

  bool counted() const { return offset >= Clock::duration::zero(); }
};

// One thread at a time uses a session.
class Session {
 public:
  virtual ~Session() = default;

  // Before the clock starts.
  virtual absl::Status Prepare() = 0;
  // False while the session must receive before it sends more.
  virtual bool CanSend() const = 0;
  // The arrival leaves no later than the start of the next Receive.
  virtual absl::Status Send(const Arrival& arrival) = 0;
  // Handles at most one message, and says whether there was one.
  virtual absl::StatusOr<bool> Receive(Clock::time_point deadline) = 0;
  // After the clock stops: the checks that take time.
  virtual absl::Status Finish() { return absl::OkStatus(); }

  Report& report() { return report_; }
  // Count of arrivals that were answered or rejected, the warm-up's included.
  std::int64_t settled() const { return settled_; }

 protected:
  void RecordAnswer(const Arrival& arrival, Clock::time_point now);
  // For an answer that is the arrival's own result, in addition.
  void RecordResult(const Arrival& arrival, Clock::time_point now, const v1::SolveReport& solve);
  void RecordRejection(const Arrival& arrival, const std::string& reason);
  // Does nothing where `check` is OK.
  void RecordCheck(const absl::Status& check);

 private:
  Report report_;
  std::int64_t settled_ = 0;
};

// The settings of a session's stream.
StreamOptions StreamOptionsOf(const Options& options, int connection);

// Runs each connection's session on a thread of its own, and adds up their reports.
absl::StatusOr<Report> RunSessions(const Options& options,
                                   const std::vector<std::unique_ptr<Session>>& sessions);

}  // namespace probe
}  // namespace theo
