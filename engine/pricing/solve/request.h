// Any of the engine's requests, checked and in one form. The columns stay views, so that a request
// is priced straight from and into the caller's arrays.
#pragma once

#include <cstddef>
#include <span>

#include "absl/status/statusor.h"
#include "engine/pricing/market/timeline.h"
#include "theo/engine/request.h"

namespace theo::pricing {

struct Request {
  market::Resolved market;
  Contracts contracts;
  std::span<const double> vols;  // One per contract. Quoted prices, if `implies_vol`.
  std::span<const double> vol_slopes;
  std::span<const double> start_vols;
  bool implies_vol = false;  // The vols found go to Valuations::prices.
  Settings settings;
  Columns columns;
  Ladder ladder;

  // How many valuations answer it: scenario after scenario, each of every contract.
  size_t size() const { return contracts.size() * ladder.size(); }
};

// Only a request's shape is checked here; a bad entry in a column fails later, and alone. The
// result's columns are the price alone.
absl::StatusOr<Request> Check(const PriceRequest& request);
absl::StatusOr<Request> Check(const ImpliedVolRequest& request);
absl::StatusOr<Request> Check(const ScenarioRequest& request);

// An error where the market cannot give one of them.
absl::Status SetColumns(const Columns& columns, Request& request);

}  // namespace theo::pricing
