// What an engine is asked, and where its answers go. The names are those of theo.v1.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "theo/engine/market.h"
#include "theo/engine/option_status.h"

namespace theo {

// docs/model.md has the error bar of each.
enum class Accuracy { kStandard, kPrecise, kPaper };
enum class Method { kGrid, kClosedForm };

// The grid of Accuracy::kPaper.
struct PaperGrid {
  int price_steps = 150;
  double time_step_years = 0.02;
};

struct Settings {
  Accuracy accuracy = Accuracy::kStandard;
  Method method = Method::kGrid;
  PaperGrid paper_grid;
};

struct PriceRequest {
  Market market;
  Contracts contracts;
  std::span<const double> vols;  // One per contract.
  Settings settings;
  // At a spot S, the vol is vol + slope * ln(S / spot). Empty: all 0.
  std::span<const double> vol_slopes;
};

struct ImpliedVolRequest {
  Market market;
  Contracts contracts;
  std::span<const double> prices;  // One per contract.
  Settings settings;
  // Where each search starts, such as the last vols found. Empty, or a NaN: at the engine's guess.
  std::span<const double> start_vols;
};

// Every combination of shifts is a scenario; the spot shift varies fastest and the day slowest.
// An empty list stands for the one shift 0.
struct Ladder {
  std::span<const double> spot_shifts;  // Fractions of the spot, above -1.
  std::span<const double> vol_shifts;   // Added to each vol, which stops at 0.
  std::span<const double> day_shifts;   // Days that pass, 0 or more.
  bool drop_spot = false;  // Whether dividends that go ex in those days lower the spot.

  static size_t Count(std::span<const double> shifts) { return shifts.empty() ? 1 : shifts.size(); }
  size_t size() const { return Count(spot_shifts) * Count(vol_shifts) * Count(day_shifts); }
};

struct ScenarioRequest {
  Market market;
  Contracts contracts;
  std::span<const double> vols;
  Settings settings;
  Ladder ladder;
  std::span<const double> positions;  // Units of the underlying, one per contract. For totals.
  std::span<const double> vol_slopes;

  // Options times scenarios, and at least the scenarios. It is a real, as an integer may overflow.
  double ValuationCount() const;
};

// What the holder of an option should do. The values equal those of theo.v1.ExerciseDecision.
enum class __attribute__((may_alias)) ExerciseDecision : int32_t {
  kUnspecified,  // Of an option that failed, and of a total.
  kHold,
  kNow,
  kBeforeDividend,  // At today's spot, just before the next dividend goes ex.
};

// The caller's arrays for the results. `statuses` has an entry for each option. So has each column
// that is wanted; one that is left empty is not computed.
struct Valuations {
  std::span<OptionStatus> statuses;
  std::span<double> prices;
  std::span<double> deltas;
  std::span<double> gammas;
  std::span<double> thetas_per_day;
  std::span<double> vegas_per_point;  // Two more solves an option.
  std::span<double> rhos_per_point;   // Likewise.
  std::span<double> price_errors;     // The estimated largest error of the price, in currency.
  std::span<double> smart_deltas;  // With the vol moving by its slope. It takes the solves of vega.
  // docs/model.md defines each of the rest, and says which solves it takes.
  std::span<double> vannas_per_point;
  std::span<double> volgas_per_point;
  std::span<double> charms_per_day;
  std::span<double> yield_rhos_per_point;
  std::span<double> dividend_deltas;
  std::span<double> thetas_to_open;  // Needs a calendar.
  std::span<double> exercise_premiums;
  std::span<double> critical_spots;  // NaN where there is none, and in a total.
  std::span<ExerciseDecision> exercises;

  // Whether a sheet can hold every column that is wanted.
  bool SheetsCanHold() const { return critical_spots.empty() && exercises.empty(); }
};

struct ImpliedVols {
  std::span<OptionStatus> statuses;
  std::span<double> implied_vols;
};

// Either may be left empty. Where both are given, they have the same columns.
struct ScenarioValuations {
  Valuations valuations;  // Entry scenario * contract count + contract.
  Valuations totals;      // One entry a scenario, weighted by position.
};

// Which columns of Valuations are wanted, where there are no arrays yet to say so.
struct Columns {
  bool price = true;
  bool delta = false;
  bool gamma = false;
  bool theta = false;
  bool vega = false;
  bool rho = false;
  bool price_error = false;
  bool smart_delta = false;
  bool vanna = false;
  bool volga = false;
  bool charm = false;
  bool yield_rho = false;
  bool dividend_delta = false;
  bool theta_to_open = false;
  bool exercise_premium = false;
  bool critical_spot = false;
  bool exercise = false;

  // Whether a sheet can hold them all.
  bool SheetsCanHold() const { return !critical_spot && !exercise; }

  bool operator==(const Columns&) const = default;
};

// Arrays for the results of `size` options.
class OwnedValuations {
 public:
  OwnedValuations(size_t size, const Columns& columns);
  OwnedValuations(OwnedValuations&&) = default;
  OwnedValuations& operator=(OwnedValuations&&) = default;

  // The arrays stay where they are when their owner moves.
  const Valuations& view() const { return view_; }

 private:
  std::vector<OptionStatus> statuses_;
  std::vector<double> numbers_;
  std::vector<ExerciseDecision> exercises_;
  Valuations view_;
};

// How a request was served.
struct SolveReport {
  bool used_cpu = false;
  bool used_gpu = false;
  bool degraded = false;     // The GPU has failed, and the CPU does its work.
  double queue_seconds = 0;  // From its arrival to its first batch.
  double solve_seconds = 0;  // From then to its results.
  int batch_requests = 0;    // In its last batch, itself included.
};

}  // namespace theo
