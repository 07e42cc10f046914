#include "engine/pricing/market/variance_clock.h"

#include <algorithm>
#include <utility>

#include "engine/base/real.h"
#include "engine/pricing/market/day_count.h"

namespace theo::market {

VarianceClock::VarianceClock(Calendar::Pointer calendar, double closed_weight,
                             int64_t now_unix_nanos, std::vector<Pillar> curve,
                             std::vector<Jump> jumps)
    : calendar_(std::move(calendar)),
      closed_weight_(closed_weight),
      now_unix_nanos_(now_unix_nanos),
      curve_(std::move(curve)),
      jumps_(std::move(jumps)) {
  double accrued = 0;
  for (double before = 0; const Pillar& pillar : curve_) {
    accrued += pillar.weight * (pillar.years - std::exchange(before, pillar.years));
    accrued_.push_back(accrued);
  }
  if (calendar_ == nullptr) return;
  sessions_ = calendar_->sessions();
  sessions_ = SessionsFrom(0);
  const double open_share = absl::ToDoubleSeconds(calendar_->open_time_a_year()) / kSecondsPerYear;
  year_ = open_share + closed_weight_ * (1 - open_share);
}

double VarianceClock::YearsTo(int64_t unix_seconds) const {
  return YearsBetween(now_unix_nanos_, unix_seconds * 1'000'000'000);
}

std::span<const Calendar::Session> VarianceClock::SessionsFrom(double years) const {
  // Whole seconds bring the search to within a session, and spare it a division at each step.
  const double seconds = 1e-9 * static_cast<double>(now_unix_nanos_) + years * kSecondsPerYear - 1;
  auto first = std::ranges::partition_point(sessions_, [seconds](const Calendar::Session& one) {
    return static_cast<double>(one.close) < seconds;
  });
  while (first != sessions_.end() && YearsTo(first->close) <= years) ++first;
  return {first, sessions_.end()};
}

double VarianceClock::OpenYears(double years, const Calendar::Session& last) const {
  const Calendar::Session& first = sessions_.front();
  const double within =
      std::max(std::min(years, YearsTo(last.close)) - std::max(YearsTo(last.open), 0.0), 0.0);
  if (&last == &first) return within;
  const int64_t between = last.seconds_before - sessions_[1].seconds_before;
  return YearsTo(first.close) - std::max(YearsTo(first.open), 0.0) +
         static_cast<double>(between) / kSecondsPerYear + within;
}

double VarianceClock::Weighted(double years, double open_years) const {
  return (closed_weight_ * years + (1 - closed_weight_) * open_years) / year_;
}

double VarianceClock::TradingYears(double years) const {
  if (calendar_ != nullptr) {
    if (sessions_.empty()) return Weighted(years, 0);
    const std::span<const Calendar::Session> later = SessionsFrom(years);
    return Weighted(years, OpenYears(years, later.empty() ? sessions_.back() : later.front()));
  }
  if (curve_.empty()) return years;
  const size_t i = std::partition_point(curve_.begin(), curve_.end() - 1,
                                        [&](const Pillar& p) { return p.years < years; }) -
                   curve_.begin();
  if (i == 0) return curve_[0].weight * years;
  return accrued_[i - 1] + curve_[i].weight * (years - curve_[i - 1].years);
}

void VarianceClock::AppendBends(double from, double to, std::vector<Bend>& bends) const {
  const auto within = [&](double years) { return from < years && years < to; };
  for (size_t i = 0; i + 1 < curve_.size(); ++i) {
    if (within(curve_[i].years)) bends.push_back({curve_[i].years, accrued_[i]});
  }
  if (closed_weight_ == 1) return;
  const auto add = [&](int64_t unix_seconds, const Calendar::Session& session) {
    const double years = YearsTo(unix_seconds);
    if (within(years)) bends.push_back({years, Weighted(years, OpenYears(years, session))});
  };
  const std::span<const Calendar::Session> later = SessionsFrom(from);
  for (size_t i = 0; i < later.size() && YearsTo(later[i].open) < to; ++i) {
    if (i == 0 || later[i - 1].close < later[i].open) add(later[i].open, later[i]);
    if (i + 1 == later.size() || later[i].close < later[i + 1].open) add(later[i].close, later[i]);
  }
}

// Times that a shift has moved are off by round-off.
std::span<const VarianceClock::Jump> VarianceClock::JumpsBetween(double from, double to) const {
  const auto after = [&](double years) {
    return std::ranges::upper_bound(jumps_, years + (from > 0 ? kRoundOffYears : 0), {},
                                    &Jump::years);
  };
  return {after(from), after(to)};
}

VarianceClock::Accrual VarianceClock::Over(double from, double span) const {
  Accrual accrual = {.years = std::max(TradingYears(from + span) - TradingYears(from), 0.0)};
  for (const Jump& jump : JumpsBetween(from, from + span)) accrual.jumps += jump.variance;
  return accrual;
}

double VarianceClock::NextOpen(double after) const {
  for (const Calendar::Session& session : SessionsFrom(after)) {
    if (YearsTo(session.open) > after + kRoundOffYears) return YearsTo(session.open);
  }
  return kInfinity;
}

bool VarianceClock::operator==(const VarianceClock& other) const {
  const bool same_calendar =
      calendar_ == other.calendar_ ||
      (has_calendar() && other.has_calendar() && calendar_->text() == other.calendar_->text());
  return same_calendar && closed_weight_ == other.closed_weight_ &&
         now_unix_nanos_ == other.now_unix_nanos_ && curve_ == other.curve_ &&
         jumps_ == other.jumps_;
}

}  // namespace theo::market
