#include "engine/pricing/market.h"

#include <algorithm>
#include <map>

namespace theo::pricing {
namespace {

using numerics::Event;

double ForwardUpTo(std::span<const Pillar> curve, double years) {
  if (curve.empty()) return 0;
  const auto pillar = std::partition_point(curve.begin(), curve.end() - 1,
                                           [years](const Pillar& p) { return p.years < years; });
  return pillar->forward_rate;
}

}  // namespace

std::vector<Event> MergeEvents(std::span<const Pillar> rates, std::span<const Pillar> yields,
                               std::span<const Dividend> dividends) {
  std::map<double, Event> by_time;
  for (const std::span<const Pillar> curve : {rates, yields}) {
    if (curve.empty()) continue;
    for (const Pillar& pillar : curve.first(curve.size() - 1)) by_time[pillar.years];
    by_time[numerics::kInfinity];  // The last forward has no end.
  }
  for (const Dividend& dividend : dividends) {
    if (dividend.cash == 0 && dividend.fraction == 0) continue;
    Event& event = by_time[dividend.years];
    event.cash += dividend.cash;
    event.fraction += dividend.fraction * (1 - event.fraction);
  }

  std::vector<Event> events;
  for (auto [years, event] : by_time) {
    if (years <= 0) continue;
    event.years = years;
    event.rate = ForwardUpTo(rates, years);
    event.yield = ForwardUpTo(yields, years);
    events.push_back(event);
  }
  return events;
}

std::vector<Event> EventsAfter(std::span<const Event> events, double years) {
  std::vector<Event> later;
  for (Event event : events) {
    event.years -= years;
    if (event.years > 0) later.push_back(event);
  }
  return later;
}

}  // namespace theo::pricing
