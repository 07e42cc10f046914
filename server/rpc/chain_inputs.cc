#include "server/rpc/chain_inputs.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <utility>

#include "absl/strings/str_cat.h"
#include "engine/host/status_macros.h"
#include "engine/pricing/poser.h"
#include "server/rpc/decode_market.h"

namespace theo::rpc {
namespace {

using absl::InvalidArgumentError;

template <class Message>
std::shared_ptr<const Message> Take(Message* message) {
  return std::make_shared<const Message>(std::move(*message));
}

void SetToNow(v1::Market& market) {
  const int64_t nanos =
      std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
  market.mutable_valuation_time()->set_seconds(nanos / 1'000'000'000);
  market.mutable_valuation_time()->set_nanos(static_cast<int32_t>(nanos % 1'000'000'000));
}

}  // namespace

absl::Status CheckSpot(bool present, double spot, const char* field) {
  if (!present) return InvalidArgumentError(absl::StrCat(field, " is missing"));
  if (std::isfinite(spot) && spot > 0) return absl::OkStatus();
  return InvalidArgumentError(absl::StrCat(field, " is ", spot, ", not a finite number above 0"));
}

absl::StatusOr<ChainInputs::Pointer> ChainInputs::Register(
    v1::Registration& message, const Limits& limits, dispatch::Clock::duration default_slice_age) {
  THEO_RETURN_IF_ERROR(
      CheckSpot(message.market().has_spot(), message.market().spot(), "market.spot"));
  ChainInputs inputs;
  inputs.slice_age_ =
      message.has_max_slice_age() ? ToDuration(message.max_slice_age()) : default_slice_age;
  if (inputs.slice_age_.count() <= 0) return InvalidArgumentError("max_slice_age is not above 0");
  inputs.contracts_ = Take(message.mutable_contracts());
  inputs.vols_ = Take(message.mutable_vols());
  inputs.head_ = std::move(message);
  if (inputs.head_.follow_clock()) SetToNow(*inputs.head_.mutable_market());
  return Checked(std::move(inputs), limits);
}

absl::StatusOr<ChainInputs::Pointer> ChainInputs::Amend(v1::Amendment& message,
                                                        const Limits& limits) const {
  ChainInputs inputs = *this;
  v1::Market& market = *inputs.head_.mutable_market();
  if (message.has_contracts() || !message.vols().empty())
    inputs.vols_ = Take(message.mutable_vols());
  if (message.has_contracts()) inputs.contracts_ = Take(message.mutable_contracts());
  if (message.has_rate()) market.set_rate(message.rate());
  if (message.has_rate_curve()) *market.mutable_rate_curve() = message.rate_curve();
  if (message.has_dividend_yield()) market.set_dividend_yield(message.dividend_yield());
  if (message.has_yield_curve()) *market.mutable_yield_curve() = message.yield_curve();
  if (message.has_dividends()) *market.mutable_dividends() = message.dividends().dividends();

  // An update that could have no effect is refused, so that nobody trades on it.
  const v1::Contracts& contracts = *inputs.contracts_;
  if ((message.rate_source_case() != v1::Amendment::RATE_SOURCE_NOT_SET &&
       !contracts.rates().empty()) ||
      (message.yield_source_case() != v1::Amendment::YIELD_SOURCE_NOT_SET &&
       !contracts.dividend_yields().empty())) {
    return InvalidArgumentError(
        "the chain's contracts have their own rates or yields: send new contracts");
  }
  if (message.has_valuation_time()) {
    if (head_.follow_clock())
      return InvalidArgumentError("valuation_time cannot be set with follow_clock");
    if (UsesYears(market, contracts)) {
      return InvalidArgumentError("valuation_time cannot move while a time is given in years");
    }
    *market.mutable_valuation_time() = message.valuation_time();
  }
  return Checked(std::move(inputs), limits);
}

absl::StatusOr<ChainInputs::Pointer> ChainInputs::Checked(ChainInputs inputs,
                                                          const Limits& limits) {
  const v1::Registration& head = inputs.head_;
  const v1::Contracts& contracts = *inputs.contracts_;
  if (!contracts.spots().empty())
    return InvalidArgumentError("contracts.spots is not for subscriptions");
  if (head.follow_clock() && UsesYears(head.market(), contracts)) {
    return InvalidArgumentError(
        "follow_clock needs every time as an instant, and one is given in years");
  }
  THEO_ASSIGN_OR_RETURN(
      inputs.request_,
      Decode({head.market(), contracts, *inputs.vols_, head.settings(), head.columns()}, limits));
  return std::make_shared<const ChainInputs>(std::move(inputs));
}

pricing::Request ChainInputs::RequestAt(double spot, const Limits& limits) const {
  pricing::Request request = request_;
  if (head_.follow_clock()) {
    v1::Market market = head_.market();
    SetToNow(market);
    // It decoded before, and only an absurd curve can fail at another time. No option is priced
    // then.
    request.market =
        DecodeMarket(market, *contracts_, limits).value_or(pricing::Market{.rate = numerics::kNan});
  }
  request.market.spot = spot;
  return request;
}

dispatch::Clock::duration ChainInputs::SliceLife(const pricing::Request& request) const {
  if (head_.solve_every_tick() || request.settings.method == pricing::Method::kPaper) return {};
  if (!head_.follow_clock()) return slice_age_;
  // Time decay must stay within the error bar, and no slice may outlive a dividend or an expiry.
  const pricing::Market& market = request.market;
  double years = market.events.empty() ? numerics::kInfinity : market.events.front().years;
  for (const int64_t expiry : request.contracts.expiry_unix_nanos) {
    const double left = pricing::YearsBetween(market.valuation_unix_nanos, expiry);
    if (left >= 0) years = std::min(years, left);
  }
  return std::min(slice_age_, ToDuration(std::min(years * pricing::kSecondsPerYear / 200, 30.0)));
}

// A chain holds as much memory as 16 options, however few it has, and a dividend or pillar as one.
int64_t ChainInputs::weight() const {
  return std::max<int64_t>({static_cast<int64_t>(size()) * pricing::ProblemsPerOption(columns()),
                            std::ssize(request_.market.events), 16});
}

}  // namespace theo::rpc
