// Pipelined pricing requests on one stream.
#pragma once

#include <cstddef>
#include <memory>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "theo/options.h"
#include "theo/v1/pricing.pb.h"

namespace theo {

namespace internal {
struct Channel;
}  // namespace internal

// The caller's thread does all the work, inside Send and Receive, so use a stream from one thread
// at a time. Destruction abandons what is unanswered. A broken stream stays broken, as only the
// caller knows which requests are still worth sending again.
class PriceStream {
 public:
  // Send refuses a request while this many bytes wait behind a daemon that does not read.
  static constexpr std::size_t kMaxUnsentBytes = std::size_t{256} << 20;

  PriceStream(PriceStream&&) noexcept;
  PriceStream& operator=(PriceStream&&) noexcept;
  ~PriceStream();

  // Never waits. The request is written at once or, behind an earlier one, during later calls.
  absl::Status Send(const v1::PriceRequest& request);

  // The next answer, which lives until the next Receive; null at the deadline or after Wake.
  // Answers come in any order: match them by request_id. An error means that the stream has ended.
  absl::StatusOr<const v1::PriceStreamResponse*> Receive(Clock::time_point deadline = kNoDeadline);

  // Makes the current or the next Receive return. Any thread may call this.
  void Wake();

  // Counts of requests that Send took: those without an answer, and those not yet written.
  std::size_t unanswered() const;
  std::size_t unsent() const;

 private:
  friend class Client;
  struct State;

  PriceStream(std::shared_ptr<const internal::Channel> channel, const StreamOptions& options);

  std::unique_ptr<State> state_;
};

// The same refusal as a status.
absl::Status ToStatus(const v1::Error& error);

}  // namespace theo
