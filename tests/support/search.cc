#include "tests/support/search.h"

#include <algorithm>
#include <cmath>

#include "engine/pricing/numerics/domain.h"

namespace theo::testing {
namespace {

// Hands out the genes in order. Every branch takes the same ones, so each keeps its meaning.
class Genes {
 public:
  explicit Genes(const Genome& genome) : genes_(genome.genes) {}

  double Between(double low, double high) { return low + (high - low) * genes_.at(next_++); }
  double LogBetween(double low, double high) {
    return std::exp(Between(std::log(low), std::log(high)));
  }
  bool Chance(double probability) { return Between(0, 1) < probability; }

  // Of a life: near its start, near its end, or anywhere.
  double Share() {
    const double where = Between(0, 1);
    if (where < 0.25) return std::pow(10, -1 - 24 * (0.25 - where));
    return where > 0.85 ? 1 - std::pow(10, -1 - 100 * (where - 0.85))
                        : 0.1 + (where - 0.25) * 0.8 / 0.6;
  }

 private:
  const std::array<double, 40>& genes_;
  size_t next_ = 0;
};

void AddQuarterlyDividends(Genes& genes, Option& o) {
  const bool pays = genes.Chance(0.6);
  const double cash = o.spot * genes.Between(0.0005, 0.015);
  const double first = genes.Share() * std::min(o.years, 0.25);
  for (int i = 0; pays && i < 12 && first + 0.25 * i <= o.years; ++i)
    o.dividends.push_back({first + 0.25 * i, cash});
}

void MakeOrdinary(Genes& genes, Option& o) {
  const bool brief = genes.Chance(0.15);
  const double place = genes.Between(0, 1);
  o.years = brief ? std::pow(8760, place - 1) : 0.05 + 2.45 * place;
  o.vol = genes.LogBetween(0.08, 1);
  o.rate = genes.Between(-0.01, 0.08);
  o.yield = std::max(genes.Between(-0.02, 0.05), 0.0);
  AddQuarterlyDividends(genes, o);
}

// A further cash dividend, at a vol near the domain's limit, so that most paths end at the floor.
void CrowdTheFloor(Genes& genes, Option& o) {
  const bool crowds = genes.Chance(0.2);
  const reference::Dividend added = {genes.Share() * o.years, o.spot * genes.LogBetween(0.02, 1.5)};
  const double share_of_limit = genes.Between(0.6, 1);
  if (!crowds) return;
  o.dividends.push_back(added);
  double cash = 0;
  for (const reference::Dividend& dividend : o.dividends) cash += dividend.cash;
  const numerics::Problem problem = {.spot = o.spot, .years = o.years};
  o.vol = share_of_limit * numerics::FineGridVols(problem, cash).high;
}

void MakeAny(Genes& genes, Option& o) {
  // Most of the genes' range goes to the middle of the domain, and their ends reach its limits.
  const auto spread = [&](double low, double usual, double high) {
    const double x = genes.Between(-1, 1);
    return usual * std::pow(x < 0 ? low / usual : high / usual, x * x);
  };
  o.years = spread(1e-4, 1.2, 50);
  o.vol = spread(1e-3, 0.3, 10);
  const auto rate = [&] {
    const double size = std::min(spread(1e-3, 0.07, 10), 4.99 / o.years);
    const double kind = genes.Between(0, 1);
    return kind < 0.15 ? std::max(-size, -0.99 / o.years) : kind < 0.3 ? 0 : size;
  };
  const auto curve = [&](double& flat, std::vector<reference::Pillar>& pillars) {
    const auto count = static_cast<int>(genes.Between(-2, 2.99));
    std::array<double, 2> ends = {genes.Share(), genes.Share()};
    std::ranges::sort(ends);
    const std::array<double, 3> rates = {rate(), rate(), rate()};
    if (count < 1 || ends[0] == ends[1]) {
      flat = rates[0];
      return;
    }
    for (int i = 0; i < count; ++i) pillars.push_back({ends[i] * o.years, rates[i]});
    pillars.push_back({2 * o.years, rates[2]});
  };
  curve(o.rate, o.rate_curve);
  curve(o.yield, o.yield_curve);
  const bool quarterly = genes.Chance(0.4);
  AddQuarterlyDividends(genes, o);
  if (!quarterly) o.dividends.clear();
  for (int i = 0; i < 2; ++i) {
    const double kind = genes.Between(0, 1);
    const double years = genes.Share() * o.years;
    const double size = spread(1e-3, 0.1, 2);
    if (kind < 0.2) o.dividends.push_back({years, o.spot * size});
    if (kind > 0.9) o.dividends.push_back({years, 0, size / (1 + size)});
  }
  CrowdTheFloor(genes, o);
  std::ranges::sort(o.dividends, {}, &reference::Dividend::years);
}

// Of the strikes within `reach` of the option's own in log, the one after which gamma changes most.
double StrikeOfGammaJump(Pricer& pricer, const Option& option, double reach) {
  constexpr int kCount = 48;
  std::vector<Option> ladder(kCount, option);
  for (int i = 0; i < kCount; ++i)
    ladder[i].strike *= std::exp(reach * (2.0 * i / (kCount - 1) - 1));
  Chain chain(ladder, {}, kGridGreeks);
  pricer.Run(chain);
  double strike = option.strike;
  double most = 0;
  for (int i = 1; i < kCount; ++i) {
    const double jump = std::abs(chain.result(i).gamma - chain.result(i - 1).gamma);
    if (!(jump > most)) continue;
    most = jump;
    strike = std::sqrt(ladder[i].strike * ladder[i - 1].strike);
  }
  return strike;
}

void KeepWorse(Find& kept, const Find& found) {
  if (found.error > kept.error) kept = found;
}

// Returns the worst error, as a share of its bar.
double Compare(Pricer& pricer, const std::vector<Option>& options,
               const std::vector<reference::ProfilePoint>& truth, Accuracy accuracy,
               Findings& findings) {
  const bool standard = accuracy == Accuracy::kStandard;
  Findings::ByAccuracy& kept = standard ? findings.standard : findings.precise;
  Chain chain(options, {accuracy}, {.delta = true, .price_error = true});
  pricer.Run(chain);
  Find worst;
  for (size_t i = 0; i < options.size(); ++i) {
    const Option& option = options[i];
    const Result result = chain.result(i);
    if (result.status == OptionStatus::kNotConverged) ++kept.not_converged;
    if (!result.ok()) continue;
    const double bar = BarOf(option, accuracy);
    const double error = (std::abs(result.price - truth[i].price) - truth[i].error) / option.size();
    const Find found = {option, error, result.price_error / option.size(), error / bar, truth[i]};
    if (found.share_of_bar > worst.share_of_bar) worst = found;
    KeepWorse(IsOrdinary(option) ? kept.worst_ordinary : kept.worst_other, found);
    if (!standard) continue;
    ++findings.evaluations;
    if (truth[i].error > bar * option.size()) ++findings.undecided;
    const double delta_error = std::abs(result.delta - truth[i].delta) - truth[i].delta_error;
    if (IsOrdinary(option)) KeepWorse(findings.worst_delta, {option, delta_error});
  }
  if (worst.error > 0) kept.worst_of_each_trial.push_back(worst);
  return worst.share_of_bar;
}

// Returns the most negative, as a share of the size.
double CheckButterflies(Pricer& pricer, Option option, double spot, Findings& findings) {
  const double scale = spot / option.spot;
  option.spot = spot;
  option.strike *= scale;
  for (reference::Dividend& dividend : option.dividends) dividend.cash *= scale;
  std::vector<Option> ladder;
  for (int dollars = -32; dollars < 32; ++dollars) {
    Option rung = option;
    rung.strike += dollars;
    if (IsOrdinary(rung)) ladder.push_back(rung);
  }
  Chain chain(ladder);
  pricer.Run(chain);
  Find worst;
  for (size_t i = 1; i + 1 < ladder.size(); ++i) {
    const double butterfly =
        chain.result(i - 1).price - 2 * chain.result(i).price + chain.result(i + 1).price;
    KeepWorse(worst, {ladder[i], -butterfly / ladder[i].size()});
  }
  KeepWorse(findings.worst_butterfly, worst);
  return worst.error;
}

}  // namespace

bool IsOrdinary(const Option& o) {
  const auto within = [](double x, double low, double high) { return low <= x && x <= high; };
  for (size_t i = 0; i < o.dividends.size(); ++i) {
    const reference::Dividend& dividend = o.dividends[i];
    if (dividend.fraction > 0 || dividend.cash > 0.015 * o.spot) return false;
    if (i > 0 && dividend.years - o.dividends[i - 1].years < 0.24) return false;
  }
  return o.rate_curve.empty() && o.yield_curve.empty() && within(o.years, 1 / 8760.0, 2.5) &&
         within(o.vol, 0.08, 1) && within(o.strike / o.spot, 0.4, 2.5) &&
         within(o.rate, -0.01, 0.08) && within(o.yield, 0, 0.05);
}

double BarOf(const Option& option, Accuracy accuracy) {
  if (!IsOrdinary(option)) return 5e-5;
  if (accuracy == Accuracy::kPrecise) return 2e-6;
  return !option.american && option.dividends.empty() ? 5e-6 : 3e-5;
}

Genome Genome::Random(Draw& draw, bool ordinary) {
  Genome genome = {.ordinary = ordinary};
  for (double& gene : genome.genes) gene = draw.Uniform(0, 1);
  return genome;
}

Genome Genome::Mutated(Draw& draw) const {
  Genome child = *this;
  const double step = draw.LogUniform(0.02, 0.4);
  for (double& gene : child.genes) {
    if (draw.Chance(0.35)) gene = std::clamp(gene + draw.Uniform(-step, step), 0.0, 1.0);
  }
  return child;
}

Option Genome::Express(Pricer& pricer) const {
  Genes next(*this);
  Option o = {.call = next.Chance(0.4), .american = next.Chance(0.92)};
  const bool aims = next.Chance(0.8);
  const double moneyness = next.Between(-1, 1);
  ordinary ? MakeOrdinary(next, o) : MakeAny(next, o);
  const double deviation = o.vol * std::sqrt(o.years);
  const double reach = std::min(4 * deviation + 0.2 * o.years, ordinary ? 0.9 : 6);
  if (!aims) {
    o.strike *= std::exp(moneyness * reach);
    return o;
  }
  for (const double zoom : {1.0, 0.05}) o.strike = StrikeOfGammaJump(pricer, o, zoom * reach);
  return o;
}

void Findings::Merge(const Findings& other) {
  evaluations += other.evaluations;
  undecided += other.undecided;
  for (const auto member : {&Findings::standard, &Findings::precise}) {
    ByAccuracy& own = this->*member;
    const ByAccuracy& theirs = other.*member;
    KeepWorse(own.worst_ordinary, theirs.worst_ordinary);
    KeepWorse(own.worst_other, theirs.worst_other);
    std::ranges::copy(theirs.worst_of_each_trial, std::back_inserter(own.worst_of_each_trial));
    own.not_converged += theirs.not_converged;
  }
  KeepWorse(worst_delta, other.worst_delta);
  KeepWorse(worst_butterfly, other.worst_butterfly);
}

Findings Climb(Pricer& pricer, uint64_t seed, int trials) {
  Draw draw(seed);
  Findings findings;
  const bool ordinary = seed % 2 == 0;
  Genome best = Genome::Random(draw, ordinary);
  double best_score = 0;
  for (int trial = 0; trial < trials; ++trial) {
    const Genome genome = 4 * trial < trials ? Genome::Random(draw, ordinary) : best.Mutated(draw);
    const Option option = genome.Express(pricer);
    const std::vector<reference::ProfilePoint> truth = reference::Profile(option, kSpotsPerTrial);
    std::vector<Option> options(truth.size(), option);
    for (size_t i = 0; i < options.size(); ++i) options[i].spot = truth[i].spot;

    double standard = Compare(pricer, options, truth, Accuracy::kStandard, findings);
    const double precise = Compare(pricer, options, truth, Accuracy::kPrecise, findings);
    if (ordinary) {
      const double spot = 10 * std::pow(700, genome.genes.back());
      standard = std::max(standard, CheckButterflies(pricer, option, spot, findings) / 2e-6);
    }
    const double score = seed / 2 % 2 == 0 ? standard : precise;
    if (score <= best_score) continue;
    best = genome;
    best_score = score;
  }
  return findings;
}

}  // namespace theo::testing
