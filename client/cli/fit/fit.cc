// `theo fit`.
#include <algorithm>
#include <cmath>
#include <utility>

#include "absl/strings/str_format.h"
#include "client/cli/commands/chain.h"
#include "client/cli/commands/clock.h"
#include "client/cli/fit/carry.h"
#include "client/cli/fit/surface_file.h"
#include "client/files/table/source.h"
#include "client/files/table/status.h"
#include "engine/pricing/fit/surface_fit.h"

namespace theo::cli {
namespace {

struct ImpliedVols {
  std::vector<double> mids, bids, asks;
};

// A quote with one side has a vol there, though it has no mid.
absl::StatusOr<ImpliedVols> ImplyVols(const files::Chain& chain, Pricer& pricer) {
  ImpliedVols vols;
  THEO_ASSIGN_OR_RETURN(Results results, pricer.ImpliedVols(chain.book));
  vols.mids = std::move(results.columns[0]);
  files::Book book = chain.book;
  for (const auto& [side, found] :
       {std::pair(&files::Listing::bid, &vols.bids), std::pair(&files::Listing::ask, &vols.asks)}) {
    for (size_t i = 0; i < book.options.size(); ++i) {
      files::Option& option = book.options[i] = chain.book.options[i];
      option.quote = chain.listings[i].*side;
      if (option.status == files::kOk || option.status == "no_quote")
        option.status = option.quote > 0 ? files::kOk : "no_quote";
    }
    THEO_ASSIGN_OR_RETURN(results, pricer.ImpliedVols(book));
    *found = std::move(results.columns[0]);
  }
  return vols;
}

// A lone price stands for both sides.
std::vector<double> OrMids(const files::Chain& chain, std::vector<double> side,
                           const std::vector<double>& mids) {
  for (size_t i = 0; i < side.size(); ++i) {
    if (std::isnan(chain.listings[i].bid)) side[i] = std::isnan(side[i]) ? mids[i] : side[i];
  }
  return side;
}

struct Fitted {
  const Snapshot* snapshot;
  fit::FittedSurface fit;
};

// A snapshot that cannot be fitted fails its rows alone, unless all do.
absl::StatusOr<std::vector<Fitted>> FitEach(const files::Assumptions& given,
                                            const files::Chain& chain, const FittedForwards& carry,
                                            const ImpliedVols& vols, files::Messages& messages) {
  const std::vector<double> bids = OrMids(chain, vols.bids, vols.mids);
  const std::vector<double> asks = OrMids(chain, vols.asks, vols.mids);
  std::vector<Fitted> fits;
  std::vector<std::string> failures;
  for (size_t i = 0; i < carry.forwards.size(); ++i) {
    if (carry.forwards[i].refused) continue;
    const Snapshot& snapshot = carry.columns.snapshots()[i];
    const uint32_t first = carry.forwards[i].expiries[0].contracts[0];
    THEO_ASSIGN_OR_RETURN(const Market clock, ClockFrom(given, chain.listings[first].as_of));
    absl::StatusOr<fit::FittedSurface> fit =
        fit::FitSurface(carry.columns.view(), carry.forwards[i], {bids, asks}, clock);
    if (fit.ok()) {
      fits.push_back({&snapshot, *std::move(fit)});
    } else {
      failures.push_back(absl::StrCat(snapshot.label, fit.status().message()));
    }
  }
  if (fits.empty())
    return files::Unreadable(failures.empty() ? "the chain has no live contract" : failures[0]);
  for (const std::string& failure : failures) messages.Say(failure);
  return fits;
}

// Every live contract, at its fitted vol.
files::Book AtFittedVols(files::Book book, const std::vector<Fitted>& fits) {
  constexpr absl::string_view kNoSurface = "no_surface";
  for (files::Option& option : book.options) {
    if (IsListed(option)) option.status = kNoSurface;
  }
  for (const auto& [snapshot, fit] : fits) {
    for (size_t i = 0; i < fit.reports.size(); ++i) {
      const Smile& expiry = fit.reader.surface().smiles[i];
      for (const uint32_t contract : fit.reports[i].forward->contracts) {
        files::Option& option = book.options[contract];
        if (option.status != kNoSurface) continue;
        // A row with a spot of its own keeps its moneyness.
        const double strike = option.strike * fit.reader.Forward(i) / Forward(book, option);
        const std::optional<fit::SurfacePoint> point = fit.reader.At(strike, expiry.years);
        if (!point) continue;
        option.status = files::kOk;
        option.vol = point->vol;
        option.vol_slope = point->vol_slope;
      }
    }
  }
  return book;
}

double Edge(const files::Listing& listing, double mid, double theo) {
  const bool lone_price = std::isnan(listing.bid) && std::isnan(listing.ask) && mid > 0;
  if (std::isnan(theo) || lone_price) return theo - mid;
  if (listing.ask > 0 && theo > listing.ask) return theo - listing.ask;
  return theo < listing.bid ? theo - listing.bid : 0;
}

std::vector<ExpiryFit> Judge(const files::Chain& chain, const fit::FittedSurface& fit,
                             const std::vector<double>& edges) {
  return fit::Judge(fit, [&](uint32_t i) -> std::optional<bool> {
    const files::Option& option = chain.book.options[i];
    if (option.status != files::kOk || !(chain.listings[i].bid > 0) ||
        (option.type == OptionType::kPut) != (option.strike < Forward(chain.book, option))) {
      return std::nullopt;
    }
    return edges[i] == 0;
  });
}

std::string QualityText(const ExpiryFit& quality) {
  const std::string inside =
      quality.quotes == 0
          ? "no spreads"
          : absl::StrFormat("%d of %d inside the spread (%.1f%%)", quality.inside, quality.quotes,
                            100.0 * quality.inside / quality.quotes);
  return absl::StrCat(inside, ", ", quality.set_aside, " set aside");
}

void SayFit(const files::Chain& chain, const Fitted& fitted,
            const std::vector<ExpiryFit>& qualities, bool each_expiry, files::Messages& messages) {
  ExpiryFit sum;
  for (size_t i = 0; i < qualities.size(); ++i) {
    const ExpiryFit& quality = qualities[i];
    sum.quotes += quality.quotes;
    sum.inside += quality.inside;
    sum.set_aside += quality.set_aside;
    if (!each_expiry && !quality.leans) continue;
    messages.Say(absl::StrFormat(
        "%s: forward %.6g, level %.2f%%, skew %.3g, curvature %.3g; %s%s",
        ExpiryName(chain, fitted.fit.reports[i].forward->contracts[0]), quality.forward,
        100 * quality.level, quality.skew, quality.curvature, QualityText(quality),
        quality.leans ? "; it has too few good quotes, and leans on any neighbours" : ""));
  }
  messages.Say(fitted.snapshot->label, "out of the money, ", QualityText(sum));
}

absl::Status SayMove(const files::Assumptions& given, const Fitted& fitted,
                     const files::Moment& event, files::Messages& messages) {
  const fit::SurfaceReader& reader = fitted.fit.reader;
  THEO_ASSIGN_OR_RETURN(
      const double years,
      files::YearsTo(event, *reader.surface().market.valuation_time, given.clock));
  const std::optional<double> move = reader.ImpliedMove(years);
  messages.Say(
      fitted.snapshot->label, "the event of ", absl::FormatCivilTime(event.day),
      move ? absl::StrFormat(" has an implied move of %.2f%%", 100 * *move)
           : " has no implied move: it must lie ahead, with an expiry after it and one more");
  return absl::OkStatus();
}

absl::Status Save(const files::Chain& chain, const Fitted& fitted,
                  const std::vector<ExpiryFit>& qualities, const std::string& path) {
  const uint32_t first = fitted.fit.reports[0].forward->contracts[0];
  const files::Option& option = chain.book.options[first];
  StoredSurface stored = {fitted.snapshot->underlying,
                          chain.products[option.underlying].series,
                          option.style,
                          option.market_kind,
                          chain.hours[option.underlying],
                          {},
                          fitted.fit.reader};
  for (const fit::SmileReport& report : fitted.fit.reports)
    stored.dates.push_back(*chain.listings[report.forward->contracts[0]].expiry);
  return SaveSurface(stored, qualities, path);
}

}  // namespace

absl::Status RunFit(const Invocation& asked, const FitOptions& options, files::Messages& messages) {
  const std::optional<std::string>& out = options.out;
  absl::StatusOr<files::Chain> chain = LoadChain(asked, messages);
  if (!chain.ok()) return files::InFile(asked.file, chain.status());
  THEO_ASSIGN_OR_RETURN(Pricer pricer, Pricer::Open(asked, messages));
  THEO_ASSIGN_OR_RETURN(const FittedForwards carry, SetForwards(asked, *chain, pricer, messages));
  if (out && carry.forwards.size() > 1) {
    return files::InFile(
        asked.file,
        files::Unreadable("--out holds one surface, and the file has ", carry.forwards.size(),
                          ", as each underlying, day and style has its own; split the file"));
  }
  THEO_ASSIGN_OR_RETURN(ImpliedVols vols, ImplyVols(*chain, pricer));
  const absl::StatusOr<std::vector<Fitted>> fits =
      FitEach(asked.assumptions, *chain, carry, vols, messages);
  if (!fits.ok()) return files::InFile(asked.file, fits.status());
  const files::Book book = AtFittedVols(chain->book, *fits);
  THEO_ASSIGN_OR_RETURN(Results results, pricer.Price(book, asked.columns));
  pricer.ReportBackends();

  std::vector<double> theos = std::move(results.columns[0]);
  std::vector<double> fitted_vols, edges, set_aside;
  for (size_t i = 0; i < theos.size(); ++i) {
    const bool ok = results.statuses[i] == files::kOk;
    fitted_vols.push_back(ok ? book.options[i].vol : files::kNoValue);
    edges.push_back(Edge(chain->listings[i], book.options[i].quote, theos[i]));
    set_aside.push_back(ok ? 0 : files::kNoValue);
  }
  for (const Fitted& fitted : *fits) {
    const std::vector<ExpiryFit> qualities = Judge(*chain, fitted.fit, edges);
    SayFit(*chain, fitted, qualities, /*each_expiry=*/fits->size() <= 3, messages);
    for (const files::Moment& event : options.implied_events)
      THEO_RETURN_IF_ERROR(SayMove(asked.assumptions, fitted, event, messages));
    if (out) THEO_RETURN_IF_ERROR(Save(*chain, fitted, qualities, *out));
    for (const fit::SmileReport& report : fitted.fit.reports) {
      for (const uint32_t i : report.outliers) set_aside[i] = 1;
    }
  }
  std::vector<ResultEntries>& columns = results.columns;
  columns[0] = std::move(vols.mids);
  columns.insert(columns.begin() + 1, {vols.bids, vols.asks});
  columns.insert(columns.end(), {fitted_vols, theos, edges, set_aside});
  THEO_RETURN_IF_ERROR(WriteChain(*chain, asked.columns, results, asked.layout,
                                  {"fitted_vol", "theo", "edge", "set_aside"}));
  ReportFailures(results.statuses, "contract", messages);
  return absl::OkStatus();
}

}  // namespace theo::cli
