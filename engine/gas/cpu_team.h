// The Team of tile.h on one core: a lane is a pass of a loop, which the compiler vectorises.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <type_traits>

#include "engine/gas/clock.h"
#include "engine/gas/sweep.h"

namespace theo::gas {

// A tile's windows take about 0.8 MB, to stay in a core's second-level cache.
template <class Real>
struct CpuTileShape {
  static constexpr int kBatch = 64 / sizeof(Real);  // Loops run over whole cache lines.
  static constexpr int kLanes = 170 * kBatch;
  static constexpr int kWidth = 8 * kBatch + 2 * kReach;  // The most lanes along axis 0 of several.
  // Lanes on the rim read past the ends of an array.
  static constexpr int kMargin = 9 * kBatch;
  static constexpr int kPitch = kLanes + kMargin;
};

template <class Real, int kRank>
class CpuTeam {
  using Shape = CpuTileShape<Real>;

 public:
  template <int kParts, int kAges, int /*kSharedAges*/>
  class Window {
   public:
    THEO_INLINE explicit Window(CpuTeam& team) {
      for (Real*& layer : layers_) {
        layer = team.free_;
        team.free_ += kParts * Shape::kPitch;
      }
    }

    THEO_INLINE void Turn() {
      Real* oldest = layers_[kAges - 1];
      for (int age = kAges - 1; age > 0; --age) layers_[age] = layers_[age - 1];
      layers_[0] = oldest;
    }

    THEO_INLINE Real* Part(int part, int age = 0) const {
      return layers_[age] + part * Shape::kPitch;
    }

    THEO_INLINE void Set(int lane, const std::array<Real, kParts>& values) {
      THEO_UNROLL_CELL
      for (int part = 0; part < kParts; ++part) Part(part)[lane] = values[part];
    }

    THEO_INLINE std::array<Real, kParts> Own(int lane, int age) const {
      std::array<Real, kParts> values;
      THEO_UNROLL_CELL
      for (int part = 0; part < kParts; ++part) values[part] = Part(part, age)[lane];
      return values;
    }

    THEO_INLINE std::array<Real, kParts> Near(int lane, int age) const { return Own(lane, age); }

   private:
    std::array<Real*, kAges> layers_;
  };

  // `scratch` has an array of Shape::kPitch for each real that a lane keeps, and one more.
  CpuTeam(const Sweep<Real>& sweep, const Extent& tile, Real* scratch)
      : sweep_(sweep),
        tile_(tile),
        width_(tile[0].count() + 2 * kReach),
        height_(tile[1].count() + 2 * kRowRim),
        free_(scratch + Shape::kMargin),
        verdict_{sweep.inflow_rate} {}

  THEO_INLINE int width() const { return width_; }
  const Verdict& verdict() const { return verdict_; }
  void Sync() const {}

  template <class Work>
  THEO_INLINE void Each(int rim, Work work) const {
    const int rows = kRank > 1 ? rim : 0;
    const int first = (rows * width_) & -Shape::kBatch;
    const int count = ((height_ - rows) * width_ - first + Shape::kBatch - 1) & -Shape::kBatch;
#pragma GCC ivdep
    for (int i = 0; i < count; ++i) work(first + i);
  }

  template <class Cells>
  THEO_INLINE void Load(int layer, Cells& cells) const {
    const Axis& across = sweep_.axes[0];
    const int left = tile_[0].first - kReach;
    const Range all{left, left + width_};
    const Range inside{Max(all.first, 0), Min(all.end, across.cells)};
    for (int row = 0; row < height_; ++row) {
      const Source start =
          sweep_.axes[2].Locate(layer) + sweep_.axes[1].Locate(tile_[1].first - kRowRim + row);
      const int lane_of_zero = row * width_ - left;
      const Range copied = start.fixed == 0 ? inside : Range{all.end, all.end};
      for (int part = 0; start.fixed == 0 && part < kCellParts; ++part) {
        std::copy_n(sweep_.source.At(part, start.cell + copied.first), copied.count(),
                    cells.Part(part) + (lane_of_zero + copied.first));
      }
      for (const Range rest : {Range{all.first, copied.first}, Range{copied.end, all.end}}) {
        for (int i = rest.first; i < rest.end; ++i) {
          cells.Set(lane_of_zero + i, sweep_.Load(start + across.Locate(i)));
        }
      }
    }
  }

  template <class Cells, class Paces>
  THEO_INLINE void Store(int layer, const Cells& cells, const Paces& paces) {
    const int count = tile_[0].count();
    for (int row = 0; row < tile_[1].count(); ++row) {
      const int lane = (row + kRowRim) * width_ + kReach;
      const int64_t cell = layer * sweep_.axes[2].stride +
                           (tile_[1].first + row) * sweep_.axes[1].stride + tile_[0].first;
      for (int part = 0; part < kCellParts; ++part) {
        std::copy_n(cells.Part(part) + lane, count, sweep_.target.At(part, cell));
      }
      Note(paces.Part(0) + lane, count, cell);
    }
  }

 private:
  static constexpr int kRowRim = kRank > 1 ? kReach : 0;

  // As unsigned numbers, rates keep their order and flaws exceed them all. That maximum vectorises.
  THEO_INLINE void Note(const Real* paces, int count, int64_t first_cell) {
    using Bits = std::conditional_t<sizeof(Real) == 4, uint32_t, uint64_t>;
    Bits most = 0;
    for (int i = 0; i < count; ++i) most = Max(most, std::bit_cast<Bits>(paces[i]));
    if (const auto rate = std::bit_cast<Real>(most); rate >= 0) {
      verdict_.rate = Max<double>(verdict_.rate, rate);
      return;
    }
    const Real* flawed = std::find_if(paces, paces + count, [](Real pace) { return pace < 0; });
    verdict_.fault = Min(verdict_.fault, FaultOf(*flawed, first_cell + (flawed - paces)));
  }

  const Sweep<Real>& sweep_;
  const Extent tile_;
  const int width_;
  const int height_;
  Real* free_;
  Verdict verdict_;
};

}  // namespace theo::gas
