// What the user says about a file and its market. A setting overrides a column.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "client/files/contracts/clock_terms.h"
#include "client/files/contracts/terms.h"
#include "client/files/table/table.h"
#include "engine/pricing/market/dates.h"

namespace theo::files {

// As typed.
struct AssumptionTexts {
  using Text = std::optional<std::string>;

  Text market_kind, calendar, closed_weight, variance_curve;
  std::vector<std::string> events;
  Text spot, future, multiplier, rate, yield, rate_curve, yield_curve, style, type;
  Text as_of, expiry, time_zone, expiry_time;
  Text decimal, date_order, price_column, encoding, root, products;
  std::vector<std::string> dividends;
  std::vector<std::string> percent_columns;
  std::vector<std::string> columns;  // NAME=HEADER.
  bool forward_rates = false;
};

struct Assumptions {
  // Whether variance accrues otherwise than evenly.
  bool has_variance_clock() const {
    return clock.calendar != nullptr || !variance_curve.empty() || !events.empty();
  }

  std::optional<double> spot;
  std::optional<double> future;
  std::optional<double> multiplier;  // Of all positions but stock.
  std::optional<double> rate;
  std::optional<double> yield;
  std::vector<CurveTerm> rate_curve;
  std::vector<CurveTerm> yield_curve;
  bool forward_rates = false;  // The curves hold forward rates, not zero rates.
  std::vector<DividendTerm> dividends;
  std::optional<ExerciseStyle> style;
  std::optional<OptionType> type;
  std::optional<MarketKind> market_kind;
  std::optional<double> closed_weight;
  std::vector<CurveTerm> variance_curve;
  std::vector<EventTerm> events;
  ExerciseStyle usual_style = ExerciseStyle::kEuropean;  // Of a contract table that names none.
  bool has_vols = false;                                 // So that table needs none.

  std::optional<Moment> as_of;
  std::optional<Moment> expiry;
  std::optional<absl::Duration> expiry_time;
  market::MarketHours clock;
  bool has_time_zone = false;  // Whether the clock's was given.
  std::optional<std::string> root;
  std::optional<std::string> products;  // A file of them.

  std::optional<DecimalMark> decimal;
  std::optional<DateOrder> date_order;
  std::vector<std::string> percent_columns;
  std::optional<std::string> price_column;
  TableOptions table;
};

// An error names the setting.
absl::StatusOr<Assumptions> ReadAssumptions(const AssumptionTexts& texts, absl::Time now);

}  // namespace theo::files
