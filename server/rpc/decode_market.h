// From theo.v1.Market to the engine's market.
#pragma once

#include <cstdint>

#include "absl/status/statusor.h"
#include "engine/pricing/market.h"
#include "server/rpc/limits.h"
#include "theo/v1/market.pb.h"

namespace theo::rpc {

// `field` names the timestamp in an error.
absl::StatusOr<int64_t> UnixNanos(const google::protobuf::Timestamp& time, const char* field);

// The contracts say which of the market's values they replace or need.
absl::StatusOr<pricing::Market> DecodeMarket(const v1::Market& market,
                                             const v1::Contracts& contracts, const Limits& limits);

// Whether some time is given in years, and so cannot follow a moving valuation time.
bool UsesYears(const v1::Market& market, const v1::Contracts& contracts);

}  // namespace theo::rpc
