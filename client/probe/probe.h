// Measures a daemon's latency under a load that does not slow down when the daemon does.
#pragma once

#include "absl/status/statusor.h"
#include "client/probe/options.h"
#include "client/probe/report.h"
#include "theo/options.h"

namespace theo::probe {

// Names the flag at fault.
absl::Status Validate(const Options& options);

// An error where the run could not be completed. Wrong prices are in the report: see Verdict.
absl::StatusOr<Report> Measure(const Options& options, const ConnectOptions& connection);

}  // namespace theo::probe
