// The build names one instruction set in THEO_INSTRUCTION_SET, and gives Eigen's namespace a name
// of its own for each. Otherwise the linker would keep one set's copy of each template for them
// all. For the same reason nothing here may call an inline function that other files share.
#include "engine/linear/lu_kernels.h"

#include <Eigen/Core>
#include <Eigen/LU>

namespace theo::linear {
namespace {

template <class Real>
auto View(Block<Real> block) {
  using Dense = Eigen::Matrix<Real, Eigen::Dynamic, Eigen::Dynamic>;
  return Eigen::Map<Dense, Eigen::Unaligned, Eigen::OuterStride<>>(
      block.values, block.rows, block.columns, Eigen::OuterStride<>(block.stride));
}

// PartialPivLU takes only square matrices. This is what it calls, as does Eigen's own getrf.
template <class Real>
void Factor(Block<Real> panel, int* swaps) {
  int swap_count = 0;
  Eigen::internal::partial_lu_impl<Real, Eigen::ColMajor, int>::blocked_lu(
      panel.rows, panel.columns, panel.values, panel.stride, swaps, swap_count);
}

template <class Real>
void SolveLower(Block<Real> factors, Block<Real> b) {
  View(factors).template triangularView<Eigen::UnitLower>().solveInPlace(View(b));
}

template <class Real>
void SolveUpper(Block<Real> factors, Block<Real> b) {
  View(factors).template triangularView<Eigen::Upper>().solveInPlace(View(b).col(0));
}

template <class Real>
void SubtractProduct(Block<Real> a, Block<Real> b, Block<Real> c) {
  View(c).noalias() -= View(a) * View(b);
}

}  // namespace

template <class Real, InstructionSet kSet>
LuKernels<Real> LuKernelsFor() {
  return {Factor<Real>, SolveLower<Real>, SolveUpper<Real>, SubtractProduct<Real>};
}

template LuKernels<float> LuKernelsFor<float, InstructionSet::THEO_INSTRUCTION_SET>();
template LuKernels<double> LuKernelsFor<double, InstructionSet::THEO_INSTRUCTION_SET>();

}  // namespace theo::linear
