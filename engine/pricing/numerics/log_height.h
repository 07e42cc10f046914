// The coordinate in which the fine grid lays out its nodes.
#pragma once

#include "engine/base/real.h"

namespace theo::numerics {

// A function of z (see Carry) that is 0 at the spot. It is log z unless the nodes close in on the
// floor that cash dividends leave, in one of two ways:
//
// - log(z - origin), which has no nodes under `origin`;
// - log z + asinh((z - focus) / width), which has nodes on both sides of `focus`, and wider cells
//   elsewhere.
struct LogHeight {
  double origin = 0;
  double focus = 0;

  THEO_INLINE bool plain() const { return origin == 0 && focus == 0; }

  THEO_INLINE double At(double z) const {
    return std::log(focus > 0 ? Height(z) / Height(1) : (z - origin) / (1 - origin));
  }

  THEO_INLINE double Slope(double z) const {
    return 1 / (z - origin) + (focus > 0 ? 1 / Distance(z) : 0);
  }

  THEO_INLINE double Curvature(double z) const {
    const double distance = Distance(z);
    return -1 / ((z - origin) * (z - origin)) -
           (focus > 0 ? (z - focus) / (distance * distance * distance) : 0);
  }

  // The z - 1 at which At is `log_height`.
  THEO_INLINE double Node(double log_height) const {
    const double grown = Expm1(log_height);
    if (focus == 0 || log_height == 0) return (1 - origin) * grown;
    const double height = Height(1) * (1 + grown);
    const double spread = width() * width() + 2 * height;
    return height * (focus + std::sqrt(focus * focus + spread)) / spread - 1;
  }

 private:
  THEO_INLINE double width() const { return 0.05 * focus; }

  THEO_INLINE double Distance(double z) const {
    return std::sqrt((z - focus) * (z - focus) + width() * width());
  }

  THEO_INLINE double Height(double z) const { return z * (z - focus + Distance(z)); }
};

}  // namespace theo::numerics
