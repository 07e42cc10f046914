#include "engine/pricing/cpu/solvers.h"
#include "engine/pricing/numerics/vol_search.h"
#include "tests/backends/backend_test.h"

namespace theo::testing {
namespace {

class ImpliedVolTest : public BackendTest {
 protected:
  // Quotes each option at its own price. Returns the share that was given a vol.
  double ExpectRoundTrip(std::vector<Option> options, const Settings& settings, double bar) {
    std::vector<double> quotes;
    for (const Result& result : pricer().Value(options, settings)) quotes.push_back(result.price);
    const std::vector<Result> vols = pricer().Imply(options, quotes, settings);
    for (size_t i = 0; i < options.size(); ++i) options[i].vol = vols[i].price;
    const std::vector<Result> repriced = pricer().Value(options, settings);
    double implied = 0;
    for (size_t i = 0; i < options.size(); ++i) {
      EXPECT_NE(vols[i].status, OptionStatus::kNotConverged) << options[i];
      if (!vols[i].ok()) continue;
      ++implied;
      EXPECT_NEAR(repriced[i].price, quotes[i], bar * options[i].size()) << options[i];
    }
    return implied / static_cast<double>(options.size());
  }

  Result Imply(const Option& option, double quote) {
    return pricer().Imply({&option, 1}, {&quote, 1})[0];
  }
};

TEST_P(ImpliedVolTest, RepricingReturnsTheQuote) {
  Draw draw(1);
  EXPECT_GT(
      ExpectRoundTrip(Many(Draws(3000), [&] { return draw.Ordinary(); }), kStandard, kStandardBar),
      0.9);
  EXPECT_GT(
      ExpectRoundTrip(Many(Draws(160), [&] { return draw.Ordinary(); }), kPrecise, kPreciseBar),
      0.8);
  EXPECT_GT(ExpectRoundTrip(Many(Draws(160), [&] { return draw.Hard(); }), kStandard, kStandardBar),
            0.6);
}

TEST_P(ImpliedVolTest, FindsTheVolsOfTheAccuracySet) {
  const Table table = ReadTable("accuracy_set.csv");
  std::vector<double> quotes;
  quotes.reserve(table.expected.size());
  for (const Values& expected : table.expected) quotes.push_back(expected.price);
  const std::vector<Result> vols = pricer().Imply(table.options, quotes);
  for (size_t i = 0; i < vols.size(); ++i) {
    const Option& option = table.options[i];
    const double vega = 100 * table.expected[i].vega_per_point;
    if (vega < 1e-2 * option.size() * std::sqrt(option.years)) continue;
    EXPECT_NEAR(vols[i].price, option.vol, kStandardBar * option.size() / vega) << option;
  }
}

// The prices come from the closed form in 80-digit arithmetic.
TEST_P(ImpliedVolTest, EuropeansInvertToFullPrecisionHoweverTinyThePrice) {
  struct Quote {
    double strike;
    double years;
    double vol;
    double price;
  };
  for (const Quote& quote : std::initializer_list<Quote>{
           {100, 1, 0.2, 7.9655674554057967},
           {100, 1e-06, 0.01, 0.00039894228039977042},
           {101, 0.0001220703125, 0.125, 5.4012584472469483e-15},
           {150, 0.02, 0.2, 1.5744069342058529e-47},
           {300, 0.0625, 0.125, 7.3372888340881287e-272},
           {60, 0.0625, 0.125, 3.3899938066572556e-61},
           {1, 1, 0.25, 6.0026304190849683e-77},
           {10000, 2, 3, 78.275162695821839},
           {100, 1, 5, 98.758066934844773},
           {96, 0.25, 0.5, 7.8776722008007338},
       }) {
    const Option option = {.call = quote.strike >= 100,
                           .strike = quote.strike,
                           .years = quote.years,
                           .vol = quote.vol};
    EXPECT_NEAR(Imply(option, quote.price).price, quote.vol, 1e-13 * quote.vol) << option;
  }
}

TEST_P(ImpliedVolTest, EachBadQuoteGetsItsReason) {
  for (const bool american : {false, true}) {
    const Option put = {.american = american, .spot = 80, .rate = 0.05};
    EXPECT_EQ(Imply(put, 10).status, OptionStatus::kBelowBound);
    EXPECT_EQ(Imply(put, 101).status, OptionStatus::kAboveBound);
    for (const double quote : {0.0, -1.0, kNan, kInfinity}) {
      EXPECT_EQ(Imply(put, quote).status, OptionStatus::kNoQuote);
    }
    EXPECT_TRUE(std::isnan(Imply(put, 10).price));
    EXPECT_EQ(Imply({.american = american, .spot = 80, .years = 0}, 20).status,
              OptionStatus::kIllConditioned);
    EXPECT_EQ(Imply({.american = american, .spot = 80, .years = 0}, 21).status,
              OptionStatus::kAboveBound);
  }
  // Every vol under about 17% gives the exercise value.
  EXPECT_EQ(Imply({.american = true, .spot = 80, .rate = 0.05}, 20).status,
            OptionStatus::kIllConditioned);
  EXPECT_EQ(Imply({.american = true, .spot = 200, .rate = 0.05}, 1e-9).status,
            OptionStatus::kIllConditioned);
}

TEST_P(ImpliedVolTest, ASearchLeavesTheStandardGridWhereItMust) {
  for (const double vol : {0.01, 4.0}) {
    const Option put = {.american = true, .rate = 0.05, .vol = vol};
    EXPECT_NEAR(Imply(put, pricer().Value(put).price).price, vol, 1e-4 * vol);
  }
}

TEST_P(ImpliedVolTest, AnyStartFindsTheSameVol) {
  std::vector<Option> options;
  std::vector<double> quotes;
  for (int strike = 70; strike <= 130; strike += 10) {
    options.push_back({.american = true, .strike = 1.0 * strike, .rate = 0.05, .vol = 0.3});
    options.back().dividends = {{0.4 * options.back().years, 1}};
    quotes.push_back(pricer().Value(options.back()).price);
  }
  for (const double start : {0.3, 0.31, 0.12, 0.8, 1e-300, 1e300, -1.0, kNan, kInfinity}) {
    const std::vector<double> starts(options.size(), start);
    Chain chain(options);
    chain.Imply(quotes, starts);
    pricer().Run(chain);
    for (size_t i = 0; i < options.size(); ++i)
      EXPECT_NEAR(chain.result(i).price, 0.3, 2e-5) << start << ": " << options[i];
  }
}

// On a GPU a request takes as long as its longest search.
TEST(VolSearchTest, TakesFewSolvesUpToTheExerciseBoundaryAndOneFromTheRightVol) {
  const auto solves = [](numerics::Problem put, float start_vol) {
    put.vol = cpu::SolveOnGrids(put, {}, nullptr).value;
    put.start_vol = start_vol;
    numerics::VolSearch search(put, {});
    int count = 0;
    for (; !search.done(); ++count) {
      put.vol = search.vol();
      search.Observe(cpu::SolveOnGrids(put, {}, nullptr));
    }
    EXPECT_NEAR(search.result().value, 0.25, 1e-4) << put.strike;
    return count;
  };
  for (int strike = 70; strike <= 132; ++strike) {
    const numerics::Problem put = {.spot = 100,
                                   .strike = 1.0 * strike,
                                   .years = 1,
                                   .vol = 0.25,
                                   .rate = 0.05,
                                   .scheme = numerics::Scheme::kStandard,
                                   .exercise = numerics::Exercise::kOneBoundary,
                                   .american = true};
    EXPECT_LE(solves(put, 0), 5) << strike;
    EXPECT_EQ(solves(put, 0.25F), 1) << strike;
  }
}

THEO_ON_EVERY_BACKEND(ImpliedVolTest);

}  // namespace
}  // namespace theo::testing
