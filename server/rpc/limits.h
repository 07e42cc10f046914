// What one client may ask for. Each limit has a flag, which a refusal names.
#pragma once

#include <cstdint>

#include "absl/status/status.h"
#include "absl/strings/str_format.h"

namespace theo::rpc {

struct Limits {
  int64_t max_options = 1'000'000;
  int64_t max_dividends = 256;
  int64_t max_pillars = 256;
  int64_t max_price_steps = 1024;
  int64_t max_message_mib = 128;
  int64_t max_subscribed_options = 2'000'000;
  int64_t max_matrix_size = 16'384;
  int64_t max_regions = 1024;
  int64_t max_calls = 10'000;
  int64_t max_connections = 1'000;
  bool drops_silent_peers = true;
};

// `what` is a plural noun, such as "options". A request past a fixed limit would never be taken,
// so it is invalid; a client may try RESOURCE_EXHAUSTED again.
inline absl::Status CheckLimit(double count, int64_t limit, const char* what, const char* flag,
                               absl::StatusCode code = absl::StatusCode::kInvalidArgument) {
  if (count <= static_cast<double>(limit)) return absl::OkStatus();
  return {code, absl::StrFormat("%.15g %s is over the limit of %d (%s)", count, what, limit, flag)};
}

}  // namespace theo::rpc
