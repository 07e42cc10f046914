#include "engine/pricing/solve/request.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "engine/base/status.h"
#include "engine/pricing/numerics/paper_scheme.h"

namespace theo::pricing {
namespace {

using base::Invalid;

constexpr double kMaxValuations = 1e9;

enum class Need { kRequired, kOptional };

absl::Status CheckLength(const char* field, size_t length, size_t strikes, Need need) {
  if (length == strikes || (length == 0 && need == Need::kOptional)) return absl::OkStatus();
  return Invalid("columns of unequal length: ", field, " has ", length,
                 " entries and contracts.strikes has ", strikes);
}

absl::Status CheckContracts(const Contracts& c) {
  if (c.size() > 0 && c.years.empty() == c.expiry_unix_nanos.empty())
    return Invalid("contracts needs one of years and expiry_unix_nanos");
  THEO_RETURN_IF_ERROR(CheckLength("contracts.types", c.types.size(), c.size(), Need::kRequired));
  for (const auto& [field, length] : {std::pair{"contracts.styles", c.styles.size()},
                                      {"contracts.years", c.years.size()},
                                      {"contracts.expiry_unix_nanos", c.expiry_unix_nanos.size()},
                                      {"contracts.spots", c.spots.size()},
                                      {"contracts.rates", c.rates.size()},
                                      {"contracts.dividend_yields", c.dividend_yields.size()}}) {
    THEO_RETURN_IF_ERROR(CheckLength(field, length, c.size(), Need::kOptional));
  }
  return absl::OkStatus();
}

absl::Status CheckSettings(const Settings& settings) {
  if (settings.accuracy < Accuracy::kStandard || settings.accuracy > Accuracy::kPaper)
    return Invalid("settings.accuracy is unknown");
  if (settings.method != Method::kGrid && settings.method != Method::kClosedForm)
    return Invalid("settings.method is unknown");
  if (settings.accuracy != Accuracy::kPaper) return absl::OkStatus();
  if (settings.method == Method::kClosedForm)
    return Invalid("settings: ACCURACY_PAPER is a grid, not METHOD_CLOSED_FORM");
  const auto [price_steps, step_years] = settings.paper_grid;
  if (!std::isnormal(step_years) || step_years < 0)
    return Invalid("settings.paper_grid.time_step_years is not a finite number above 0");
  if (price_steps < numerics::kPaperMinPriceSteps)
    return Invalid("settings.paper_grid.price_steps is under ", numerics::kPaperMinPriceSteps);
  if (price_steps > numerics::kPaperMaxPriceSteps)
    return Invalid("settings.paper_grid.price_steps is over ", numerics::kPaperMaxPriceSteps);
  return absl::OkStatus();
}

template <class Asked>
absl::StatusOr<Request> CheckChain(const Asked& asked, std::span<const double> vols,
                                   const char* vols_field) {
  THEO_RETURN_IF_ERROR(CheckContracts(asked.contracts));
  THEO_RETURN_IF_ERROR(
      CheckLength(vols_field, vols.size(), asked.contracts.size(), Need::kRequired));
  Request request = {.contracts = asked.contracts, .vols = vols, .settings = asked.settings};
  if constexpr (requires { asked.vol_slopes; }) {
    request.vol_slopes = asked.vol_slopes;
    THEO_RETURN_IF_ERROR(
        CheckLength("vol_slopes", asked.vol_slopes.size(), vols.size(), Need::kOptional));
  }
  THEO_ASSIGN_OR_RETURN(request.market, market::Resolve(asked.market, asked.contracts));
  THEO_RETURN_IF_ERROR(CheckSettings(asked.settings));
  if (request.market.clock != nullptr && asked.settings.accuracy == Accuracy::kPaper)
    return Invalid("settings.accuracy: ACCURACY_PAPER has no calendar, variance curve or events");
  return request;
}

template <class Holds>
absl::Status CheckEach(const char* field, std::span<const double> column, Holds holds,
                       const char* rule) {
  const auto bad =
      std::ranges::find_if(column, [&](double x) { return !std::isfinite(x) || !holds(x); });
  if (bad == column.end()) return absl::OkStatus();
  return Invalid(field, "[", bad - column.begin(), "] is ", *bad, ", not ", rule);
}

}  // namespace

absl::StatusOr<Request> Check(const PriceRequest& request) {
  return CheckChain(request, request.vols, "vols");
}

absl::StatusOr<Request> Check(const ImpliedVolRequest& request) {
  if (request.settings.accuracy == Accuracy::kPaper)
    return Invalid("settings.accuracy: ACCURACY_PAPER has no implied vol");
  THEO_ASSIGN_OR_RETURN(Request checked, CheckChain(request, request.prices, "prices"));
  THEO_RETURN_IF_ERROR(
      CheckLength("start_vols", request.start_vols.size(), checked.size(), Need::kOptional));
  checked.start_vols = request.start_vols;
  checked.implies_vol = true;
  return checked;
}

absl::StatusOr<Request> Check(const ScenarioRequest& request) {
  THEO_ASSIGN_OR_RETURN(Request checked, CheckChain(request, request.vols, "vols"));
  const Ladder& ladder = checked.ladder = request.ladder;
  const auto any = [](double) { return true; };
  THEO_RETURN_IF_ERROR(CheckEach(
      "ladder.spot_shifts", ladder.spot_shifts, [](double x) { return x > -1; },
      "a finite number above -1"));
  THEO_RETURN_IF_ERROR(CheckEach("ladder.vol_shifts", ladder.vol_shifts, any, "a finite number"));
  THEO_RETURN_IF_ERROR(CheckEach(
      "ladder.day_shifts", ladder.day_shifts, [](double x) { return x >= 0; },
      "a finite number of 0 or more"));
  THEO_RETURN_IF_ERROR(CheckEach("positions", request.positions, any, "a finite number"));
  THEO_RETURN_IF_ERROR(CheckLength("positions", request.positions.size(), request.contracts.size(),
                                   Need::kOptional));
  if (request.ValuationCount() > kMaxValuations)
    return Invalid("options times scenarios is over ", kMaxValuations);
  return checked;
}

absl::Status SetColumns(const Columns& columns, Request& request) {
  const market::VarianceClock* clock = request.market.clock.get();
  if (columns.theta_to_open && (clock == nullptr || !clock->has_calendar()))
    return Invalid("the column theta_to_open needs market.calendar");
  request.columns = columns;
  return absl::OkStatus();
}

}  // namespace theo::pricing

double theo::ScenarioRequest::ValuationCount() const {
  double count = std::max<double>(contracts.size(), 1);
  for (const auto shifts : {ladder.spot_shifts, ladder.vol_shifts, ladder.day_shifts})
    count *= static_cast<double>(Ladder::Count(shifts));
  return count;
}
