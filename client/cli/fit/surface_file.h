// The surface file, which docs/surfaces.md describes.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/civil_time.h"
#include "absl/time/time.h"
#include "client/files/table/messages.h"
#include "engine/pricing/fit/surface_reader.h"
#include "engine/pricing/market/dates.h"

namespace theo::cli {

struct StoredSurface {
  absl::Time as_of() const { return *reader.surface().market.valuation_time; }

  std::string underlying;
  std::vector<std::string> roots;  // Its other names.
  ExerciseStyle style;
  MarketKind market_kind;
  market::MarketHours hours;          // Of its contracts: the zone and the close.
  std::vector<absl::CivilDay> dates;  // Of the surface's expiries, as they are listed.
  fit::SurfaceReader reader;
};

// `qualities` has an entry for each expiry. An earlier file stays until the new one is whole.
absl::Status SaveSurface(const StoredSurface& stored, const std::vector<ExpiryFit>& qualities,
                         const std::string& path);

absl::StatusOr<StoredSurface> LoadSurface(const std::string& path, files::Messages& messages);

}  // namespace theo::cli
