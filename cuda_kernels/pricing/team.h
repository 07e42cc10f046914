// A team is the threads that solve one option together: part of a warp, a warp or a block.
// Solvers are written against this interface, so that the same source runs on the device
// (device_team.cuh) and under the host's compiler and sanitizers (tests/support/emulated_team.h).
//
//   Team::kLanes            a power of two
//   Team::Lanes<T>          a T in each lane; on the device just T
//   team.Each(f, xs...)     calls f in each lane with that lane's xs, and gathers what it returns
//   team.lane()             each lane's number
//   team.FromBelow(x, d)    x of the lane d below, for d up to half the team. Where there is none,
//                           a lane's own x, or zeros in a team of more than a warp
//   team.FromAbove(x, d)    x of the lane d above, likewise
//   team.Broadcast(x, i)    x of lane i, as a plain value in every lane
//   team.Any(x)             whether x holds in some lane; for a warp or more
//
// A team of several warps has two more trades, from below if kUpward and else from above.
//
//   team.InWarp<kUpward>(x, d)           x of the lane d behind in the same warp, or a lane's own
//   team.EndsOfWarpsBehind<kUpward>(x)   an array with x of the last lane of each warp behind, the
//                                        farthest first, and zeros for those that there are not
//
// The teams that share a warp must take one path too, as a shuffle of a whole warp is the cheapest.
//
//   team.Most(n)            the largest of their n
//
// A warp may have a partner, and then each does one of a solve's two parts.
//
//   team.paired()           whether it has
//   team.Does(part)         whether this team does part 0, or part 1
//   team.Pool(results)      gives both teams each lane's result of each part
//
// Lanes see what others wrote to shared memory only after one of these, which a team of a warp or
// more has.
//
//   team.Sync()             waits for the team's lanes
//   team.Meet()             waits for its partner's too
//   team.MeetApart()        the same for partners only, each from within its own part
//
// Code outside Each must take the same path in every lane.
#pragma once

#include <array>
#include <bit>

#include "engine/base/real.h"

#ifdef __CUDACC__
#define THEO_TEAM __device__ __forceinline__
#else
#define THEO_TEAM inline
#endif

namespace theo::cuda {

template <class Team, class T>
using Lanes = typename Team::template Lanes<T>;

inline constexpr int kWarpLanes = 32;

// The x of the lane so far behind, in a recurrence that runs towards higher lanes if kUpward.
template <bool kUpward, class Team, class T>
THEO_TEAM T FromBehind(Team& team, const T& x, int distance) {
  return kUpward ? team.FromBelow(x, distance) : team.FromAbove(x, distance);
}

// How many doublings of distance span the team.
template <class Team>
inline constexpr int kLevels = std::countr_zero(unsigned{Team::kLanes});

// Lane i holds nodes i * kCount to (i + 1) * kCount - 1, in registers.
template <class Real, int kCount>
using Nodes = std::array<Real, kCount>;

// One of each lane's nodes.
template <class Team, class PerLane>
THEO_TEAM auto NodeAt(Team& team, const PerLane& nodes, int index) {
  return team.Each([index](const auto& own) { return own[index]; }, nodes);
}

// Each lane's nodes between its neighbours' nearest.
template <int kCount, class Real, class Team>
THEO_TEAM auto WithNeighbours(Team& team, const Lanes<Team, Nodes<Real, kCount>>& nodes) {
  return team.Each(
      [](const Nodes<Real, kCount>& own, Real below, Real above) {
        Nodes<Real, kCount + 2> padded;
        padded[0] = below;
        THEO_UNROLL for (int j = 0; j < kCount; ++j) padded[j + 1] = own[j];
        padded[kCount + 1] = above;
        return padded;
      },
      nodes, team.FromBelow(NodeAt(team, nodes, kCount - 1), 1),
      team.FromAbove(NodeAt(team, nodes, 0), 1));
}

}  // namespace theo::cuda
