#include "engine/pricing/fit/chain_fit.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "absl/strings/str_format.h"
#include "engine/base/real.h"
#include "engine/base/status.h"
#include "engine/pricing/fit/chain_quotes.h"
#include "engine/pricing/fit/surface_fit.h"
#include "engine/pricing/market/day_count.h"

namespace theo::fit {
namespace {

absl::StatusOr<std::vector<double>> YearsToEvents(const FitRequest& request) {
  std::vector<double> years;
  for (const VarianceEvent& event : request.fit_options.implied_events) {
    const std::optional<absl::Time>& now = request.market.valuation_time;
    if (event.years.has_value() == event.time.has_value() || (event.time && !now)) {
      return base::Invalid("implied_events[", years.size(),
                           "] needs years, or a time and market.valuation_time");
    }
    years.push_back(event.time && now ? market::YearsBetween(*now, *event.time)
                                      : event.years.value_or(0));
  }
  return years;
}

class ChainFitter {
 public:
  ChainFitter(const FitRequest& request, const ChainQuotes& chain, const Solvers& solvers)
      : request_(request), chain_(chain), quotes_(chain.view()), solvers_(solvers) {}

  absl::StatusOr<FitResult> Run() {
    THEO_ASSIGN_OR_RETURN(const std::vector<double> events, YearsToEvents(request_));
    THEO_RETURN_IF_ERROR(FindForwards());
    THEO_ASSIGN_OR_RETURN(const std::vector<double> vols, ImplyQuotedVols());
    const size_t count = quotes_.strikes.size();
    THEO_ASSIGN_OR_RETURN(
        const FittedSurface fitted,
        FitSurface(quotes_, forwards_, {std::span(vols).first(count), std::span(vols).last(count)},
                   chain_.market(), request_.start));
    THEO_ASSIGN_OR_RETURN(FitResult result, Price(fitted));
    SurfaceFit& fit = result.fit;
    fit.surface = fitted.reader.surface();
    fit.surface.market.dividends = chain_.Dividends(request_, forwards_.cash);
    fit.spot_move = std::expm1(forwards_.log_spot_move);
    fit.expiries = Judge(fitted, [&](uint32_t i) -> std::optional<bool> {
      if (!out_of_the_money_[i] || std::isnan(quotes_.prices[i])) return std::nullopt;
      return request_.bids[i] <= result.theos[i] && result.theos[i] <= request_.asks[i];
    });
    fit.implied_events = request_.fit_options.implied_events;
    for (size_t i = 0; i < events.size(); ++i)
      fit.implied_events[i].move = fitted.reader.ImpliedMove(events[i]).value_or(kNan);
    return result;
  }

 private:
  absl::StatusOr<std::vector<double>> Imply(std::span<const Carry> carries,
                                            std::span<const double> prices,
                                            std::span<const double> start_vols = {}) const {
    const CarriedContracts some(chain_.market(), quotes_, carries);
    std::vector<OptionStatus> statuses(carries.size());
    std::vector<double> vols(carries.size());
    if (carries.empty()) return vols;
    THEO_RETURN_IF_ERROR(solvers_.implied_vol(
        {some.market(), some.contracts(), prices, request_.settings, start_vols},
        {statuses, vols}));
    return vols;
  }

  absl::Status FindForwards() {
    const FitOptions& options = request_.fit_options;
    const bool on_futures = request_.market.kind != MarketKind::kSpot;
    Freedom freedom = {.on_futures = on_futures,
                       .max_spot_move = options.hold_forwards ? 0 : options.max_spot_move,
                       .imply_dividends = options.imply_dividends};
    if (options.hold_forwards && !on_futures) freedom.yield = request_.market.dividend_yield;
    std::vector<double> last_vols;
    const auto at_mids = [&](std::span<const Carry> trials) -> absl::StatusOr<std::vector<double>> {
      std::vector<double> mids;
      mids.reserve(trials.size());
      for (const Carry& trial : trials) mids.push_back(quotes_.prices[trial.contract]);
      // Each round has the last one's contracts, unless an expiry has dropped out.
      if (last_vols.size() != trials.size()) last_vols.clear();
      THEO_ASSIGN_OR_RETURN(last_vols, Imply(trials, mids, last_vols));
      return last_vols;
    };
    THEO_ASSIGN_OR_RETURN(std::vector<SnapshotForwards> found,
                          FitForwards(quotes_, {&freedom, 1}, at_mids));
    forwards_ = std::move(found[0]);
    if (!forwards_.refused) return absl::OkStatus();
    return absl::FailedPreconditionError(absl::StrFormat(
        "the quotes imply a spot that is %+.1f%% from the given one, past max_spot_move. The spot "
        "may be stale or of another underlying, or the strikes or quotes in another unit",
        100 * std::expm1(forwards_.log_spot_move)));
  }

  // The vols of all bids, and then of all asks. An option in the money is solved only at a strike
  // that has no quote out of it, as the surface passes over the others.
  absl::StatusOr<std::vector<double>> ImplyQuotedVols() {
    const size_t count = quotes_.strikes.size();
    out_of_the_money_.assign(count, false);
    std::vector<Carry> carries;
    std::vector<double> prices;
    std::vector<size_t> places;
    const auto add = [&](const Carry& carry) {
      const uint32_t i = carry.contract;
      for (const auto& [price, place] :
           {std::pair<double, size_t>(request_.bids[i], i), {request_.asks[i], count + i}}) {
        if (!(price > 0)) continue;
        carries.push_back(carry);
        prices.push_back(price);
        places.push_back(place);
      }
    };
    for (const ExpiryForward& expiry : forwards_.expiries) {
      std::vector<double> covered;
      for (const uint32_t i : expiry.contracts) {
        const Carry carry = forwards_.CarryOf(quotes_, expiry, i);
        out_of_the_money_[i] =
            (quotes_.types[i] == OptionType::kPut) == (quotes_.strikes[i] < carry.Forward(quotes_));
        if (!out_of_the_money_[i] || !(request_.bids[i] > 0 || request_.asks[i] > 0)) continue;
        add(carry);
        covered.push_back(quotes_.strikes[i]);
      }
      std::ranges::sort(covered);
      for (const uint32_t i : expiry.contracts) {
        if (!out_of_the_money_[i] && !std::ranges::binary_search(covered, quotes_.strikes[i]))
          add(forwards_.CarryOf(quotes_, expiry, i));
      }
    }
    THEO_ASSIGN_OR_RETURN(const std::vector<double> found, Imply(carries, prices));
    std::vector<double> vols(2 * count, kNan);
    for (size_t k = 0; k < found.size(); ++k) vols[places[k]] = found[k];
    return vols;
  }

  // The result's columns.
  absl::StatusOr<FitResult> Price(const FittedSurface& fitted) const {
    const size_t count = quotes_.strikes.size();
    FitResult result = {.statuses = chain_.statuses(),
                        .fitted_vols = std::vector(count, kNan),
                        .theos = std::vector(count, kNan),
                        .quote_uses = std::vector(count, QuoteUse::kUnused)};
    std::ranges::replace(result.statuses, OptionStatus::kOk, OptionStatus::kNoSurface);
    for (const ExpiryForward& expiry : forwards_.expiries) {
      for (const uint32_t i : expiry.strays) result.quote_uses[i] = QuoteUse::kOtherSeries;
    }
    std::vector<Carry> carries;
    std::vector<double> vols;
    for (size_t smile = 0; smile < fitted.reports.size(); ++smile) {
      const SmileReport& report = fitted.reports[smile];
      for (const uint32_t i : report.fitted) result.quote_uses[i] = QuoteUse::kFitted;
      for (const uint32_t i : report.outliers) result.quote_uses[i] = QuoteUse::kSetAside;
      for (const uint32_t i : report.forward->contracts) {
        const Carry carry = forwards_.CarryOf(quotes_, *report.forward, i);
        const double vol =
            fitted.reader.Vol(smile, std::log(quotes_.strikes[i] / carry.Forward(quotes_)));
        if (result.quote_uses[i] == QuoteUse::kOtherSeries || !std::isfinite(vol)) continue;
        carries.push_back(carry);
        vols.push_back(vol);
      }
    }
    const CarriedContracts some(chain_.market(), quotes_, carries);
    const OwnedValuations owned(carries.size(), {});
    const Valuations& out = owned.view();
    THEO_RETURN_IF_ERROR(
        solvers_.price({some.market(), some.contracts(), vols, request_.settings}, out));
    for (size_t k = 0; k < carries.size(); ++k) {
      const uint32_t i = carries[k].contract;
      result.statuses[i] = out.statuses[k];
      result.theos[i] = out.prices[k];
      if (out.statuses[k] == OptionStatus::kOk) result.fitted_vols[i] = vols[k];
    }
    return result;
  }

  const FitRequest& request_;
  const ChainQuotes& chain_;
  const Quotes quotes_;
  const Solvers& solvers_;
  SnapshotForwards forwards_;
  std::vector<bool> out_of_the_money_;
};

}  // namespace

absl::StatusOr<FitResult> FitChain(const FitRequest& request, const Solvers& solvers) {
  THEO_ASSIGN_OR_RETURN(const ChainQuotes chain, ChainQuotes::Check(request));
  if (request.start != nullptr) {
    const absl::Status status = SurfaceReader::Make(*request.start).status();
    if (!status.ok()) return base::Invalid("start: ", status.message());
  }
  return ChainFitter(request, chain, solvers).Run();
}

}  // namespace theo::fit
