#include "client/cli/commands/gas.h"

#include "client/cli/gas/command.h"
#include "client/cli/table/status.h"
#include "theo/client.h"

namespace theo::cli {

int RunGasOnDaemon(const GasOptions& options, const DaemonChoice& choice, Messages& messages) {
  const auto solve = [&](const GasCall& call) -> absl::Status {
    THEO_ASSIGN_OR_RETURN(const Daemon daemon, Daemon::Open(choice));
    THEO_ASSIGN_OR_RETURN(const Client client, Client::Connect(daemon.connect_options()));
    return client.SimulateStreamed(call.setup, call.next_upload, call.deliver, {.stop = call.stop});
  };
  return RunGas(options, solve, messages);
}

}  // namespace theo::cli
