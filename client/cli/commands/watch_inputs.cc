#include "client/cli/commands/watch_inputs.h"

#include <google/protobuf/util/time_util.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>
#include <utility>

#include "client/cli/commands/clock.h"
#include "client/cli/commands/wire.h"
#include "client/cli/fit/surface_file.h"
#include "client/files/contracts/tick.h"
#include "client/files/table/status.h"
#include "engine/pricing/market/day_count.h"
#include "proto/timestamps.h"

namespace theo::cli {
namespace {

using google::protobuf::util::TimeUtil;

// The daemon's clock can only run on from instants.
void AnchorTimes(absl::Time as_of, v1::Registration& registration) {
  const auto unix_nanos = [&](double years) {
    return absl::ToUnixNanos(market::YearsAfter(as_of, years));
  };
  const auto anchor = [&](auto& years, auto& instants) {
    for (const double time : years) instants.Add(unix_nanos(time));
    years.Clear();
  };
  v1::Contracts& contracts = *registration.mutable_contracts();
  anchor(*contracts.mutable_years(), *contracts.mutable_expiry_unix_nanos());
  v1::Market& market = *registration.mutable_market();
  for (v1::Dividend& dividend : *market.mutable_dividends()) {
    const int64_t ex_nanos = unix_nanos(dividend.years());
    *dividend.mutable_ex_time() = TimeUtil::NanosecondsToTimestamp(ex_nanos);
  }
  for (v1::VarianceEvent& event : *market.mutable_events()) {
    if (!event.has_years()) continue;
    const int64_t nanos = unix_nanos(event.years());
    *event.mutable_time() = TimeUtil::NanosecondsToTimestamp(nanos);
  }
  for (v1::Curve* curve : {market.has_variance_curve() ? market.mutable_variance_curve() : nullptr,
                           market.has_rate_curve() ? market.mutable_rate_curve() : nullptr,
                           market.has_yield_curve() ? market.mutable_yield_curve() : nullptr}) {
    if (curve != nullptr) anchor(*curve->mutable_years(), *curve->mutable_unix_nanos());
  }
  registration.set_follow_clock(true);
}

}  // namespace

absl::Status WatchedChain::Publish(std::span<const double> prices, Board::Stamp stamp,
                                   Board& board) const {
  for (size_t first = 0, end = 0; first < rows.size(); first = end) {
    while (end < rows.size() && futures[end] == futures[first]) ++end;
    if (futures[first] >= prices.size())
      return absl::InternalError("the daemon's answer lacks a spot");
    stamp.spot = prices[futures[first]];
    THEO_RETURN_IF_ERROR(board.Publish(std::span(rows).subspan(first, end - first), stamp));
  }
  return absl::OkStatus();
}

// Each spot has chains of its own, so that a tick shows only the rows that it moves. A name stands
// for one chain, so there the spots are futures.
WatchInputs::WatchInputs(const Invocation& asked, const WatchOptions& options,
                         const files::ContractTable& input, files::Messages& messages,
                         std::function<void()> notify)
    : asked_(asked),
      options_(options),
      book_(input.book),
      messages_(messages),
      names_(input),
      targets_(names_.spot_count()),
      lines_(STDIN_FILENO, std::move(notify)) {
  std::map<std::tuple<uint32_t, uint32_t, MarketKind>, uint32_t> ids;
  for (uint32_t row = 0; row < book_.options.size(); ++row) {
    const files::Option& option = book_.options[row];
    if (option.status != files::kOk) continue;
    const uint32_t spot = names_.SpotOf(row);
    const auto [entry, is_new] = ids.try_emplace(
        {options.publish ? option.underlying : spot, option.schedule, option.market_kind},
        chains_.size());
    const uint32_t id = entry->second;
    WatchedChain& chain = is_new ? chains_.emplace_back() : chains_[id];
    std::vector<Target>& targets = targets_[spot];
    auto target = std::ranges::find(targets, id, &Target::chain);
    if (target == targets.end()) {
      target = targets.insert(target, {id, static_cast<uint32_t>(chain.spots.size())});
      chain.spots.push_back(option.spot);
    }
    chain.rows.push_back(row);
    chain.futures.push_back(target->future);
  }
}

absl::StatusOr<std::vector<v1::Registration>> WatchInputs::Registrations() const {
  if (options_.publish && chains_.size() != 1) {
    return files::Unreadable(
        "--publish needs rows of one underlying and one list of dividends, and the table has ",
        chains_.size());
  }
  std::vector<v1::Registration> registrations;
  for (const WatchedChain& chain : chains_) {
    THEO_ASSIGN_OR_RETURN(registrations.emplace_back(), RegistrationOf(chain));
  }
  return registrations;
}

absl::StatusOr<v1::Registration> WatchInputs::RegistrationOf(const WatchedChain& chain) const {
  auto registration =
      MakeRequest<v1::Registration>(book_, chain.rows, asked_.settings, asked_.columns);
  AddClock(asked_.clock, book_.options[chain.rows[0]], *registration.mutable_market());
  FillSlopes(book_, chain.rows, *registration.mutable_vol_slopes());
  if (!registration.vol_slopes().empty()) {
    for (const uint32_t future : chain.futures) registration.add_vol_spots(chain.spots[future]);
  }
  if (chain.spots.size() > 1) {
    registration.mutable_market()->clear_spot();
    registration.mutable_contracts()->clear_spots();
    registration.mutable_futures()->Add(chain.spots.begin(), chain.spots.end());
    registration.mutable_future_indices()->Add(chain.futures.begin(), chain.futures.end());
  }
  registration.set_solve_every_tick(options_.solve_every_tick);
  registration.set_band(options_.band);
  if (options_.publish) registration.mutable_publication()->set_name(*options_.publish);
  if (options_.slice_age_seconds) {
    *registration.mutable_max_slice_age() =
        TimeUtil::NanosecondsToDuration(std::llround(*options_.slice_age_seconds * 1e9));
  }
  if (options_.result_interval_seconds) {
    *registration.mutable_result_interval() =
        TimeUtil::NanosecondsToDuration(std::llround(*options_.result_interval_seconds * 1e9));
  }
  if (asked_.surface)
    internal::SetTime(asked_.surface->as_of(),
                      *registration.mutable_market()->mutable_valuation_time());
  // Only where it can show, as a date alone needs the system's time zones.
  const files::Assumptions& given = asked_.assumptions;
  if (given.as_of && (options_.follow_clock || options_.with_valuation_time || options_.publish)) {
    THEO_ASSIGN_OR_RETURN(const absl::Time as_of, given.clock.At(*given.as_of, given.clock.close));
    internal::SetTime(as_of, *registration.mutable_market()->mutable_valuation_time());
    if (options_.follow_clock)
      AnchorTimes(asked_.surface ? asked_.surface->as_of() : as_of, registration);
  }
  return registration;
}

std::optional<WatchInputs::Tick> WatchInputs::Take() {
  const std::optional<std::string> line = lines_.Take();
  if (!line) return std::nullopt;
  ++line_number_;
  const absl::StatusOr<Tick> tick = Read(*line);
  if (tick.ok()) return *tick;
  ++skipped_lines_;
  messages_.SayOfRow(absl::StrCat("tick line ", line_number_, ": ", tick.status().message()));
  return Tick();
}

absl::StatusOr<WatchInputs::Tick> WatchInputs::Read(absl::string_view line) const {
  const files::DecimalMark mark =
      asked_.assumptions.decimal.value_or(files::DecimalMark::kLikelyPoint);
  THEO_ASSIGN_OR_RETURN(const std::optional<files::Tick> tick, files::ReadTick(line, mark));
  if (!tick) return Tick();
  THEO_ASSIGN_OR_RETURN(const uint32_t spot, names_.Find(tick->underlying));
  return Tick{targets_[spot], tick->spot};
}

void WatchInputs::ReportSkippedLines() const {
  if (skipped_lines_ > 0)
    messages_.Say("skipped ", files::Counted(skipped_lines_, "line"), " of ticks");
}

std::chrono::milliseconds LeaseOf(const WatchOptions& options) {
  return std::chrono::milliseconds(std::llround(options.lease_seconds * 1000));
}

}  // namespace theo::cli
