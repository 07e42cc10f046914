// How variance accrues as calendar time passes. Every time is in years from the valuation time.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "theo/engine/calendar.h"

namespace theo::market {

class VarianceClock {
 public:
  // What has accrued between two times.
  struct Accrual {
    double years = 0;  // Of trading time.
    double jumps = 0;  // The variance of the events.

    double Variance(double vol) const { return vol * vol * years + jumps; }
  };

  struct Jump {
    double years;
    double variance;

    bool operator==(const Jump&) const = default;
  };

  // The years of trading time in a calendar year, from the pillar before up to this one.
  struct Pillar {
    double years;
    double weight;

    bool operator==(const Pillar&) const = default;
  };

  struct Bend {
    double years;
    double trading_years;
  };

  // Of `calendar` and `curve`, one at most is given. The lists ascend, and lie after now.
  VarianceClock(Calendar::Pointer calendar, double closed_weight, int64_t now_unix_nanos,
                std::vector<Pillar> curve, std::vector<Jump> jumps);

  // The trading time from now. It runs straight between the times that AppendBends gives.
  double TradingYears(double years) const;
  // Those after `from` and before `to`, ascending.
  void AppendBends(double from, double to, std::vector<Bend>& bends) const;

  // Those after `from` and up to `to`.
  std::span<const Jump> JumpsBetween(double from, double to) const;

  // Over `span` years that start at `from`.
  Accrual Over(double from, double span) const;

  // Endless where the calendar has no more. It needs a calendar.
  double NextOpen(double after) const;

  bool has_calendar() const { return calendar_ != nullptr; }
  bool has_jumps() const { return !jumps_.empty(); }

  bool operator==(const VarianceClock& other) const;

 private:
  // The first that closes after that time, and all later ones.
  std::span<const Calendar::Session> SessionsFrom(double years) const;
  double YearsTo(int64_t unix_seconds) const;
  // Up to `years`, where `last` is the latest session to count.
  double OpenYears(double years, const Calendar::Session& last) const;
  double Weighted(double years, double open_years) const;

  Calendar::Pointer calendar_;
  double closed_weight_;
  int64_t now_unix_nanos_;
  std::vector<Pillar> curve_;
  std::vector<Jump> jumps_;

  std::vector<double> accrued_;                  // The trading time up to each pillar.
  std::span<const Calendar::Session> sessions_;  // Those that close after now.
  double year_ = 1;                              // A regular year's weighted length.
};

}  // namespace theo::market
