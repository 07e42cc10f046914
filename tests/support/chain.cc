#include "tests/support/chain.h"

#include <algorithm>

namespace theo::testing {
namespace {

pricing::Market MarketOf(const Option& option) {
  std::vector<pricing::Pillar> rates;
  std::vector<pricing::Pillar> yields;
  std::vector<pricing::Dividend> dividends;
  for (const auto& [years, rate] : option.rate_curve) rates.push_back({years, rate});
  for (const auto& [years, yield] : option.yield_curve) yields.push_back({years, yield});
  for (const auto& [years, cash, fraction] : option.dividends)
    dividends.push_back({years, cash, fraction});
  return {option.spot, option.rate, option.yield, pricing::MergeEvents(rates, yields, dividends)};
}

// A column that only repeats the market's value is left out, as a client would.
std::span<const double> UnlessUniform(const std::vector<double>& column) {
  const bool uniform =
      std::all_of(column.begin(), column.end(), [&](double x) { return x == column[0]; });
  return uniform ? std::span<const double>() : column;
}

}  // namespace

Chain::Chain(std::span<const Option> options, const pricing::Settings& settings,
             const pricing::Columns& columns) {
  auto& [strikes, years, vols, spots, rates, yields] = inputs_;
  for (const Option& option : options) {
    types_.push_back(option.call ? pricing::kCall : pricing::kPut);
    styles_.push_back(option.american ? pricing::kAmerican : pricing::kEuropean);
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
                            .yields = UnlessUniform(yields)},
              .vols = vols,
              .settings = settings,
              .columns = columns};
}

const pricing::Valuations& Chain::out() {
  if (!statuses_.empty()) return out_;
  statuses_.resize(request_.size());
  out_.statuses = statuses_;
  const pricing::Columns& c = request_.columns;
  const std::array wanted = {c.price, c.delta, c.gamma, c.theta, c.vega, c.rho};
  size_t i = 0;
  pricing::Valuations::ForEachColumn([&](auto column) {
    outputs_[i].resize(wanted[i] ? request_.size() : 0, -1);
    out_.*column = outputs_[i++];
  });
  return out_;
}

Result Chain::result(size_t index) const {
  const auto at = [&](int column) {
    return outputs_[column].empty() ? NAN : outputs_[column].at(index);
  };
  return {{at(0), at(1), at(2), at(3), at(4), at(5)},
          static_cast<numerics::OptionStatus>(statuses_.at(index))};
}

}  // namespace theo::testing
