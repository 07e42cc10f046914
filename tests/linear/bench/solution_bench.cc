#include <stdexcept>

#include "absl/strings/str_cat.h"
#include "engine/linear/solve.h"
#include "tests/linear/bench/parts.h"
#include "tests/linear/systems.h"

namespace theo::bench {
namespace {

using linear::Matrix;
using linear::Method;
using linear::Precision;

// Up to these sizes, LU on 16 cores takes a fraction of a second, and about one.
constexpr int kMaxQuickSize = 4096;
constexpr int kMaxHostLuSize = 8192;

// Every contender solves it, and each x is checked apart from the solver.
class Contest {
 public:
  Contest(int size, double shift)
      : a_(testing::ShiftedRandom(size, shift)), b_(testing::Times(a_, testing::Wavy(size))) {}

  Json Ours(const linear::Settings& settings, linear::Device* gpu) const {
    linear::Result result;
    const double seconds =
        MedianSeconds(runs(), [&] { result = Solve(a_, b_, settings, gpu).value(); });
    Json figures = Checked(result.x, seconds);
    figures["method"] = Name(result.method);
    figures["iterations"] = result.iterations;
    if (!result.note.empty()) figures["note"] = result.note;
    return figures;
  }

  Json Theirs(Baseline& baseline) const {
    std::vector<Baseline::Solution> solutions(runs());
    for (auto& solution : solutions) solution = baseline.SolveByLu(a_, b_);
    std::ranges::sort(solutions, {}, &Baseline::Solution::seconds);
    return Checked(solutions[runs() / 2].x, solutions[runs() / 2].seconds);
  }

 private:
  int runs() const { return a_.size() <= kMaxQuickSize ? 3 : 1; }

  Json Checked(std::span<const double> x, double seconds) const {
    const double residual = testing::RelativeResidual(a_, x, b_);
    if (!(residual <= linear::Settings().tolerance))
      throw std::runtime_error(absl::StrCat("a solve left a residual of ", residual));
    return {{"ms", 1e3 * seconds}, {"relative_residual", residual}};
  }

  Matrix a_;
  std::vector<double> b_;
};

}  // namespace

Json SolutionFigures(const Contenders& contenders, int size) {
  Json figures;
  const Contest easy(size, 2);
  if (contenders.gpu != nullptr) {
    figures["auto_gpu"] = easy.Ours({}, contenders.gpu);
    figures["auto_gpu_mixed"] = easy.Ours({.precision = Precision::kMixed}, contenders.gpu);
    figures["bicgstab_gpu"] = easy.Ours({.method = Method::kBicgstab}, contenders.gpu);
  }
  figures["bicg_cpu"] = easy.Ours({.method = Method::kBicg}, nullptr);
  if (contenders.cuda_libraries != nullptr)
    figures["cusolver_lu"] = easy.Theirs(*contenders.cuda_libraries);
  if (size > kMaxHostLuSize) return figures;
  figures["lu"] = easy.Ours({.method = Method::kLu}, nullptr);
  if (contenders.openblas != nullptr) {
    LetThreadsSleep();
    figures["lapack_lu"] = easy.Theirs(*contenders.openblas);
    LetThreadsSleep();
  }
  if (size > kMaxQuickSize) return figures;
  figures["lu_mixed"] = easy.Ours({.method = Method::kLu, .precision = Precision::kMixed}, nullptr);
  figures["auto_where_bicg_fails"] = Contest(size, 0).Ours({}, contenders.gpu);
  return figures;
}

}  // namespace theo::bench
