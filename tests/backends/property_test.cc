// What must hold between prices, on seeded draws.
#include "tests/backends/backend_test.h"

namespace theo::testing {
namespace {

class PropertyTest : public BackendTest {
 protected:
  template <class Change>
  std::vector<Result> ValueChanged(std::vector<Option> options, Change change) {
    for (Option& option : options) change(option);
    return pricer().Value(options);
  }
};

TEST_P(PropertyTest, EuropeansKeepPutCallParity) {
  Draw draw(1);
  std::vector<Option> options = Many(Draws(2000), [&] { return draw.Ordinary(); });
  // Parity has a simple form only while the stock cannot stop at zero.
  std::erase_if(options, [](const Option& o) {
    return !o.dividends.empty() && o.vol * std::sqrt(o.years) > 0.35;
  });
  for (Option& option : options) option.american = false;
  const std::vector<Result> calls = ValueChanged(options, [](Option& o) { o.call = true; });
  const std::vector<Result> puts = ValueChanged(options, [](Option& o) { o.call = false; });
  for (size_t i = 0; i < options.size(); ++i) {
    const Option& o = options[i];
    double forward = o.spot * std::exp(-o.yield * o.years);
    for (const auto& d : o.dividends)
      forward -= d.cash * std::exp(-o.rate * d.years - o.yield * (o.years - d.years));
    EXPECT_NEAR(calls[i].price - puts[i].price, forward - o.strike * std::exp(-o.rate * o.years),
                1e-6 * o.size())
        << o;
  }
}

TEST_P(PropertyTest, AnAmericanIsWorthAtLeastItsEuropeanAndItsExercise) {
  Draw draw(2);
  const std::vector<Option> options = Many(Draws(4000), [&] { return draw.Ordinary(); });
  const std::vector<Result> americans = ValueChanged(options, [](Option& o) { o.american = true; });
  const std::vector<Result> europeans =
      ValueChanged(options, [](Option& o) { o.american = false; });
  for (size_t i = 0; i < options.size(); ++i) {
    const Option& o = options[i];
    // The two take different time steps, so where the premium is nil they differ by their errors.
    EXPECT_GE(americans[i].price, europeans[i].price - 1e-6 * o.size()) << o;
    EXPECT_GE(americans[i].price, std::max(o.call ? o.spot - o.strike : o.strike - o.spot, 0.0))
        << o;
  }
}

TEST_P(PropertyTest, APriceFollowsItsDeltaCentByCent) {
  Draw draw(3);
  for (int i = 0; i < Draws(160); ++i) {
    const Option first = draw.Ordinary();
    std::vector<Option> ladder(100, first);
    for (size_t k = 0; k < ladder.size(); ++k) ladder[k].spot += 0.01 * static_cast<double>(k);
    Chain chain(ladder, kStandard, kGridGreeks);
    pricer().Run(chain);
    for (size_t k = 1; k < ladder.size(); ++k) {
      const double step = chain.result(k).price - chain.result(k - 1).price;
      const double low = 0.01 * std::min(chain.result(k).delta, chain.result(k - 1).delta);
      const double high = 0.01 * std::max(chain.result(k).delta, chain.result(k - 1).delta);
      ASSERT_GE(first.call ? step : -step, -1e-6 * first.size()) << ladder[k];
      // It also keeps within what the deltas at either end foretell, to their own bar of 1e-2.
      ASSERT_NEAR(step, std::clamp(step, low, high), 1e-6 * first.size() + 0.01 * 1e-2)
          << ladder[k];
    }
  }
}

THEO_ON_EVERY_BACKEND(PropertyTest);

}  // namespace
}  // namespace theo::testing
