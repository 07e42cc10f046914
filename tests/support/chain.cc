#include "tests/support/chain.h"

#include <algorithm>

namespace theo::testing {
namespace {

std::optional<Curve> CurveOf(const std::vector<reference::Pillar>& pillars) {
  if (pillars.empty()) return std::nullopt;
  Curve curve;
  for (const auto& [years, rate] : pillars) {
    curve.years.push_back(years);
    curve.forward_rates.push_back(rate);
  }
  return curve;
}

Market MarketOf(const Option& option) {
  Market market = {.spot = option.spot,
                   .rate = option.rate,
                   .rate_curve = CurveOf(option.rate_curve),
                   .dividend_yield = option.yield,
                   .yield_curve = CurveOf(option.yield_curve),
                   .variance_curve = CurveOf(option.variance_curve)};
  for (const auto& [years, move] : option.events)
    market.events.push_back({.years = years, .move = move});
  for (const auto& [years, cash, fraction] : option.dividends)
    market.dividends.push_back({.years = years, .cash = cash, .fraction = fraction});
  return market;
}

// A column that only repeats the market's value is left out, as a client would.
std::span<const double> UnlessUniform(const std::vector<double>& column) {
  const bool uniform =
      std::all_of(column.begin(), column.end(), [&](double x) { return x == column[0]; });
  return uniform ? std::span<const double>() : column;
}

}  // namespace

Chain::Chain(std::span<const Option> options, const Settings& settings, const Columns& columns)
    : columns_(columns) {
  auto& [strikes, years, vols, spots, rates, yields] = inputs_;
  for (const Option& option : options) {
    types_.push_back(option.call ? OptionType::kCall : OptionType::kPut);
    styles_.push_back(option.american ? ExerciseStyle::kAmerican : ExerciseStyle::kEuropean);
    strikes.push_back(option.strike);
    years.push_back(option.years);
    vols.push_back(option.vol);
    spots.push_back(option.spot);
    rates.push_back(option.rate);
    yields.push_back(option.yield);
  }
  request_ = {.market = MarketOf(options.empty() ? Option{} : options[0]),
              .contracts = {.types = types_,
                            .styles = styles_,
                            .strikes = strikes,
                            .years = years,
                            .spots = UnlessUniform(spots),
                            .rates = UnlessUniform(rates),
                            .dividend_yields = UnlessUniform(yields)},
              .vols = vols,
              .settings = settings};
}

const Valuations& Chain::out() {
  if (!out_) out_.emplace(request_.contracts.size() * ladder_.value_or(Ladder{}).size(), columns_);
  return out_->view();
}

absl::StatusOr<Submission> Chain::SubmitTo(Engine& engine) {
  const auto& [market, contracts, vols, settings, slopes] = request_;
  if (!quotes_.empty())
    return engine.Submit(ImpliedVolRequest{market, contracts, quotes_, settings, start_vols_},
                         {out().statuses, out().prices});
  if (ladder_)
    return engine.Submit(ScenarioRequest{market, contracts, vols, settings, *ladder_, {}, slopes},
                         {out()});
  return engine.Submit(request_, out());
}

pricing::Batcher Chain::NewBatcher() {
  pricing::Request checked = pricing::Check(request_).value();
  checked.columns = columns_;
  return {std::move(checked), out()};
}

Result ResultAt(const Valuations& v, size_t index) {
  const auto at = [&](std::span<double> column) { return column.empty() ? NAN : column[index]; };
  return {{at(v.prices), at(v.deltas), at(v.gammas), at(v.thetas_per_day), at(v.vegas_per_point),
           at(v.rhos_per_point)},
          v.statuses[index],
          at(v.price_errors),
          at(v.smart_deltas)};
}

}  // namespace theo::testing
