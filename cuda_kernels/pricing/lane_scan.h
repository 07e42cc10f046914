// Carries a recurrence across a team: from each lane's own map, what enters each lane.
#pragma once

#include <array>
#include <limits>

#include "cuda_kernels/pricing/team.h"
#include "engine/base/real.h"

namespace theo::cuda {

// x -> offset + span * x. A map's span is the same at every step, so LaneScan keeps it.
template <class Real>
struct LinearMap {
  Real offset;

  THEO_TEAM Real At(Real span, Real x) const { return offset + span * x; }
  THEO_TEAM Real AtZero() const { return offset; }
  THEO_TEAM LinearMap After(Real span, const LinearMap& first) const {
    return {At(span, first.offset)};
  }
};

// x -> max(floor, offset + span * x).
template <class Real>
struct FloorMap {
  Real floor;
  Real offset;

  THEO_TEAM Real At(Real span, Real x) const { return Max(floor, offset + span * x); }
  THEO_TEAM Real AtZero() const { return Max(floor, offset); }
  THEO_TEAM FloorMap After(Real span, const FloorMap& first) const {
    return {At(span, first.floor), offset + span * first.offset};
  }
};

// The recurrence runs towards higher lanes if kUpward. The first lane's span must be 0, so that
// what is fetched from beyond the team has no effect.
//
// Each lane composes the maps of a window of lanes behind it, which doubles in each round. Spans
// are under 1 and die away, so the windows stop at half the team unless what lies beyond is above
// round-off.
template <class Team, class Real, bool kUpward>
class LaneScan {
 public:
  LaneScan() = default;

  THEO_TEAM LaneScan(Team& team, const Lanes<Team, Real>& spans) {
    const auto times = [](Real x, Real y) { return x * y; };
    spans_[0] = FromBehind<kUpward>(team, spans, 1);
    spans_[1] = team.Each(times, spans_[0], FromBehind<kUpward>(team, spans, 2));
    THEO_UNROLL for (int round = 1; round < kLast; ++round) {
      spans_[round + 1] =
          team.Each(times, spans_[round], FromBehind<kUpward>(team, spans_[round], 1 << round));
    }
    const auto above_round_off = [](Real span) {
      return span > std::numeric_limits<Real>::epsilon();
    };
    whole_team_ = team.Any(team.Each(above_round_off, spans_[kLast]));
    if (!whole_team_) spans_[kLast] = spans_[kLast - 1];
  }

  template <class Maps>
  THEO_TEAM Lanes<Team, Real> Entering(Team& team, const Maps& maps) const {
    const auto extend = [](auto& own, Real span, const auto& first) {
      own = own.After(span, first);
    };
    // A step waits for each trade in turn, and these first two go side by side.
    Maps window = FromBehind<kUpward>(team, maps, 1);
    team.Each(extend, window, spans_[0], FromBehind<kUpward>(team, maps, 2));
    THEO_UNROLL for (int round = 1; round < kLast; ++round) {
      if (round == kLast - 1 && !whole_team_) break;
      team.Each(extend, window, spans_[round], FromBehind<kUpward>(team, window, 1 << round));
    }
    // The last round needs only the value of the window behind.
    const auto value = team.Each([](const auto& own) { return own.AtZero(); }, window);
    return team.Each([](const auto& own, Real span, Real x) { return own.At(span, x); }, window,
                     spans_[kLast],
                     FromBehind<kUpward>(team, value, Team::kLanes / (whole_team_ ? 2 : 4)));
  }

 private:
  static constexpr int kLast = kLevels<Team> - 1;

  std::array<Lanes<Team, Real>, kLevels<Team>> spans_{};  // Of the window that each round extends.
  bool whole_team_ = false;
};

}  // namespace theo::cuda
