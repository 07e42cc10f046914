// `theo gas`.
#pragma once

#include "client/cli/commands/daemon.h"
#include "client/cli/gas/options.h"
#include "client/cli/table/messages.h"

namespace theo::cli {

// Returns the exit status.
int RunGasOnDaemon(const GasOptions& options, const DaemonChoice& choice, Messages& messages);

}  // namespace theo::cli
