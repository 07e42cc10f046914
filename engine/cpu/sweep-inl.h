// The Brennan-Schwartz sweep on a tile. Highway includes this once per target.
#if defined(THEO_ENGINE_CPU_SWEEP_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef THEO_ENGINE_CPU_SWEEP_INL_H_
#undef THEO_ENGINE_CPU_SWEEP_INL_H_
#else
#define THEO_ENGINE_CPU_SWEEP_INL_H_
#endif

#include "engine/cpu/row-inl.h"

HWY_BEFORE_NAMESPACE();
namespace theo::cpu::HWY_NAMESPACE {

// Solves (1 - L) x = L values by the Thomas algorithm, eliminating towards node 0 ("inward") and
// substituting away from it; kMirrored swaps the ends. A caller that raises each x to a floor as
// it is found solves the exercise problem exactly, if the exercised nodes reach the inner end.
template <class Real, int kMaxNodes, bool kMirrored>
class Sweep {
 public:
  using Reals = Row<Real>;

  // Write each node's entries of L here, then call Factor.
  Cells<Real>& lower(int node) { return kMirrored ? nodes_[node].outward : nodes_[node].inward; }
  Cells<Real>& upper(int node) { return kMirrored ? nodes_[node].inward : nodes_[node].outward; }

  // The pivot is kept as a sum of positive terms, so that nothing cancels.
  void Factor(int size) {
    size_ = size;
    const Reals one = Reals::Of(Real{1});
    Reals slack = one;
    for (int k = size - 1; k >= 0; --k) {
      Node& node = nodes_[Index(k, size)];
      const Reals inward = Reals::Of(node.inward);
      const Reals outward = Reals::Of(node.outward);
      const Reals kept = MulAdd(outward, slack, one);
      const Reals scale = one / (kept + inward);
      slack = kept * scale;
      (inward * scale).StoreTo(node.inward);
      (outward * scale).StoreTo(node.outward);
    }
  }

  // Calls settle(node, x) outward, and goes on from what that returns. It may change values[node].
  template <class Settle>
  HWY_INLINE void Solve(const Cells<Real>* values, Settle settle) {
    const int size = size_;
    Reals x = Reals::Of(Real{0});
    Reals outward_rise = x;
    Reals value = Reals::Of(values[Index(size - 1, size)]);
    for (int k = size - 1; k > 0; --k) {
      Node& node = nodes_[Index(k, size)];
      const Reals inner = Reals::Of(values[Index(k - 1, size)]);
      const Reals inward_rise = value - inner;
      const Reals outward = Reals::Of(node.outward);
      x = MulAdd(outward, x,
                 NegMulAdd(Reals::Of(node.inward), inward_rise, outward * outward_rise));
      x.StoreTo(node.partial);
      outward_rise = inward_rise;
      value = inner;
    }
    x = settle(Index(0, size), Reals::Of(Real{0}));
    for (int k = 1; k < size; ++k) {
      const Node& node = nodes_[Index(k, size)];
      x = settle(Index(k, size), MulAdd(Reals::Of(node.inward), x, Reals::Of(node.partial)));
    }
  }

 private:
  struct Node {
    Cells<Real> inward;
    Cells<Real> outward;
    Cells<Real> partial;
  };

  // The k-th node from the inside.
  static int Index(int k, int size) { return kMirrored ? size - 1 - k : k; }

  Node nodes_[kMaxNodes];
  int size_ = 0;
};

}  // namespace theo::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
