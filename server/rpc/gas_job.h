#pragma once

#include "absl/status/status.h"
#include "server/rpc/job_stream.h"
#include "server/rpc/shared.h"

namespace theo::rpc {

// One call of GasService.Simulate, from its first message to its last.
absl::Status ServeGasJob(JobStream& stream, const Shared& shared);

}  // namespace theo::rpc
