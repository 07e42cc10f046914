// A whole step of one tile, in one pass over memory. The CPU and the GPU both run this source.
//
// A tile is worked by a `Team` with a lane for each cell of its cross-section, which includes a rim
// of kReach cells. In 3-D the team marches along the last axis: as it loads layer n, it accelerates
// layer n - 1 and transports layer n - 2. A Team has
//
//   Window<kParts, kAges, kSharedAges>   An array of values for each lane and each of the last
//                                        kAges layers, with Turn() to age them, Set(lane, values)
//                                        for age 0 and Own(lane, age). Near(lane, age) reads any
//                                        lane's, for age < kSharedAges and after a Sync().
//   Each(rim, work)                      Calls work(lane) at least for the lanes that are `rim` or
//                                        more cells inside. Others may see and make garbage.
//   width()                              The distance between lanes along axis 1.
//   Load(layer, cells)                   Sets each lane's cell.
//   Store(layer, cells, paces)           Writes the tile's own cells out, and notes their verdict.
#pragma once

#include <array>

#include "engine/gas/scheme.h"
#include "engine/gas/sweep.h"

namespace theo::gas {

template <class Real, int kRank, bool kViscous, class Team>
class TileStep {
  // The age of the layer that a stage works on, between the layers before and after it.
  static constexpr int kMiddle = kRank == 3 ? 1 : 0;
  static constexpr int kAges = 2 * kMiddle + 1;
  static constexpr int kFlat = kRank == 3 ? 2 : kRank;  // The axes across the lanes.

  template <int kParts, int kWindowAges, int kSharedAges>
  using Window = typename Team::template Window<kParts, kWindowAges, kSharedAges>;

 public:
  // The reals that a lane keeps in its windows, and those of them that it shares.
  static constexpr int kKeptReals =
      kCellParts * (kMiddle + 2) + 1 + kAges * (int{kFlowParts} + kParticleParts) +
      (kViscous ? kAges * (kMixtureParts + 3 * kFlat) + 3 * kFlat : 0);
  static constexpr int kSharedReals = (kMiddle + 1) * (int{kFlowParts} + kParticleParts) +
                                      (kViscous ? (kMiddle + 1) * kMixtureParts + 3 * kFlat : 0);

  THEO_INLINE TileStep(Team& team, const Constants<Real>& constants, Real time_step)
      : team_(team),
        constants_(constants),
        time_step_(time_step),
        cells_(team),
        flows_(team),
        particles_(team),
        results_(team),
        paces_(team),
        mixtures_(team),
        slopes_(team),
        strains_(team) {}

  THEO_INLINE void Run(Range layers) {
    for (int layer = layers.first - 2 * kMiddle; layer < layers.end + 2 * kMiddle; ++layer) {
      Load(layer);
      if constexpr (kViscous || kRank < 3) team_.Sync();
      if constexpr (kViscous) {
        Differentiate();
        team_.Sync();
      }
      particles_.Turn();
      results_.Turn();
      paces_.Turn();
      if (layer >= layers.first) AccelerateLayer();
      if constexpr (kRank < 3) team_.Sync();
      if (layer >= layers.first + 2 * kMiddle) {
        TransportLayer();
        team_.Store(layer - 2 * kMiddle, results_, paces_);
      }
      if constexpr (kRank == 3) team_.Sync();
    }
  }

 private:
  // A window's values one cell before or after a lane's along an axis, or at it.
  template <class AnyWindow>
  THEO_INLINE auto Beside(const AnyWindow& window, int lane, int axis, int side,
                          int age = kMiddle) const {
    if (side == 0) return window.Own(lane, age);
    if (axis == 2) return window.Own(lane, age - side);
    return window.Near(lane + side * (axis == 0 ? 1 : team_.width()), age);
  }

  THEO_INLINE void Load(int layer) {
    cells_.Turn();
    flows_.Turn();
    mixtures_.Turn();
    team_.Load(layer, cells_);
    team_.Each(0, [&](int lane) THEO_INLINED {
      const Cell<Real> cell = cells_.Own(lane, 0);
      const Flow<Real> flow = FlowOf(cell);
      flows_.Set(lane, flow);
      if constexpr (kViscous) mixtures_.Set(lane, MixtureOf(cell, flow, constants_));
    });
  }

  THEO_INLINE Triple<Real> SlopeAt(int lane, int axis, int age) const {
    const auto at = [&](int side) THEO_INLINED {
      return Facing<Real>{
          Beside(flows_, lane, axis, side, age), Beside(mixtures_, lane, axis, side, age), {}};
    };
    return Slope(axis, at(-1), at(0), at(1), constants_);
  }

  // The slopes across the lanes, with zero for the others.
  THEO_INLINE std::array<Triple<Real>, 3> FlatSlopes(int lane, int age) const {
    const auto values = slopes_.Own(lane, age);
    std::array<Triple<Real>, 3> slopes{};
    THEO_UNROLL_CELL
    for (int i = 0; i < 3 * kFlat; ++i) slopes[i / 3][i % 3] = values[i];
    return slopes;
  }

  // Finds the newest layer's slopes across the lanes, and the middle one's strains for its faces
  // between lanes.
  THEO_INLINE void Differentiate() {
    slopes_.Turn();
    team_.Each(0, [&](int lane) THEO_INLINED {
      std::array<Real, 3 * kFlat> values;
      const auto put = [&](int axis, const Triple<Real>& triple) THEO_INLINED {
        THEO_UNROLL_CELL
        for (int b = 0; b < 3; ++b) values[3 * axis + b] = triple[b];
      };
      THEO_UNROLL_CELL
      for (int axis = 0; axis < kFlat; ++axis) put(axis, SlopeAt(lane, axis, 0));
      slopes_.Set(lane, values);

      std::array<Triple<Real>, 3> slopes = FlatSlopes(lane, kMiddle);
      if constexpr (kRank == 3) slopes[2] = SlopeAt(lane, 2, kMiddle);
      THEO_UNROLL_CELL
      for (int axis = 0; axis < kFlat; ++axis) put(axis, Strain(axis, slopes));
      strains_.Set(lane, values);
    });
  }

  THEO_INLINE Facing<Real> FacingAt(int lane, int axis, int side) const {
    Facing<Real> facing{Beside(flows_, lane, axis, side), {}, {}};
    if constexpr (kViscous) {
      facing.mixture = Beside(mixtures_, lane, axis, side);
      if (axis == 2) {
        facing.strain = Strain(2, FlatSlopes(lane, kMiddle - side));
      } else {
        const auto strains = Beside(strains_, lane, axis, side, 0);
        facing.strain = {strains[3 * axis], strains[3 * axis + 1], strains[3 * axis + 2]};
      }
    }
    return facing;
  }

  THEO_INLINE void AccelerateLayer() {
    team_.Each(1, [&](int lane) THEO_INLINED {
      const auto facing = [&](int axis, int side)
                              THEO_INLINED { return FacingAt(lane, axis, side); };
      particles_.Set(lane, Accelerate<kRank, kViscous>(cells_.Own(lane, kMiddle), facing,
                                                       time_step_, constants_));
    });
  }

  THEO_INLINE void TransportLayer() {
    team_.Each(kReach, [&](int lane) THEO_INLINED {
      const auto particle = [&](int axis, int side)
                                THEO_INLINED { return Beside(particles_, lane, axis, side); };
      results_.Set(lane, Transport<kRank>(particle, time_step_, constants_));
    });
    if (constants_.reaction_rate > 0) {
      team_.Each(kReach, [&](int lane) THEO_INLINED {
        results_.Set(lane, Burn(results_.Own(lane, 0), time_step_, constants_));
      });
      Judge<true>();
    } else {
      Judge<false>();
    }
  }

  template <bool kReacting>
  THEO_INLINE void Judge() {
    team_.Each(kReach, [&](int lane) THEO_INLINED {
      const Cell<Real> cell = results_.Own(lane, 0);
      Real rate = WaveRate<kRank, kViscous>(cell, constants_);
      if constexpr (kReacting) rate += ReactionRate(cell, constants_);
      paces_.Set(lane, {Pace(cell, particles_.Own(lane, kMiddle), rate)});
    });
  }

  Team& team_;
  const Constants<Real> constants_;
  const Real time_step_;
  Window<kCellParts, kMiddle + 1, 0> cells_;
  Window<kFlowParts, kAges, kMiddle + 1> flows_;
  Window<kParticleParts, kAges, kMiddle + 1> particles_;
  Window<kCellParts, 1, 0> results_;
  Window<1, 1, 0> paces_;
  // These come last, as an inviscid step never touches them and has no room for them.
  Window<kMixtureParts, kAges, kMiddle + 1> mixtures_;
  Window<3 * kFlat, kAges, 0> slopes_;
  Window<3 * kFlat, 1, 1> strains_;
};

// Calls work.operator()<kRank, kViscous>() for a sweep's kind.
template <class Real, class Work>
auto WithKind(const Sweep<Real>& sweep, Work work) {
  const auto with_rank = [&]<int kRank>() {
    return sweep.viscous ? work.template operator()<kRank, true>()
                         : work.template operator()<kRank, false>();
  };
  if (sweep.rank == 1) return with_rank.template operator()<1>();
  if (sweep.rank == 2) return with_rank.template operator()<2>();
  return with_rank.template operator()<3>();
}

}  // namespace theo::gas
