#include "server/pricing/registration.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "engine/base/status.h"
#include "proto/amendment.h"
#include "proto/timestamps.h"

namespace theo::rpc {
namespace {

using base::Invalid;

bool UsesYears(const v1::Market& market, const v1::Contracts& contracts) {
  return contracts.years_size() > 0 || market.rate_curve().years_size() > 0 ||
         market.yield_curve().years_size() > 0 || market.variance_curve().years_size() > 0 ||
         std::ranges::any_of(market.events(), &v1::VarianceEvent::has_years) ||
         std::ranges::any_of(market.dividends(), &v1::Dividend::has_years);
}

}  // namespace

Registration::Registration(v1::Registration& message) : head_(std::move(message)) {
  head_.mutable_contracts();
  ShareColumns();
}

// The head holds only what is new, so what Fold drops from a whole registration is dropped here.
void Registration::ShareColumns() {
  const bool new_contracts = head_.has_contracts();
  const bool new_source = head_.has_surface() || head_.has_quotes();
  if (new_contracts) quotes_.reset();
  if (new_source || !head_.vols().empty()) {
    surface_.reset(head_.release_surface());
    quotes_.reset(head_.release_quotes());
    quoted_at_.reset();
  }
  const auto share = []<class Column>(bool drop, Column* column,
                                      std::shared_ptr<const Column>& shared) {
    if (drop || !column->empty()) shared = std::make_shared<const Column>(std::move(*column));
  };
  share(new_contracts || new_source, head_.mutable_vols(), vols_);
  share(new_contracts || new_source, head_.mutable_vol_slopes(), vol_slopes_);
  share(new_contracts || new_source, head_.mutable_vol_spots(), vol_spots_);
  share(new_contracts, head_.mutable_future_indices(), future_indices_);
  if (new_contracts) contracts_.reset(head_.release_contracts());
  if (!surface_ && !quotes_) on_surface_.reset();
}

absl::Status Registration::CheckSourceOfVols() const {
  if (!surface_ && !quotes_) return absl::OkStatus();
  if (surface_ && quotes_) return Invalid("give a surface or quotes, not both");
  if (!vols_->empty() || !vol_slopes_->empty() || !vol_spots_->empty())
    return Invalid("a chain with a surface or quotes takes no vols, vol_slopes or vol_spots");
  if (!contracts_->spots().empty())
    return Invalid("contracts.spots is not for subscriptions or live chains: use futures");
  if (!head_.market().has_spot() && head_.futures().empty())
    return Invalid("market.spot is missing");
  return absl::OkStatus();
}

void Registration::PutOn(std::shared_ptr<const OnSurface> on) {
  on_surface_ = std::move(on);
  on_current_surface_ = true;
}

absl::Status Registration::StampQuotes(std::vector<double> given, absl::Time now) {
  const auto& spots = quotes_->spots();
  if (!spots.empty()) {
    if (std::cmp_not_equal(spots.size(), given.size()))
      return Invalid("quotes.spots has ", spots.size(), " entries, and the chain ", given.size());
    given.assign(spots.begin(), spots.end());
  }
  for (const double spot : given)
    THEO_RETURN_IF_ERROR(base::CheckPositive(spot, "the spot of the quotes"));
  const v1::Market& market = head_.market();
  std::optional<absl::Time> time;
  if (market.has_valuation_time()) time = internal::ToTime(market.valuation_time());
  if (head_.follow_clock()) time = now;
  if (quotes_->has_time()) {
    const absl::Time quoted = internal::ToTime(quotes_->time());
    if (quoted != time && !head_.follow_clock() && (!time || UsesYears(market, *contracts_))) {
      return Invalid(
          "quotes.time differs from the chain's valuation time, so the chain needs one, ",
          "and every other time must be an instant");
    }
    time = quoted;
  }
  quoted_at_ = {std::move(given), time};
  return absl::OkStatus();
}

absl::Status Registration::TakeFromSurface(ChainInputs& inputs) const {
  const auto& [surface, vols] = *on_surface_;
  PriceRequest& request = inputs.request;
  const Market own = std::exchange(request.market, surface.market);
  request.market.underlying = own.underlying;
  request.market.spot = own.spot;
  if (own.valuation_time && surface.market.valuation_time &&
      own.valuation_time != surface.market.valuation_time && surface_ &&
      UsesYears(surface_->market(), *contracts_)) {
    return Invalid("the chain and its surface have different valuation times, so every other time ",
                   "of both must be an instant");
  }
  if (surface_ && !head_.follow_clock() && own.valuation_time &&
      own.valuation_time < surface.market.valuation_time) {
    return Invalid("the surface is of a later time than the chain: move its valuation time too");
  }
  if (own.valuation_time) request.market.valuation_time = own.valuation_time;
  request.market.dividend_yield = 0;
  request.market.yield_curve.reset();
  request.contracts.rates = vols.rates;
  request.contracts.dividend_yields = vols.dividend_yields;
  request.vols = vols.vols;
  request.vol_slopes = vols.vol_slopes;
  inputs.vol_spots = vols.spots;
  return absl::OkStatus();
}

absl::Status Registration::Check(const v1::OptionVols& change) const {
  const int options = contracts_->strikes_size();
  for (const uint32_t option : change.options()) {
    if (std::cmp_greater_equal(option, options))
      return Invalid("option_vols.options has ", option, ", and there are ", options, " contracts");
  }
  if (!change.options().empty() && change.vols().empty() && change.vol_slopes().empty() &&
      change.vol_spots().empty()) {
    return Invalid("option_vols has options, but nothing to set");
  }
  for (const auto& [name, given, held] :
       {std::tuple{"vols", change.vols_size(), vols_->size()},
        {"vol_slopes", change.vol_slopes_size(), vol_slopes_->size()},
        {"vol_spots", change.vol_spots_size(), vol_spots_->size()}}) {
    if (given > 0 && given != change.options_size()) {
      return Invalid("columns of unequal length: option_vols.", name, " has ", given,
                     " entries and option_vols.options has ", change.options_size());
    }
    if (given > 0 && held == 0)
      return Invalid("option_vols has ", name, ", and the chain has none");
  }
  return absl::OkStatus();
}

absl::StatusOr<Registration> Registration::Amended(v1::Amendment& message) const {
  const bool sets_rate = message.rate_source_case() != v1::Amendment::RATE_SOURCE_NOT_SET;
  const bool sets_yield = message.yield_source_case() != v1::Amendment::YIELD_SOURCE_NOT_SET;
  const bool sets_time = message.has_valuation_time();
  const bool sets_market = sets_rate || sets_yield || message.has_dividends() ||
                           message.has_events() || message.has_variance_curve();
  Registration amended = *this;
  if (message.has_contracts() || message.has_surface() || message.has_quotes() ||
      message.has_ssr() || !message.future_indices().empty() || (quotes_ && sets_market)) {
    amended.on_current_surface_ = false;
  }
  const v1::OptionVols& some = message.option_vols();
  if (!some.vols().empty()) *amended.head_.mutable_vols() = *vols_;
  if (!some.vol_slopes().empty()) *amended.head_.mutable_vol_slopes() = *vol_slopes_;
  if (!some.vol_spots().empty()) *amended.head_.mutable_vol_spots() = *vol_spots_;
  internal::Fold(message, amended.head_);
  amended.ShareColumns();
  THEO_RETURN_IF_ERROR(amended.Check(some));

  // An update that could have no effect is refused, so that nobody trades on it.
  const v1::Contracts& contracts = *amended.contracts_;
  if ((sets_rate && !contracts.rates().empty()) ||
      (sets_yield && !contracts.dividend_yields().empty())) {
    return Invalid("the chain's contracts have their own rates or yields: send new contracts");
  }
  if (sets_market && amended.surface_)
    return Invalid("the chain's surface has its rates, yields, dividends and clock: send another");
  if (sets_time && head_.follow_clock())
    return Invalid("valuation_time cannot be set with follow_clock");
  if (sets_time && UsesYears(amended.head_.market(), contracts))
    return Invalid("valuation_time cannot move while a time is given in years");
  return amended;
}

absl::StatusOr<ChainInputs> Registration::Decode(
    uint64_t version, const RequestLimits& limits,
    std::optional<Clock::duration> default_slice_age) const {
  THEO_RETURN_IF_ERROR(CheckSourceOfVols());
  ChainInputs inputs = {.version = version,
                        .solve_every_tick = head_.solve_every_tick(),
                        .follow_clock = head_.follow_clock(),
                        .max_slice_age = head_.has_max_slice_age()
                                             ? ToDuration(head_.max_slice_age())
                                             : default_slice_age,
                        .gives_results = !head_.sheets(),
                        .gives_sheets = head_.sheets() || head_.has_publication(),
                        .band = head_.band(),
                        .vol_spots = View(*vol_spots_),
                        .futures = {head_.futures().begin(), head_.futures().end()},
                        .future_indices = View<uint32_t>(*future_indices_),
                        .owner = std::make_shared<const Registration>(*this)};
  if (head_.has_result_interval()) inputs.result_interval = ToDuration(head_.result_interval());
  for (const v1::ExpiryShift& given : head_.expiry_shifts()) {
    ExpiryShift shift = {.vol = given.vol(), .borrow = given.borrow()};
    if (given.has_years()) shift.years = given.years();
    if (given.has_expiry_unix_nanos()) shift.expiry_unix_nanos = given.expiry_unix_nanos();
    inputs.expiry_shifts.push_back(shift);
  }
  THEO_ASSIGN_OR_RETURN(
      inputs.request, rpc::Decode({head_.market(), *contracts_, *vols_, head_.settings()}, limits));
  inputs.request.vol_slopes = View(*vol_slopes_);
  if (on_surface_) THEO_RETURN_IF_ERROR(TakeFromSurface(inputs));
  THEO_ASSIGN_OR_RETURN(inputs.columns, DecodeColumns(head_.columns()));
  return inputs;
}

}  // namespace theo::rpc
