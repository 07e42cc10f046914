// The cost of carry that a chain's own calls and puts imply.
#pragma once

#include "absl/status/statusor.h"
#include "client/cli/commands/pricer.h"
#include "client/cli/input/chain_file.h"
#include "client/cli/table/messages.h"

namespace theo::cli {

// The expected spot at the option's expiry. The book's schedules must be in order of time.
double Forward(const Book& book, const Option& option);

// The rate at which European calls and puts of the longest expiry obey put-call parity.
absl::StatusOr<double> RateFromParity(const Chain& chain);

// Sets each expiry's yield so that calls and puts near the money have the same implied vol.
absl::Status FitYields(Chain& chain, Pricer& pricer, Messages& messages);

}  // namespace theo::cli
