// The Brennan-Schwartz sweep for a team: a tridiagonal solve that keeps x above a floor.
#pragma once

#include "cuda_kernels/pricing/team.h"
#include "engine/numerics/matrix_row.h"
#include "engine/numerics/real.h"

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
  using Rises = Nodes<Real, kCount + 1>;  // Entry j is value j less value j - 1.
  using Couplings = std::array<numerics::Coupling<Real>, kCount>;

  THEO_TEAM SweepSolver(Team& team, const Lanes<Team, Couplings>& couplings) {
    auto map = team.Each([](const Couplings& own) { return ComposePivots(own); }, couplings);
    THEO_UNROLL for (int level = 0; level < kLevels<Team>; ++level) {
      team.Each([](PivotMap& own, const PivotMap& outer) { own = own.After(outer); }, map,
                FromOutside(team, map, 1 << level));
    }
    const auto slack = team.Each([](const PivotMap& own) { return own.q; }, map);
    team.Each([](Factors& f, const Couplings& own, Real outer) { Factor(f, own, outer); }, factors_,
              couplings, FromOutside(team, slack, 1));

    THEO_UNROLL for (int level = 1; level < kLevels<Team>; ++level) {
      const int last = level - 1;
      const auto in = team.Each([last](const Factors& f) { return f.inward_span[last]; }, factors_);
      const auto out =
          team.Each([last](const Factors& f) { return f.outward_span[last]; }, factors_);
      team.Each(
          [level, last](Factors& f, Real inner, Real outer) {
            f.inward_span[level] = f.inward_span[last] * inner;
            f.outward_span[level] = f.outward_span[last] * outer;
          },
          factors_, FromInside(team, in, 1 << last), FromOutside(team, out, 1 << last));
    }
  }

  // The change in the values over an implicit half step, held at or above `floors`.
  THEO_TEAM Lanes<Team, Column> Increment(Team& team, const Lanes<Team, Rises>& rises,
                                          const Lanes<Team, Column>& floors) const {
    return Substitute(team, Eliminate(team, rises), floors);
  }

 private:
  // With w = 1 - inward / pivot, elimination is w <- (1 + outward w) / (1 + inward + outward w).
  // Every term is positive, so nothing cancels.
  struct PivotMap {  // w -> (p w + q) / (r w + 1)
    Real p;
    Real q;
    Real r;

    THEO_TEAM PivotMap After(const PivotMap& first) const {
      const Real scale = numerics::Reciprocal(r * first.q + 1);
      return {(p * first.p + q * first.r) * scale, (p * first.q + q) * scale,
              (r * first.p + first.r) * scale};
    }
  };

  struct FloorMap {  // x -> max(floor, offset + span * x), with the span kept in Factors.
    Real floor;
    Real offset;
  };

  struct Factors {
    Column inward;  // The matrix's entries over the pivot, innermost node first.
    Column outward;
    std::array<Real, kLevels<Team>> inward_span;  // Their products over 2^level lanes.
    std::array<Real, kLevels<Team>> outward_span;
  };

  // The index of the k-th node from the inside.
  THEO_TEAM static constexpr int Index(int k) { return kMirrored ? kCount - 1 - k : k; }

  THEO_TEAM static numerics::Coupling<Real> Oriented(const Couplings& couplings, int k) {
    const numerics::Coupling<Real> own = couplings[Index(k)];
    return kMirrored ? numerics::Coupling<Real>{own.upper, own.lower} : own;
  }

  template <class T>
  THEO_TEAM static T FromInside(Team& team, const T& x, int distance) {
    return kMirrored ? team.FromAbove(x, distance) : team.FromBelow(x, distance);
  }

  template <class T>
  THEO_TEAM static T FromOutside(Team& team, const T& x, int distance) {
    return kMirrored ? team.FromBelow(x, distance) : team.FromAbove(x, distance);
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
      const Real scale = numerics::Reciprocal(s);  // Often enough that float cannot overflow.
      p *= scale;
      q *= scale;
      r *= scale;
      s = 1;
    }
    return {p, q, r};
  }

  THEO_TEAM static void Factor(Factors& f, const Couplings& couplings, Real slack) {
    f.inward_span[0] = f.outward_span[0] = 1;
    THEO_UNROLL for (int k = kCount - 1; k >= 0; --k) {
      const auto [inward, outward] = Oriented(couplings, k);
      const Real kept = 1 + outward * slack;
      const Real scale = numerics::Reciprocal(kept + inward);
      slack = kept * scale;
      f.inward_span[0] *= f.inward[k] = inward * scale;
      f.outward_span[0] *= f.outward[k] = outward * scale;
    }
  }

  // Returns y, innermost node first.
  THEO_TEAM Lanes<Team, Column> Eliminate(Team& team, const Lanes<Team, Rises>& rises) const {
    auto y = team.Each(
        [](const Factors& f, const Rises& rise) {
          Column own;
          THEO_UNROLL for (int k = kCount - 1; k >= 0; --k) {
            const int j = Index(k);
            const Real source = kMirrored ? f.inward[k] * rise[j + 1] - f.outward[k] * rise[j]
                                          : f.outward[k] * rise[j + 1] - f.inward[k] * rise[j];
            own[k] = k + 1 < kCount ? source + f.outward[k] * own[k + 1] : source;
          }
          return own;
        },
        factors_, rises);
    auto carry = NodeAt(team, y, 0);
    THEO_UNROLL for (int level = 0; level < kLevels<Team>; ++level) {
      team.Each([level](Real& own, const Factors& f,
                        Real outer) { own += f.outward_span[level] * outer; },
                carry, factors_, FromOutside(team, carry, 1 << level));
    }
    team.Each(
        [](Column& own, const Factors& f, Real outer) {
          Real share = 1;  // The same at every step, so the compiler keeps these products.
          THEO_UNROLL for (int k = kCount - 1; k >= 0; --k) {
            share *= f.outward[k];
            own[k] += share * outer;
          }
        },
        y, factors_, FromOutside(team, carry, 1));
    return y;
  }

  THEO_TEAM Lanes<Team, Column> Substitute(Team& team, const Lanes<Team, Column>& y,
                                           const Lanes<Team, Column>& floors) const {
    using numerics::Max;
    auto map = team.Each(
        [](const Factors& f, const Column& own, const Column& floor) {
          FloorMap m = {floor[Index(0)], own[0]};
          THEO_UNROLL for (int k = 1; k < kCount; ++k) {
            m = {Max(floor[Index(k)], own[k] + f.inward[k] * m.floor),
                 own[k] + f.inward[k] * m.offset};
          }
          return m;
        },
        factors_, y, floors);
    THEO_UNROLL for (int level = 0; level < kLevels<Team>; ++level) {
      team.Each(
          [level](FloorMap& own, const Factors& f, const FloorMap& inner) {
            const Real span = f.inward_span[level];
            own = {Max(own.floor, own.offset + span * inner.floor),
                   own.offset + span * inner.offset};
          },
          map, factors_, FromInside(team, map, 1 << level));
    }
    const auto outermost = team.Each([](const FloorMap& m) { return Max(m.floor, m.offset); }, map);
    return team.Each(
        [](const Factors& f, const Column& own, const Column& floor, Real last) {
          Column x;
          THEO_UNROLL for (int k = 0; k < kCount; ++k) {
            x[Index(k)] = last = Max(floor[Index(k)], own[k] + f.inward[k] * last);
          }
          return x;
        },
        factors_, y, floors, FromInside(team, outermost, 1));
  }

  Lanes<Team, Factors> factors_{};
};

}  // namespace theo::cuda
