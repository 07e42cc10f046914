#include "client/cli/fit/on_surface.h"

#include <algorithm>
#include <map>
#include <set>

#include "absl/strings/str_format.h"
#include "client/cli/commands/results.h"
#include "client/cli/fit/carry.h"
#include "client/cli/fit/surface_file.h"
#include "client/files/contracts/symbol.h"
#include "client/files/table/status.h"
#include "client/files/table/text.h"
#include "engine/pricing/market/day_count.h"

namespace theo::cli {
namespace {

// The reader takes a date alone for that day's close, but a listed expiry may settle at another
// hour. This maps the years to each such close to the surface's expiries of that date.
absl::StatusOr<std::map<double, std::vector<double>>> ListedExpiries(
    const StoredSurface& stored, const files::Assumptions& given) {
  std::map<double, std::vector<double>> listed;
  if (given.expiry_time) return listed;
  for (size_t i = 0; i < stored.dates.size(); ++i) {
    THEO_ASSIGN_OR_RETURN(const absl::Time close,
                          given.clock.At({stored.dates[i]}, given.clock.close));
    listed[market::YearsBetween(stored.as_of(), close)].push_back(
        stored.reader.surface().smiles[i].years);
  }
  return listed;
}

void FailOtherUnderlyings(const StoredSurface& stored, files::Book& book,
                          files::Messages& messages) {
  if (stored.underlying.empty()) return;
  std::set<std::string> own = {"", files::TickerOf(stored.underlying)};
  for (const std::string& root : stored.roots) own.insert(files::TickerOf(root));
  std::vector<bool> others(book.underlyings.size());
  for (size_t i = 0; i < others.size(); ++i)
    others[i] = !own.contains(files::TickerOf(book.underlyings[i]));
  const auto first = std::find(others.begin(), others.end(), true);
  if (first == others.end()) return;
  messages.Say("the surface is of ", stored.underlying, ", and has nothing for ",
               files::Quoted(book.underlyings[first - others.begin()]));
  for (files::Option& option : book.options) {
    if (option.status == files::kOk && others[option.underlying]) option.status = "no_surface";
  }
}

}  // namespace

absl::StatusOr<files::ContractTable> LoadPriceable(const Invocation& asked, files::Needs needs,
                                                   files::Messages& messages, ContractLoader load) {
  if (!asked.surface) return load(asked.file, needs, asked.assumptions, messages);
  const StoredSurface& stored = *asked.surface;
  const Surface& surface = stored.reader.surface();
  const double spot = surface.market.spot.value_or(0);
  files::Assumptions given = asked.assumptions;
  if (given.spot && surface.on_futures)
    return files::Unreadable("--spot: this surface has a future for each expiry, and no one spot");
  const fit::Dynamics dynamics = {given.spot.value_or(spot) / spot, asked.ssr};
  messages.Say(absl::StrFormat("market and vols from the surface of %s, at a %s of %.7g",
                               InstantText(stored.as_of()),
                               surface.on_futures ? "first future" : "spot", spot));
  given.spot = spot;
  given.rate = given.yield = 0;
  given.as_of = files::MomentAt(stored.as_of(), absl::UTCTimeZone());
  given.has_vols = true;
  given.usual_style = stored.style;
  THEO_ASSIGN_OR_RETURN(files::ContractTable input, load(asked.file, needs, given, messages));
  FailOtherUnderlyings(stored, input.book, messages);

  THEO_ASSIGN_OR_RETURN(const auto listed, ListedExpiries(stored, given));
  size_t ambiguous = 0;
  size_t beyond = 0;
  input.book.schedules = {stored.reader.dividends()};
  for (files::Option& option : input.book.options) {
    option.schedule = 0;
    option.market_kind = stored.market_kind;
    if (option.status != files::kOk) continue;
    if (const auto found = listed.find(option.years); found != listed.end()) {
      option.years = found->second.back();
      ambiguous += found->second.size() > 1;
    }
    // At or after its expiry, an option has no use for a vol.
    option.spot *= dynamics.spot_ratio;
    if (option.years <= 0 || option.holding == files::Holding::kStock) continue;
    const std::optional<fit::SurfacePoint> point =
        stored.reader.At(option.holding == files::Holding::kOption ? option.strike : option.spot,
                         option.years, dynamics);
    if (!point) {
      option.status = "no_surface";
      beyond += surface.on_futures || option.years > surface.smiles.back().years;
      continue;
    }
    option.spot = point->spot;
    option.rate = point->rate;
    option.yield = point->yield;
    option.vol = point->vol;
    option.vol_slope = point->vol_slope;
    if (option.holding == files::Holding::kFuture) option.spot = Forward(input.book, option);
  }
  if (ambiguous > 0) {
    messages.Say("the surface has two expiries on the date of ", files::Counted(ambiguous, "row"),
                 ", and the later is taken; write the earlier with its time, such as T09:30");
  }
  if (beyond > 0) {
    messages.Say(surface.on_futures
                     ? "a surface on futures has only the expiries that were fitted"
                     : "the surface ends on " + absl::FormatCivilTime(stored.dates.back()));
  }
  return input;
}

}  // namespace theo::cli
