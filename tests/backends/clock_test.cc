// The variance clock, the kinds of market, and the further columns.
#include <gmock/gmock.h>

#include <algorithm>
#include <vector>

#include "tests/backends/backend_test.h"
#include "tests/reference/reference.h"

namespace theo::testing {
namespace {

using ::testing::HasSubstr;

constexpr double kClockBar = 5e-5;
constexpr double kPreciseClockBar = 1e-5;
constexpr double kDay = 1.0 / 365;
constexpr double kYearSeconds = 365 * 86'400.0;

absl::Time NewYork(int month, int day, int hour, int minute = 0) {
  return absl::FromCivil(absl::CivilMinute(2026, month, day, hour, minute),
                         Calendar::Named("XNYS").value()->zone());
}

double YearsBetween(absl::Time from, absl::Time to) {
  return absl::ToDoubleSeconds(to - from) / kYearSeconds;
}

struct Trading {
  absl::Time now;
  double closed_weight = 0.1;

  // The option with the exact clock as its variance curve, for the reference.
  Option Exact(Option option) const {
    const double open_weight = 8760 / (1638 + closed_weight * 7122);
    for (const Calendar::Session& session : Calendar::Named("XNYS").value()->sessions()) {
      const double open = YearsBetween(now, absl::FromUnixSeconds(session.open));
      const double close = YearsBetween(now, absl::FromUnixSeconds(session.close));
      if (open > 0) option.variance_curve.push_back({open, closed_weight * open_weight});
      if (close > 0) option.variance_curve.push_back({close, open_weight});
      if (close > option.years) break;
    }
    return option;
  }

  void ApplyTo(Chain& chain) const {
    chain.market().calendar = Calendar::Named("XNYS").value();
    chain.market().closed_weight = closed_weight;
    chain.market().valuation_time = now;
  }
};

class DeskModel : public BackendTest {
 protected:
  // The arrays last until the next call.
  const Valuations& Value(const Option& option, const Columns& columns,
                          const std::optional<Trading>& trading = {}, const Settings& settings = {},
                          MarketKind kind = MarketKind::kSpot) {
    chain_.emplace(std::vector{option}, settings, columns);
    chain_->market().kind = kind;
    if (trading) trading->ApplyTo(*chain_);
    pricer().Run(*chain_);
    EXPECT_EQ(chain_->out().statuses[0], OptionStatus::kOk) << option;
    return chain_->out();
  }

  double Price(const Option& option, const std::optional<Trading>& trading = {},
               const Settings& settings = {}) {
    return Value(option, {}, trading, settings).prices[0];
  }

 private:
  std::optional<Chain> chain_;
};

Option Put(double strike, double years) {
  return {.american = true, .strike = strike, .years = years, .rate = 0.06, .vol = 0.25};
}

TEST_P(DeskModel, AmericansMatchTheReferenceOnTheExactClock) {
  Option earnings = Put(112, 40 * kDay);
  earnings.events = {{3.02 * kDay, 0.08}, {30 * kDay, 0.05}};
  earnings.dividends = {{20 * kDay, 0.8}};
  Option call = earnings;
  call.call = true;
  call.strike = 90;
  const std::pair<Option, Trading> cases[] = {{Put(103, 3 * kDay), {NewYork(3, 6, 15, 55), 0.02}},
                                              {Put(104, 4 * kDay), {NewYork(3, 5, 12), 0}},
                                              {Put(118, 70 * kDay), {NewYork(3, 6, 16)}},
                                              {earnings, {NewYork(1, 16, 16)}},
                                              {call, {NewYork(1, 16, 16)}}};
  for (const auto& [option, trading] : cases) {
    const Values expected = reference::FiniteDifferences(trading.Exact(option));
    const Valuations& out = Value(option, {.delta = true, .price_error = true}, trading);
    EXPECT_NEAR(out.prices[0], expected.price, kClockBar * option.size()) << option;
    EXPECT_NEAR(out.prices[0], expected.price, out.price_errors[0]) << option;
    EXPECT_NEAR(out.deltas[0], expected.delta, 3e-3) << option;
    EXPECT_NEAR(Price(trading.Exact(option)), expected.price, kClockBar * option.size()) << option;
    EXPECT_NEAR(Price(option, trading, kPrecise), expected.price, kPreciseClockBar * option.size())
        << option;
  }
}

TEST_P(DeskModel, AEuropeanNeedsOnlyTheTotalVariance) {
  // Friday's close to Monday's: 6.5 open hours and 64.5 closed, as the clocks go forward.
  const Trading friday = {NewYork(3, 6, 16)};
  const double years = YearsBetween(friday.now, NewYork(3, 9, 16));
  const double tau = (6.5 + 0.1 * 64.5) / (1638 + 0.1 * 7122);
  Option call = {.call = true, .years = years, .rate = 0.04, .vol = 0.3, .events = {{kDay, 0.02}}};
  const auto closed_form = [&](double vol) {
    Option plain = call;
    plain.vol = std::sqrt((vol * vol * tau + 0.02 * 0.02) / years);
    return reference::ClosedForm(plain).price;
  };
  const Valuations& out = Value(call, {.vega = true}, friday, kClosedForm);
  EXPECT_NEAR(out.prices[0], closed_form(0.3), 1e-12);
  EXPECT_NEAR(out.vegas_per_point[0], (closed_form(0.3001) - closed_form(0.2999)) * 50, 1e-8);
  EXPECT_NEAR(Price(call, friday), closed_form(0.3), kEuropeanBar * 100);
}

// The first is outside the domain, so the timeline that it made is never stored.
TEST_P(DeskModel, OptionsThatShareATimelineGetWhatEachWouldAlone) {
  const Option lead = {.american = true,
                       .strike = 1e-9,
                       .years = 0.1,
                       .rate = 0.05,
                       .vol = 0.3,
                       .dividends = {{0.05, 1}}};
  std::vector<Option> options(7, lead);
  for (size_t i = 1; i < options.size(); ++i) {
    options[i].strike = 95.0 + i;
    options[i].vol += 0.02 * i;
  }
  options[2].call = true;
  options[4].years = options[5].years = 0.03;
  for (const double move : {0.0, 0.05}) {
    const auto run = [&](Chain& chain) {
      Trading{NewYork(1, 15, 11)}.ApplyTo(chain);
      if (move > 0) chain.market().events = {{.years = 0.04, .move = move}};
      pricer().Run(chain);
    };
    Chain all(options, {}, kAllColumns);
    run(all);
    EXPECT_EQ(all.result(0).status, OptionStatus::kOutOfDomain);
    for (size_t i = 1; i < options.size(); ++i) {
      Chain alone(std::vector{options[i]}, {}, kAllColumns);
      run(alone);
      EXPECT_EQ(all.result(i).price, alone.result(0).price) << options[i];
      EXPECT_EQ(all.result(i).vega_per_point, alone.result(0).vega_per_point) << options[i];
    }
  }
}

TEST_P(DeskModel, AClosedWeightOfOneIsThePlainModel) {
  Draw draw(3);
  for (const Option& option : Many(Draws(48), [&] { return draw.Ordinary(); })) {
    EXPECT_NEAR(Price(option, Trading{NewYork(1, 16, 11), 1}), Price(option),
                kStandardBar * option.size())
        << option;
  }
}

TEST_P(DeskModel, ThetaIsTheNextDaysAndThetaToOpenTheNights) {
  const Trading noon = {NewYork(3, 3, 12)};
  Option put = Put(100, 60 * kDay);
  const double price = Price(put, noon);
  Option later = put;
  later.years -= kDay;
  const double day = Price(later, Trading{NewYork(3, 4, 12)}) - price;
  EXPECT_NEAR(Value(put, {.theta = true}, noon).thetas_per_day[0], day, 0.03 * -day);

  put.dividends = {{0.25 * kDay, 1}};
  later = Put(100, put.years - 21.5 / 24 * kDay);
  later.spot = 99;
  const double night = Price(later, Trading{NewYork(3, 4, 9, 30)}) - Price(put, noon);
  EXPECT_NEAR(Value(put, {.theta_to_open = true}, noon).thetas_to_open[0], night, 1e-4);
}

TEST_P(DeskModel, APriceIsContinuousInTimeButForAnEvent) {
  // Through the close before a holiday weekend, and an event on the next evening of trading.
  const absl::Time event = NewYork(1, 20, 16, 30);
  const auto price = [&](absl::Time now) {
    Option put = Put(106, YearsBetween(now, NewYork(2, 20, 16)));
    put.events = {{YearsBetween(now, event), 0.05}};
    return Price(put, Trading{now});
  };
  for (const absl::Time middle : {NewYork(1, 16, 16), NewYork(1, 20, 9, 30), event}) {
    const int reach = Draws(24);
    double last = price(middle - absl::Minutes(reach));
    for (int minute = 1 - reach; minute <= reach; ++minute) {
      const double next = price(middle + absl::Minutes(minute));
      if (middle == event && minute == 0) {
        EXPECT_GT(last - next, 0.3);
      } else {
        EXPECT_NEAR(next, last, 1e-3) << middle << minute;
      }
      last = next;
    }
  }
}

TEST_P(DeskModel, ImpliedVolsAndScenariosFollowIt) {
  const Trading friday = {NewYork(3, 6, 16)};
  std::vector<Option> options = {Put(100, 20 * kDay), Put(108, 20 * kDay), Put(90, 20 * kDay),
                                 Put(100, 20 * kDay)};
  options[2].call = true;
  options[3].american = false;
  for (Option& option : options) {
    option.vol = 0.18;
    option.events = {{4 * kDay, 0.07}};
    option.dividends = {{10 * kDay, 1}};
  }
  std::vector<double> quotes;
  quotes.reserve(options.size());
  for (const Option& option : options) quotes.push_back(Price(option, friday));
  quotes[3] = 2;  // Less than the event alone is worth.
  for (const std::vector<double>& starts : {std::vector<double>(), {0.18, 0.3, kNan, 0.18}}) {
    Chain implied(options);
    implied.Imply(quotes, starts);
    friday.ApplyTo(implied);
    pricer().Run(implied);
    for (int i = 0; i < 3; ++i) EXPECT_NEAR(implied.result(i).price, 0.18, 1e-4) << i;
    EXPECT_EQ(implied.result(3).status, OptionStatus::kBelowBound);
  }

  const std::vector<double> days = {0, 5};
  Chain ladder(std::span<const Option>(options).first(1));
  ladder.Shift({.day_shifts = days});
  friday.ApplyTo(ladder);
  pricer().Run(ladder);
  Option later = Put(100, 15 * kDay);
  later.vol = 0.18;
  later.dividends = {{5 * kDay, 1}};
  EXPECT_EQ(ladder.result(0).price, quotes[0]);
  EXPECT_NEAR(ladder.result(1).price, Price(later, Trading{friday.now + absl::Hours(120)}), 1e-4);
}

TEST_P(DeskModel, WhatItCannotMeanIsRefused) {
  const auto refusal = [&](auto spoil, const Columns& columns = {}) {
    Chain chain(std::vector{Put(100, 1)}, {}, columns);
    Trading{NewYork(3, 6, 16)}.ApplyTo(chain);
    spoil(chain.market());
    return std::string(chain.SubmitTo(pricer().engine()).status().message());
  };
  EXPECT_THAT(
      refusal([](Market& m) { m.valuation_time = *m.valuation_time + absl::Hours(24 * 7000); }),
      HasSubstr("an expiry, 2046-05-05, lies beyond the calendar XNYS"));
  EXPECT_THAT(refusal([](Market& m) { m.valuation_time.reset(); }), HasSubstr("valuation_time"));
  EXPECT_THAT(refusal([](Market& m) { m.closed_weight = 2; }), HasSubstr("not from 0 to 1"));
  EXPECT_THAT(refusal([](Market& m) { m.calendar = nullptr; }), HasSubstr("closed_weight needs"));
  EXPECT_THAT(refusal([](Market& m) { m.events = {{.years = 0.5, .move = NAN}}; }),
              HasSubstr("events[0]"));
  EXPECT_THAT(refusal([](Market& m) { m = {.spot = 1, .rate = 0}; }, {.theta_to_open = true}),
              HasSubstr("theta_to_open needs"));
  EXPECT_THAT(
      refusal([](Market& m) { m = {.spot = 1, .dividend_yield = 1, .kind = MarketKind::kCoin}; }),
      HasSubstr("no yield"));
}

TEST_P(DeskModel, AFuturesRhoHoldsTheFuture) {
  Option call = {.call = true, .strike = 95, .years = 0.7, .rate = 0.05, .vol = 0.3};
  Option as_spot = call;
  as_spot.yield = call.rate;
  const double price = Price(as_spot);
  const Valuations& future = Value(call, {.rho = true}, {}, {}, MarketKind::kFuture);
  EXPECT_EQ(future.prices[0], price);
  EXPECT_NEAR(future.rhos_per_point[0], -0.01 * 0.7 * price, 1e-3);

  as_spot.rate = as_spot.yield = 0;
  const Values black = reference::ClosedForm(as_spot);
  call.american = true;
  const Valuations& margined = Value(call, {.rho = true}, {}, {}, MarketKind::kMargined);
  EXPECT_NEAR(margined.prices[0], black.price, kEuropeanBar * 100);
  EXPECT_EQ(margined.rhos_per_point[0], 0);
  const Valuations& coin = Value(call, {.delta = true}, {}, {}, MarketKind::kCoin);
  EXPECT_NEAR(coin.prices[0], black.price / 100, kEuropeanBar);
  EXPECT_NEAR(coin.deltas[0], black.delta, 1e-3);

  const std::vector quote = {black.price / 100};
  Chain implied(std::vector{call});
  implied.Imply(quote);
  implied.market().kind = MarketKind::kCoin;
  pricer().Run(implied);
  EXPECT_NEAR(implied.result(0).price, 0.3, 1e-10);
}

TEST_P(DeskModel, TheFurtherGreeksAreDifferencesOfPrecisePrices) {
  constexpr Columns kFurther = {.vanna = true,
                                .volga = true,
                                .charm = true,
                                .yield_rho = true,
                                .dividend_delta = true,
                                .exercise_premium = true};
  std::vector<Option> options = ReadTable("accuracy_set.csv").options;
  if (GetParam() == "emulated") options.resize(6);
  std::array<int, 5> misses{};
  for (const Option& option : options) {
    const auto precise = [&](auto change) {
      Option moved = option;
      change(moved);
      return pricer().Value(moved, kPrecise, kGridGreeks);
    };
    const auto slope = [&](double step, double Values::* of, auto change) {
      return (precise([&](Option& o) { change(o, step); }).*of -
              precise([&](Option& o) { change(o, -step); }).*of) /
             (2 * step);
    };
    const auto by_vol = [](Option& o, double step) { o.vol += step; };
    const auto by_time = [](Option& o, double step) {
      o.years -= step;
      for (reference::Dividend& dividend : o.dividends) dividend.years -= step;
    };
    const auto by_cash = [](Option& o, double step) {
      const auto next = std::ranges::find_if(o.dividends, [](auto& d) { return d.cash > 0; });
      if (next != o.dividends.end()) next->cash += step;
    };
    const double h = 0.02 * option.vol;
    const double soon =
        option.dividends.empty() ? option.years : std::min(option.years, option.dividends[0].years);
    const double price = precise([](Option&) {}).price;
    const std::array expected = {
        0.01 * slope(h, &Values::delta, by_vol),
        1e-4 * (precise([&](Option& o) { o.vol += h; }).price - 2 * price + precise([&](Option& o) {
                                                                              o.vol -= h;
                                                                            }).price) /
            (h * h),
        kDay * slope(0.02 * soon, &Values::delta, by_time),
        0.01 * slope(1e-3, &Values::price, [](Option& o, double step) { o.yield += step; }),
        slope(1e-4 * option.spot, &Values::price, by_cash)};
    const double european = precise([](Option& o) { o.american = false; }).price;

    const Valuations& out = Value(option, kFurther);
    const std::array found = {out.vannas_per_point[0], out.volgas_per_point[0],
                              out.charms_per_day[0], out.yield_rhos_per_point[0],
                              out.dividend_deltas[0]};
    // The largest that each gets near the money.
    const std::array sizes = {0.01 * 0.24 / option.vol,
                              1e-4 * 0.29 * option.spot * std::sqrt(option.years) / option.vol,
                              kDay * 0.12 / option.years, 0.005 * option.spot * option.years, 0.5};
    for (size_t i = 0; i < misses.size(); ++i)
      misses[i] += std::abs(found[i] - expected[i]) <= 0.02 * sizes[i] ? 0 : 1;
    EXPECT_NEAR(out.exercise_premiums[0], price - european, kHardBar * option.size()) << option;
  }
  EXPECT_THAT(misses, ::testing::Each(::testing::Le(std::ssize(options) / 50)));
}

TEST_P(DeskModel, TheReferenceDecidesAlikeOnEitherSideOfTheCriticalSpot) {
  constexpr Columns kExercise = {.critical_spot = true, .exercise = true};
  const auto is_exercised = [](const Option& option) {
    const double intrinsic = (option.call ? 1 : -1) * (option.spot - option.strike);
    return reference::FiniteDifferences(option).price < intrinsic + 1e-8 * option.size();
  };
  const Trading close = {NewYork(3, 6, 16)};
  Option call = {.call = true, .american = true, .years = 0.5, .rate = 0.02, .yield = 0.06};
  for (auto [option, trading] : {std::pair(Put(100, 1), std::optional<Trading>()),
                                 {call, std::nullopt},
                                 {Put(100, 12 * kDay), close}}) {
    const double critical = Value(option, kExercise, trading).critical_spots[0];
    for (const bool beyond : {false, true}) {
      option.spot = critical * (beyond == option.call ? 1.002 : 0.998);
      EXPECT_EQ(is_exercised(trading ? trading->Exact(option) : option), beyond) << option;
      EXPECT_EQ(Value(option, kExercise, trading).exercises[0],
                beyond ? ExerciseDecision::kNow : ExerciseDecision::kHold);
    }
  }

  call.yield = 0;
  call.dividends = {{0.4, 1.5}};
  const double critical = Value(call, kExercise).critical_spots[0];
  for (const bool beyond : {false, true}) {
    call.spot = critical * (beyond ? 1.002 : 0.998);
    const Option after = {.call = true, .spot = call.spot - 1.5, .years = 0.1, .rate = 0.02};
    EXPECT_EQ(reference::ClosedForm(after).price < call.spot - 100, beyond);
    EXPECT_EQ(Value(call, kExercise).exercises[0],
              beyond ? ExerciseDecision::kBeforeDividend : ExerciseDecision::kHold);
  }
  call.dividends = {{0.1, 0.5}};  // Less than the interest on the strike.
  EXPECT_TRUE(std::isnan(Value(call, kExercise).critical_spots[0]));
}

THEO_ON_EVERY_BACKEND(DeskModel);

}  // namespace
}  // namespace theo::testing
