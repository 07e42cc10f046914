// From the engine's results to the API's messages.
#pragma once

#include <cstddef>

#include "absl/status/status.h"
#include "engine/dispatch/task.h"
#include "engine/pricing/request.h"
#include "theo/v1/pricing.pb.h"

namespace theo::rpc {

// Sizes the message's columns, leaving them unwritten, for the engine to fill in place.
pricing::Valuations Allot(const pricing::Columns& columns, size_t count, v1::Valuations& message);
pricing::Valuations Allot(const pricing::Request& request, v1::PriceResponse& message);
pricing::Valuations Allot(const pricing::Request& request, v1::ImpliedVolResponse& message);
pricing::Valuations Allot(const pricing::Request& request, v1::ScenarioResponse& message);

// Fills in the totals, once the engine has written `options`.
void AddTotals(const v1::ScenarioRequest& asked, const pricing::Request& request,
               const pricing::Valuations& options, v1::ScenarioResponse& message);

// Moves the statuses into the bytes that protobuf would write for them, in a fraction of its time.
// The message is then fit only to be serialized.
void PackStatuses(v1::Valuations& message);

void Encode(const dispatch::Report& report, bool degraded, v1::SolveReport& message);
void Encode(const absl::Status& status, v1::Error& message);

}  // namespace theo::rpc
