#include "server/rpc/decode_market.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "absl/strings/str_cat.h"
#include "engine/host/status_macros.h"

namespace theo::rpc {
namespace {

constexpr size_t kMaxUnderlyingBytes = 256;

template <class... Parts>
absl::Status Invalid(const Parts&... parts) {
  return absl::InvalidArgumentError(absl::StrCat(parts...));
}

absl::StatusOr<std::vector<pricing::Pillar>> DecodeCurve(const v1::Curve& curve, const char* field,
                                                         int64_t now, const Limits& limits) {
  const bool instants = curve.unix_nanos_size() > 0;
  const bool zeros = curve.zero_rates_size() > 0;
  if (instants == (curve.years_size() > 0))
    return Invalid(field, " needs one of years and unix_nanos");
  if (zeros == (curve.forward_rates_size() > 0)) {
    return Invalid(field, " needs one of forward_rates and zero_rates");
  }
  const auto& rates = zeros ? curve.zero_rates() : curve.forward_rates();
  const int count = instants ? curve.unix_nanos_size() : curve.years_size();
  if (rates.size() != count)
    return Invalid(field, " has ", count, " pillars but ", rates.size(), " rates");
  THEO_RETURN_IF_ERROR(CheckLimit(count, limits.max_pillars, "curve pillars", "--max-pillars"));

  std::vector<pricing::Pillar> pillars;
  double last_years = 0;  // The last pillar after now, and its zero rate.
  double last_zero = 0;
  for (int i = 0; i < count; ++i) {
    const double years =
        instants ? pricing::YearsBetween(now, curve.unix_nanos(i)) : curve.years(i);
    if (!std::isfinite(years) || (i > 0 && years <= pillars.back().years)) {
      return Invalid(field, ": pillar ", i, " is not a finite time after the one before");
    }
    double forward = rates[i];
    if (zeros && years > 0) {
      forward = (rates[i] * years - last_zero * last_years) / (years - last_years);
      last_years = years;
      last_zero = rates[i];
    }
    if (!std::isfinite(forward)) return Invalid(field, ": rate ", i, " is not finite");
    pillars.push_back({.years = years, .forward_rate = forward});
  }
  return pillars;
}

absl::StatusOr<pricing::Dividend> DecodeDividend(const v1::Dividend& dividend, int index,
                                                 int64_t now) {
  const auto invalid = [index](const char* cause) {
    return Invalid("market.dividends[", index, "] ", cause);
  };
  if (dividend.time_case() == v1::Dividend::TIME_NOT_SET) return invalid("needs years or ex_time");
  if (dividend.amount_case() == v1::Dividend::AMOUNT_NOT_SET)
    return invalid("needs cash or fraction");
  if (!std::isfinite(dividend.years())) return invalid("has a time that is not finite");
  if (!std::isfinite(dividend.cash()) || dividend.cash() < 0) {
    return invalid("has cash that is not a finite amount of 0 or more");
  }
  if (!(dividend.fraction() >= 0 && dividend.fraction() < 1)) {
    return invalid("has a fraction that is not from 0 to under 1");
  }
  pricing::Dividend decoded = {dividend.years(), dividend.cash(), dividend.fraction()};
  if (dividend.has_ex_time()) {
    THEO_ASSIGN_OR_RETURN(const int64_t ex_time,
                          UnixNanos(dividend.ex_time(), "a dividend's ex_time"));
    decoded.years = pricing::YearsBetween(now, ex_time);
  }
  return decoded;
}

bool UsesInstants(const v1::Market& market, const v1::Contracts& contracts) {
  return contracts.expiry_unix_nanos_size() > 0 || market.rate_curve().unix_nanos_size() > 0 ||
         market.yield_curve().unix_nanos_size() > 0 ||
         std::any_of(market.dividends().begin(), market.dividends().end(),
                     [](const v1::Dividend& dividend) { return dividend.has_ex_time(); });
}

}  // namespace

absl::StatusOr<int64_t> UnixNanos(const google::protobuf::Timestamp& time, const char* field) {
  constexpr int64_t kMaxSeconds = 9'000'000'000;
  if (time.seconds() < -kMaxSeconds || time.seconds() > kMaxSeconds || time.nanos() < 0 ||
      time.nanos() > 999'999'999) {
    return Invalid(field, " is not an instant between the years 1685 and 2255");
  }
  return time.seconds() * 1'000'000'000 + time.nanos();
}

absl::StatusOr<pricing::Market> DecodeMarket(const v1::Market& market,
                                             const v1::Contracts& contracts, const Limits& limits) {
  if (market.underlying().size() > kMaxUnderlyingBytes) {
    return Invalid("market.underlying is longer than ", kMaxUnderlyingBytes, " bytes");
  }
  if (!market.has_spot() && contracts.spots().empty()) return Invalid("market.spot is missing");
  if (market.rate_source_case() == v1::Market::RATE_SOURCE_NOT_SET && contracts.rates().empty()) {
    return Invalid("market.rate is missing: give rate or rate_curve, even if it is 0");
  }
  THEO_RETURN_IF_ERROR(
      CheckLimit(market.dividends_size(), limits.max_dividends, "dividends", "--max-dividends"));

  pricing::Market decoded = {
      .spot = market.spot(), .rate = market.rate(), .yield = market.dividend_yield()};
  int64_t& now = decoded.valuation_unix_nanos;
  if (market.has_valuation_time()) {
    THEO_ASSIGN_OR_RETURN(now, UnixNanos(market.valuation_time(), "market.valuation_time"));
  } else if (UsesInstants(market, contracts)) {
    return Invalid("market.valuation_time is missing, and another time is given as an instant");
  }

  std::vector<pricing::Pillar> rates;
  std::vector<pricing::Pillar> yields;
  std::vector<pricing::Dividend> dividends;
  if (market.has_rate_curve() && contracts.rates().empty()) {
    THEO_ASSIGN_OR_RETURN(rates,
                          DecodeCurve(market.rate_curve(), "market.rate_curve", now, limits));
  }
  if (market.has_yield_curve() && contracts.dividend_yields().empty()) {
    THEO_ASSIGN_OR_RETURN(yields,
                          DecodeCurve(market.yield_curve(), "market.yield_curve", now, limits));
  }
  for (int i = 0; i < market.dividends_size(); ++i) {
    THEO_ASSIGN_OR_RETURN(dividends.emplace_back(), DecodeDividend(market.dividends(i), i, now));
  }
  decoded.events = pricing::MergeEvents(rates, yields, dividends);
  return decoded;
}

bool UsesYears(const v1::Market& market, const v1::Contracts& contracts) {
  return contracts.years_size() > 0 || market.rate_curve().years_size() > 0 ||
         market.yield_curve().years_size() > 0 ||
         std::any_of(market.dividends().begin(), market.dividends().end(),
                     [](const v1::Dividend& dividend) { return dividend.has_years(); });
}

}  // namespace theo::rpc
