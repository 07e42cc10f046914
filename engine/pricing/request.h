// What a caller asks of the engine, and where the answer goes. The columns are views, so that a
// request is priced straight from and into its messages.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "engine/pricing/market.h"

namespace theo::pricing {

// Entries of Contracts::types and styles. The values equal those of the API.
inline constexpr int32_t kPut = 1;
inline constexpr int32_t kCall = 2;
inline constexpr int32_t kEuropean = 1;
inline constexpr int32_t kAmerican = 2;

// Each column is empty or as long as `strikes`. `types` and one of the two expiry columns are
// required. Their entries may be anything: a bad one fails its option.
struct Contracts {
  std::span<const int32_t> types;
  std::span<const int32_t> styles;
  std::span<const double> strikes;
  std::span<const double> years;
  std::span<const int64_t> expiry_unix_nanos;
  std::span<const double> spots;  // These three replace the market's values.
  std::span<const double> rates;
  std::span<const double> yields;

  size_t size() const { return strikes.size(); }
};

enum class Method { kStandard, kPrecise, kPaper, kClosedForm };

struct Settings {
  Method method = Method::kStandard;
  int paper_price_steps = 150;
  double paper_step_years = 0.02;
};

struct Columns {
  bool price = true;
  bool delta = false;
  bool gamma = false;
  bool theta = false;
  bool vega = false;
  bool rho = false;
};

// Every combination of shifts is a scenario; the spot shift varies fastest and the day slowest.
// An empty list stands for the one shift 0.
struct Ladder {
  std::span<const double> spot_shifts;
  std::span<const double> vol_shifts;
  std::span<const double> day_shifts;

  static size_t Count(std::span<const double> shifts) { return shifts.empty() ? 1 : shifts.size(); }
  size_t size() const { return Count(spot_shifts) * Count(vol_shifts) * Count(day_shifts); }
};

struct Request {
  Market market;
  Contracts contracts;
  std::span<const double> vols;  // One per contract. Quoted prices, if `implies_vol`.
  bool implies_vol = false;      // The vols found go to Valuations::prices.
  Settings settings;
  Columns columns;
  Ladder ladder;

  // How many valuations answer it: scenario after scenario, each of every contract.
  size_t size() const { return contracts.size() * ladder.size(); }
};

// `statuses` and each column that was asked for have Request::size() entries; the rest are empty.
struct Valuations {
  std::span<int32_t> statuses;  // Values of OptionStatus.
  std::span<double> prices;
  std::span<double> deltas;
  std::span<double> gammas;
  std::span<double> thetas_per_day;
  std::span<double> vegas_per_point;
  std::span<double> rhos_per_point;

  // Calls visit(member) with a pointer to each numeric column.
  template <class Visit>
  static void ForEachColumn(Visit visit) {
    for (const auto member :
         {&Valuations::prices, &Valuations::deltas, &Valuations::gammas,
          &Valuations::thetas_per_day, &Valuations::vegas_per_point, &Valuations::rhos_per_point}) {
      visit(member);
    }
  }
};

}  // namespace theo::pricing
