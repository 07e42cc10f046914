// The Brennan-Schwartz sweep for a team: a tridiagonal solve that keeps x above a floor.
#pragma once

#include <type_traits>

#include "cuda_kernels/pricing/block_scan.h"
#include "cuda_kernels/pricing/lane_scan.h"
#include "cuda_kernels/pricing/team.h"
#include "engine/base/real.h"
#include "engine/pricing/numerics/matrix_row.h"

namespace theo::cuda {

// The sweep eliminates towards the side where the option is exercised ("inward"), then substitutes
// outward with x = max(floor, y + inward * x before). It is exact if the exercised nodes are one
// run that reaches that side. Each of its three recurrences is a chain of maps that compose, so a
// lane composes its own nodes' maps and the team scans the results.
//
// The edge rows have no off-diagonal entries, so the map of any span that holds an edge is a
// constant, and what its lane fetches from beyond the team has no effect.
template <class Team, class Real, int kCount, bool kMirrored = false>
class SweepSolver {
 public:
  using Column = Nodes<Real, kCount>;
  using Couplings = std::array<numerics::Coupling<Real>, kCount>;

  THEO_TEAM SweepSolver(Team& team, const Lanes<Team, Couplings>& couplings) {
    auto map = team.Each([](const Couplings& own) { return ComposePivots(own); }, couplings);
    THEO_UNROLL for (int level = 0; level < kLevels<Team>; ++level) {
      team.Each([](PivotMap& own, const PivotMap& outer) { own = own.After(outer); }, map,
                FromBehind<kMirrored>(team, map, 1 << level));
    }
    const auto slack = team.Each([](const PivotMap& own) { return own.q; }, map);
    team.Each([](Factors& f, const Couplings& own, Real outer) { Factor(f, own, outer); }, factors_,
              couplings, FromBehind<kMirrored>(team, slack, 1));
    inward_scan_ = {team, team.Each([](const Factors& f) { return f.outward_span[0]; }, factors_)};
    outward_scan_ = {team,
                     team.Each([](const Factors& f) { return f.inward_span.back(); }, factors_)};
  }

  // The change in the values over an implicit half step, held at or above `floors`.
  THEO_TEAM Lanes<Team, Column> Increment(Team& team, const Lanes<Team, Column>& values,
                                          const Lanes<Team, Column>& floors) const {
    return Substitute(team, Eliminate(team, values), floors);
  }

 private:
  // With w = 1 - inward / pivot, elimination is w <- (1 + outward w) / (1 + inward + outward w).
  // Every term is positive, so nothing cancels.
  struct PivotMap {  // w -> (p w + q) / (r w + 1)
    Real p;
    Real q;
    Real r;

    THEO_TEAM PivotMap After(const PivotMap& first) const {
      const Real scale = Reciprocal(r * first.q + 1);
      return {(p * first.p + q * first.r) * scale, (p * first.q + q) * scale,
              (r * first.p + first.r) * scale};
    }
  };

  template <bool kUpward>
  using Scan = std::conditional_t<(Team::kLanes > kWarpLanes), BlockScan<Team, Real, kUpward>,
                                  LaneScan<Team, Real, kUpward>>;

  struct Factors {
    Column inward;  // The matrix's entries over the pivot, innermost node first.
    Column outward;
    Column inward_span;   // The product of `inward` up to each node.
    Column outward_span;  // The product of `outward` from each node on.
  };

  // The index of the k-th node from the inside.
  THEO_TEAM static constexpr int Index(int k) { return kMirrored ? kCount - 1 - k : k; }

  THEO_TEAM static numerics::Coupling<Real> Oriented(const Couplings& couplings, int k) {
    const numerics::Coupling<Real> own = couplings[Index(k)];
    return kMirrored ? numerics::Coupling<Real>{own.upper, own.lower} : own;
  }

  THEO_TEAM static PivotMap ComposePivots(const Couplings& couplings) {
    Real p = 1;
    Real q = 0;
    Real r = 0;
    Real s = 1;
    THEO_UNROLL for (int k = kCount - 1; k >= 0; --k) {
      const auto [inward, outward] = Oriented(couplings, k);
      p = outward * p + r;
      q = outward * q + s;
      r = inward * r + p;
      s = inward * s + q;
      if (k % 4 != 0) continue;
      const Real scale = Reciprocal(s);  // Often enough that float cannot overflow.
      p *= scale;
      q *= scale;
      r *= scale;
      s = 1;
    }
    return {p, q, r};
  }

  THEO_TEAM static void Factor(Factors& f, const Couplings& couplings, Real slack) {
    THEO_UNROLL for (int k = kCount - 1; k >= 0; --k) {
      const auto [inward, outward] = Oriented(couplings, k);
      const Real kept = 1 + outward * slack;
      const Real scale = Reciprocal(kept + inward);
      slack = kept * scale;
      f.inward[k] = inward * scale;
      f.outward[k] = outward * scale;
      f.outward_span[k] = k + 1 < kCount ? f.outward[k] * f.outward_span[k + 1] : f.outward[k];
    }
    THEO_UNROLL for (int k = 0; k < kCount; ++k) {
      f.inward_span[k] = k > 0 ? f.inward[k] * f.inward_span[k - 1] : f.inward[k];
    }
  }

  // Returns y, innermost node first. With rise[k] = value[k] - value[k - 1], it is
  // y[k] = outward[k] * (y[k + 1] + rise[k + 1]) - inward[k] * rise[k], so lanes pass on y + rise.
  THEO_TEAM Lanes<Team, Column> Eliminate(Team& team, const Lanes<Team, Column>& values) const {
    const auto rises = team.Each(
        [](const Column& value, Real inner) {
          Column rise;
          THEO_UNROLL for (int k = 0; k < kCount; ++k) {
            rise[k] = value[Index(k)] - (k > 0 ? value[Index(k - 1)] : inner);
          }
          return rise;
        },
        values, FromBehind<!kMirrored>(team, NodeAt(team, values, Index(kCount - 1)), 1));
    auto y = team.Each(
        [](const Factors& f, const Column& rise) {
          Column own;
          own[kCount - 1] = -f.inward[kCount - 1] * rise[kCount - 1];
          THEO_UNROLL for (int k = kCount - 2; k >= 0; --k) {
            own[k] =
                (f.outward[k] * rise[k + 1] - f.inward[k] * rise[k]) + f.outward[k] * own[k + 1];
          }
          return own;
        },
        factors_, rises);
    const auto maps = team.Each(
        [](const Column& own, const Column& rise) { return LinearMap<Real>{own[0] + rise[0]}; }, y,
        rises);
    team.Each(
        [](Column& own, const Factors& f, Real outer) {
          THEO_UNROLL for (int k = 0; k < kCount; ++k) own[k] += f.outward_span[k] * outer;
        },
        y, factors_, inward_scan_.Entering(team, maps));
    return y;
  }

  THEO_TEAM Lanes<Team, Column> Substitute(Team& team, const Lanes<Team, Column>& y,
                                           const Lanes<Team, Column>& floors) const {
    using Maps = std::array<FloorMap<Real>, kCount>;  // From what enters the lane to each node.
    const auto maps = team.Each(
        [](const Factors& f, const Column& own, const Column& floor) {
          Maps to;
          THEO_UNROLL for (int k = 0; k < kCount; ++k) {
            to[k] = {floor[Index(k)], own[k]};
            if (k > 0) to[k] = to[k].After(f.inward[k], to[k - 1]);
          }
          return to;
        },
        factors_, y, floors);
    return team.Each(
        [](const Factors& f, const Maps& to, Real inner) {
          Column x;
          THEO_UNROLL for (int k = 0; k < kCount; ++k) x[Index(k)] =
              to[k].At(f.inward_span[k], inner);
          return x;
        },
        factors_, maps, outward_scan_.Entering(team, NodeAt(team, maps, kCount - 1)));
  }

  Lanes<Team, Factors> factors_{};
  Scan<kMirrored> inward_scan_;
  Scan<!kMirrored> outward_scan_;
};

}  // namespace theo::cuda
