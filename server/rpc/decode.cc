#include "server/rpc/decode.h"

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>

#include "absl/strings/str_cat.h"
#include "engine/host/status_macros.h"
#include "engine/numerics/paper_scheme.h"
#include "server/rpc/decode_market.h"

namespace theo::rpc {
namespace {

static_assert(pricing::kPut == v1::OPTION_TYPE_PUT && pricing::kCall == v1::OPTION_TYPE_CALL);
static_assert(pricing::kEuropean == v1::EXERCISE_STYLE_EUROPEAN &&
              pricing::kAmerican == v1::EXERCISE_STYLE_AMERICAN);

using absl::InvalidArgumentError;

template <class T>
std::span<const T> View(const google::protobuf::RepeatedField<T>& column) {
  return {column.data(), static_cast<size_t>(column.size())};
}

enum class Need { kRequired, kOptional };

absl::Status CheckLength(const char* field, int length, int strikes, Need need) {
  if (length == strikes || (length == 0 && need == Need::kOptional)) return absl::OkStatus();
  return InvalidArgumentError(absl::StrCat("columns of unequal length: ", field, " has ", length,
                                           " entries and contracts.strikes has ", strikes));
}

absl::StatusOr<pricing::Contracts> DecodeContracts(const v1::Contracts& c, const Limits& limits) {
  const int count = c.strikes_size();
  THEO_RETURN_IF_ERROR(CheckLimit(count, limits.max_options, "options", "--max-options"));
  if (count > 0 && c.years().empty() == c.expiry_unix_nanos().empty()) {
    return InvalidArgumentError("contracts needs one of years and expiry_unix_nanos");
  }
  THEO_RETURN_IF_ERROR(CheckLength("contracts.types", c.types_size(), count, Need::kRequired));
  for (const auto& [field, length] : {std::pair{"contracts.styles", c.styles_size()},
                                      {"contracts.years", c.years_size()},
                                      {"contracts.expiry_unix_nanos", c.expiry_unix_nanos_size()},
                                      {"contracts.spots", c.spots_size()},
                                      {"contracts.rates", c.rates_size()},
                                      {"contracts.dividend_yields", c.dividend_yields_size()}}) {
    THEO_RETURN_IF_ERROR(CheckLength(field, length, count, Need::kOptional));
  }
  return pricing::Contracts{.types = View(c.types()),
                            .styles = View(c.styles()),
                            .strikes = View(c.strikes()),
                            .years = View(c.years()),
                            .expiry_unix_nanos = View(c.expiry_unix_nanos()),
                            .spots = View(c.spots()),
                            .rates = View(c.rates()),
                            .yields = View(c.dividend_yields())};
}

absl::StatusOr<pricing::Settings> DecodePaperGrid(const v1::PaperGrid& grid, const Limits& limits) {
  pricing::Settings settings = {.method = pricing::Method::kPaper};
  if (grid.has_time_step_years()) settings.paper_step_years = grid.time_step_years();
  if (!std::isnormal(settings.paper_step_years) || settings.paper_step_years < 0) {
    return InvalidArgumentError(
        "settings.paper_grid.time_step_years is not a finite number above 0");
  }
  const uint32_t steps = grid.has_price_steps() ? grid.price_steps() : settings.paper_price_steps;
  THEO_RETURN_IF_ERROR(
      CheckLimit(steps, limits.max_price_steps, "price steps", "--max-price-steps"));
  if (steps < numerics::kPaperMinPriceSteps) {
    return InvalidArgumentError(
        absl::StrCat("settings.paper_grid.price_steps is under ", numerics::kPaperMinPriceSteps));
  }
  settings.paper_price_steps = static_cast<int>(steps);
  return settings;
}

absl::StatusOr<pricing::Settings> DecodeSettings(const v1::Settings& settings,
                                                 const Limits& limits) {
  if (!v1::Accuracy_IsValid(settings.accuracy()))
    return InvalidArgumentError("settings.accuracy is unknown");
  if (!v1::Method_IsValid(settings.method()))
    return InvalidArgumentError("settings.method is unknown");
  const bool closed_form = settings.method() == v1::METHOD_CLOSED_FORM;
  if (settings.accuracy() == v1::ACCURACY_PAPER) {
    if (closed_form)
      return InvalidArgumentError("settings: ACCURACY_PAPER is a grid, not METHOD_CLOSED_FORM");
    return DecodePaperGrid(settings.paper_grid(), limits);
  }
  if (settings.paper_grid().ByteSizeLong() > 0) {
    return InvalidArgumentError("settings.paper_grid needs ACCURACY_PAPER");
  }
  if (closed_form) return pricing::Settings{.method = pricing::Method::kClosedForm};
  return pricing::Settings{.method = settings.accuracy() == v1::ACCURACY_PRECISE
                                         ? pricing::Method::kPrecise
                                         : pricing::Method::kStandard};
}

absl::StatusOr<pricing::Columns> DecodeColumns(std::span<const int> asked) {
  pricing::Columns columns = {.price = asked.empty()};
  for (const int column : asked) {
    switch (column) {
      case v1::COLUMN_PRICE:
        columns.price = true;
        break;
      case v1::COLUMN_DELTA:
        columns.delta = true;
        break;
      case v1::COLUMN_GAMMA:
        columns.gamma = true;
        break;
      case v1::COLUMN_THETA:
        columns.theta = true;
        break;
      case v1::COLUMN_VEGA:
        columns.vega = true;
        break;
      case v1::COLUMN_RHO:
        columns.rho = true;
        break;
      default:
        return InvalidArgumentError(absl::StrCat("columns holds the unknown column ", column));
    }
  }
  return columns;
}

absl::StatusOr<pricing::Request> DecodeChain(const ChainMessages& chain, const char* vols_field,
                                             const Limits& limits) {
  pricing::Request request = {.vols = View(chain.vols)};
  THEO_ASSIGN_OR_RETURN(request.contracts, DecodeContracts(chain.contracts, limits));
  THEO_RETURN_IF_ERROR(
      CheckLength(vols_field, chain.vols.size(), chain.contracts.strikes_size(), Need::kRequired));
  THEO_ASSIGN_OR_RETURN(request.market, DecodeMarket(chain.market, chain.contracts, limits));
  THEO_ASSIGN_OR_RETURN(request.settings, DecodeSettings(chain.settings, limits));
  THEO_ASSIGN_OR_RETURN(request.columns, DecodeColumns(View(chain.columns)));
  return request;
}

template <class Holds>
absl::Status CheckEach(const char* field, const Doubles& column, Holds holds, const char* rule) {
  const auto bad = std::find_if(column.begin(), column.end(),
                                [&](double x) { return !std::isfinite(x) || !holds(x); });
  if (bad == column.end()) return absl::OkStatus();
  return InvalidArgumentError(
      absl::StrCat(field, "[", bad - column.begin(), "] is ", *bad, ", not ", rule));
}

}  // namespace

absl::StatusOr<pricing::Request> Decode(const ChainMessages& chain, const Limits& limits) {
  return DecodeChain(chain, "vols", limits);
}

absl::StatusOr<pricing::Request> Decode(const v1::PriceRequest& m, const Limits& limits) {
  return Decode({m.market(), m.contracts(), m.vols(), m.settings(), m.columns()}, limits);
}

absl::StatusOr<pricing::Request> Decode(const v1::ImpliedVolRequest& m, const Limits& limits) {
  if (m.settings().accuracy() == v1::ACCURACY_PAPER) {
    return InvalidArgumentError("settings.accuracy: ACCURACY_PAPER has no implied vol");
  }
  auto request =
      DecodeChain({m.market(), m.contracts(), m.prices(), m.settings(), {}}, "prices", limits);
  if (request.ok()) request->implies_vol = true;
  return request;
}

absl::StatusOr<pricing::Request> Decode(const v1::ScenarioRequest& m, const Limits& limits) {
  THEO_ASSIGN_OR_RETURN(
      pricing::Request request,
      Decode({m.market(), m.contracts(), m.vols(), m.settings(), m.columns()}, limits));
  const v1::Ladder& ladder = m.ladder();
  const auto any = [](double) { return true; };
  THEO_RETURN_IF_ERROR(CheckEach(
      "ladder.spot_shifts", ladder.spot_shifts(), [](double x) { return x > -1; },
      "a finite number above -1"));
  THEO_RETURN_IF_ERROR(CheckEach("ladder.vol_shifts", ladder.vol_shifts(), any, "a finite number"));
  THEO_RETURN_IF_ERROR(CheckEach(
      "ladder.day_shifts", ladder.day_shifts(), [](double x) { return x >= 0; },
      "a finite number of 0 or more"));
  THEO_RETURN_IF_ERROR(CheckEach("positions", m.positions(), any, "a finite number"));
  THEO_RETURN_IF_ERROR(CheckLength("positions", m.positions_size(), m.contracts().strikes_size(),
                                   m.totals_only() ? Need::kRequired : Need::kOptional));

  double size = std::max(m.contracts().strikes_size(), 1);  // In double, as it may overflow.
  for (const int count :
       {ladder.spot_shifts_size(), ladder.vol_shifts_size(), ladder.day_shifts_size()}) {
    size *= std::max(count, 1);
  }
  THEO_RETURN_IF_ERROR(
      CheckLimit(size, limits.max_options, "options times scenarios", "--max-options"));
  request.ladder = {View(ladder.spot_shifts()), View(ladder.vol_shifts()),
                    View(ladder.day_shifts())};
  return request;
}

dispatch::Clock::duration ToDuration(double seconds) {
  constexpr double kLongest = 10 * pricing::kSecondsPerYear;
  return std::chrono::round<dispatch::Clock::duration>(
      std::chrono::duration<double>(std::clamp(seconds, -kLongest, kLongest)));
}

dispatch::Clock::duration ToDuration(const google::protobuf::Duration& duration) {
  return ToDuration(static_cast<double>(duration.seconds()) + 1e-9 * duration.nanos());
}

dispatch::Time DecodeDeadline(const v1::Deadline& deadline, dispatch::Time arrival) {
  if (deadline.has_timeout()) return arrival + ToDuration(deadline.timeout());
  if (!deadline.has_time()) return dispatch::Time::max();
  const std::chrono::duration<double> now = std::chrono::system_clock::now().time_since_epoch();
  return dispatch::Clock::now() + ToDuration(static_cast<double>(deadline.time().seconds()) -
                                             now.count() + 1e-9 * deadline.time().nanos());
}

}  // namespace theo::rpc
