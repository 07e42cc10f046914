// `theo probe`.
#pragma once

#include "client/probe/options.h"
#include "theo/options.h"

namespace CLI {  // NOLINT(readability-identifier-naming)
class App;
}  // namespace CLI

namespace theo::probe {

// Adds the probe's flags and example to its subcommand. `options` must outlive the parse.
void AddOptions(CLI::App& command, Options& options);

// Prints the report and returns the exit status: 1 where the probe could not run, a price was
// wrong or an answer never came, and 2 for options that do not go together.
int Run(const Options& options, const ConnectOptions& connection);

}  // namespace theo::probe
