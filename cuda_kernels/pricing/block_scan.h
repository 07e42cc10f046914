// LaneScan's job for a team of several warps.
#pragma once

#include <array>
#include <type_traits>

#include "cuda_kernels/pricing/team.h"

namespace theo::cuda {

// A trade between warps waits at a barrier, and takes several times as long as one within a warp.
// So each warp composes its own lanes' maps, and the warps trade once.
template <class Team, class Real, bool kUpward>
class BlockScan {
 public:
  BlockScan() = default;

  THEO_TEAM BlockScan(Team& team, const Lanes<Team, Real>& spans) {
    spans_[0] = spans;
    THEO_UNROLL for (int round = 0; round < kRounds; ++round) {
      spans_[round + 1] = team.Each(
          [round](Real own, Real behind, int lane) {
            return Place(lane) >= 1 << round ? own * behind : own;
          },
          spans_[round], team.template InWarp<kUpward>(spans_[round], 1 << round), team.lane());
    }
  }

  template <class Maps>
  THEO_TEAM Lanes<Team, Real> Entering(Team& team, Maps maps) const {
    THEO_UNROLL for (int round = 0; round < kRounds; ++round) {
      team.Each(
          [round](auto& own, Real span, const auto& first, int lane) {
            if (Place(lane) >= 1 << round) own = own.After(span, first);
          },
          maps, spans_[round], team.template InWarp<kUpward>(maps, 1 << round), team.lane());
    }
    const auto spanned = team.Each(
        [](const auto& own, Real span) { return Spanned<std::decay_t<decltype(own)>>{own, span}; },
        maps, spans_[kRounds]);
    const auto entering_warp = team.Each(
        [](const auto& warps) {
          Real x = warps[0].map.AtZero();
          THEO_UNROLL for (size_t i = 1; i < warps.size(); ++i) x =
              warps[i].map.At(warps[i].span, x);
          return x;
        },
        team.template EndsOfWarpsBehind<kUpward>(spanned));
    const auto leaving = team.Each([](const auto& own, Real x) { return own.map.At(own.span, x); },
                                   spanned, entering_warp);
    return team.Each([](Real behind, Real x, int lane) { return Place(lane) > 0 ? behind : x; },
                     team.template InWarp<kUpward>(leaving, 1), entering_warp, team.lane());
  }

 private:
  static constexpr int kRounds = 5;

  template <class Map>
  struct Spanned {
    Map map;
    Real span;
  };

  // How many lanes of its warp come before a lane.
  THEO_TEAM static int Place(int lane) { return (kUpward ? lane : ~lane) & (kWarpLanes - 1); }

  std::array<Lanes<Team, Real>, kRounds + 1> spans_{};  // Of a lane's window before each round.
};

}  // namespace theo::cuda
