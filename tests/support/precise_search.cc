#include "tests/support/precise_search.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace theo::testing {
namespace {

// Each gene lies from 0 to 1.
using Genes = std::array<double, 14>;

// An American at a deviation that the standard grid takes.
Option Express(const Genes& genes, bool ordinary) {
  const auto* next = genes.begin();
  const auto between = [&](double low, double high) { return low + (high - low) * *next++; };
  const auto log_between = [&](double low, double high) {
    return std::exp(between(std::log(low), std::log(high)));
  };
  Option o = {.call = between(0, 1) < 0.25, .american = true};
  o.years = ordinary ? between(0.05, 2.5) : log_between(0.2, 20);
  o.strike = log_between(40, ordinary ? 250 : 600);
  o.vol = ordinary ? between(0.08, 1) : between(0.1, 1.7) / std::sqrt(o.years);
  o.rate = ordinary ? between(-0.01, 0.08) : (log_between(0.05, 1.5) - 0.1) / o.years;
  o.yield = ordinary ? between(0, 0.05) : (log_between(0.2, 2) - 0.5) / o.years;
  if (between(0, 1) < 0.3) o.yield = 0;
  const double cash = std::max(between(-0.3, 1), 0.0);
  const double period = ordinary ? 0.25 : log_between(0.08, 0.6) * o.years;
  const double first = between(0.01, 1);
  for (int i = 0; cash > 0 && (first + i) * period <= o.years; ++i)
    o.dividends.push_back({(first + i) * period, cash * cash * (ordinary ? 1.5 : 12)});
  if (ordinary) return o;
  const double share = between(0, 1);
  const double root_of_cash = between(-10, 9);
  const reference::Dividend special = {(1 - share * share * 0.995) * o.years,
                                       root_of_cash * std::abs(root_of_cash)};
  if (special.cash > 0) o.dividends.push_back(special);
  std::ranges::sort(o.dividends, {}, &reference::Dividend::years);
  const double turn = between(-1, 1) * o.years;
  const double borrow = between(-0.5, 0.5) / o.years;
  if (turn > 0) o.yield_curve = {{turn, borrow}, {2 * o.years, 0}};
  return o;
}

}  // namespace

Findings ClimbAgainstPrecise(Pricer& pricer, uint64_t seed, int generations) {
  Draw draw(seed);
  const bool ordinary = seed % 2 == 0;
  Findings findings;
  Find worst;
  Genes best{};
  for (int generation = 0; generation < generations; ++generation) {
    std::vector<Genes> children(kChildren, best);
    std::vector<Option> options;
    for (Genes& child : children) {
      const double step = draw.LogUniform(0.001, 0.15);
      for (double& gene : child) {
        if (8 * generation < generations) {
          gene = draw.Uniform(0, 1);
        } else if (draw.Chance(0.4)) {
          gene = std::clamp(gene + draw.Uniform(-step, step), 0.0, 1.0);
        }
      }
      options.push_back(Express(child, ordinary));
    }
    const std::vector<Result> standard = pricer.Value(options, {}, {.price_error = true});
    const std::vector<Result> precise = pricer.Value(options, {Accuracy::kPrecise});
    for (size_t i = 0; i < options.size(); ++i) {
      if (standard[i].status == OptionStatus::kNotConverged) ++findings.standard.not_converged;
      if (!standard[i].ok() || !precise[i].ok()) continue;
      ++findings.evaluations;
      const Option& option = options[i];
      const double error = std::abs(standard[i].price - precise[i].price) / option.size();
      const double share = error / BarOf(option, Accuracy::kStandard);
      if (share <= worst.share_of_bar) continue;
      best = children[i];
      worst = {option,
               error,
               standard[i].price_error / option.size(),
               share,
               {option.spot, precise[i].price}};
    }
  }
  Findings::ByAccuracy& kept = findings.standard;
  (IsOrdinary(worst.option) ? kept.worst_ordinary : kept.worst_other) = worst;
  kept.worst_of_each_trial = {worst};
  return findings;
}

}  // namespace theo::testing
