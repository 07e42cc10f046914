#include "tests/bench/quantlib_pricer.h"

#include <cmath>
#include <ql/exercise.hpp>
#include <ql/instruments/dividendvanillaoption.hpp>
#include <ql/instruments/vanillaoption.hpp>
#include <ql/pricingengines/vanilla/fdblackscholesvanillaengine.hpp>
#include <ql/pricingengines/vanilla/qdfpamericanengine.hpp>
#include <ql/quotes/simplequote.hpp>
#include <ql/termstructures/volatility/equityfx/blackconstantvol.hpp>
#include <ql/termstructures/yield/flatforward.hpp>
#include <ql/time/calendars/nullcalendar.hpp>
#include <ql/time/daycounters/actual365fixed.hpp>
#include <ql/version.hpp>
#include <vector>

namespace theo::bench {
namespace {

namespace ql = QuantLib;
using ql::ext::make_shared;

ql::Date DateIn(double years) { return ql::Date(2, ql::January, 2025) + std::lround(years * 365); }

auto ProcessOf(const reference::Option& option) {
  const ql::Date today = DateIn(0);
  if (ql::Settings::instance().evaluationDate() != today)
    ql::Settings::instance().evaluationDate() = today;
  const auto flat = [&](double rate) {
    return ql::Handle<ql::YieldTermStructure>(
        make_shared<ql::FlatForward>(today, rate, ql::Actual365Fixed()));
  };
  return make_shared<ql::BlackScholesMertonProcess>(
      ql::Handle<ql::Quote>(make_shared<ql::SimpleQuote>(option.spot)), flat(option.yield),
      flat(option.rate),
      ql::Handle<ql::BlackVolTermStructure>(make_shared<ql::BlackConstantVol>(
          today, ql::NullCalendar(), option.vol, ql::Actual365Fixed())));
}

template <class Instrument, class... More>
Repricer Reprice(const reference::Option& option,
                 const ql::ext::shared_ptr<ql::PricingEngine>& engine, const More&... more) {
  auto instrument = ql::ext::make_shared<Instrument>(
      make_shared<ql::PlainVanillaPayoff>(option.call ? ql::Option::Call : ql::Option::Put,
                                          option.strike),
      make_shared<ql::AmericanExercise>(DateIn(0), DateIn(option.years)), more...);
  instrument->setPricingEngine(engine);
  return [instrument] {
    instrument->recalculate();
    return instrument->NPV();
  };
}

}  // namespace

Repricer QuantLibFixedPoint(const reference::Option& option, FixedPointScheme scheme) {
  using Engine = ql::QdFpAmericanEngine;
  const auto iteration = scheme == FixedPointScheme::kFast       ? Engine::fastScheme()
                         : scheme == FixedPointScheme::kAccurate ? Engine::accurateScheme()
                                                                 : Engine::highPrecisionScheme();
  return Reprice<ql::VanillaOption>(option, make_shared<Engine>(ProcessOf(option), iteration));
}

Repricer QuantLibGrid(const reference::Option& option, int time_steps, int nodes) {
  std::vector<ql::Date> dates;
  std::vector<ql::Real> amounts;
  for (const reference::Dividend& dividend : option.dividends) {
    dates.push_back(DateIn(dividend.years));
    amounts.push_back(dividend.cash);
  }
  return Reprice<ql::DividendVanillaOption>(
      option, make_shared<ql::FdBlackScholesVanillaEngine>(ProcessOf(option), time_steps, nodes),
      dates, amounts);
}

std::string QuantLibVersion() { return QL_VERSION; }

}  // namespace theo::bench
