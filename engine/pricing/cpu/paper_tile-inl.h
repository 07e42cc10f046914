// Scheme::kPaper on a tile, by the Thomas algorithm. Highway includes this once per target.
#if defined(THEO_ENGINE_PRICING_CPU_PAPER_TILE_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef THEO_ENGINE_PRICING_CPU_PAPER_TILE_INL_H_
#undef THEO_ENGINE_PRICING_CPU_PAPER_TILE_INL_H_
#else
#define THEO_ENGINE_PRICING_CPU_PAPER_TILE_INL_H_
#endif

#include <algorithm>
#include <span>

#include "engine/pricing/cpu/row-inl.h"
#include "engine/pricing/cpu/solvers.h"
#include "engine/pricing/numerics/paper_scheme.h"

HWY_BEFORE_NAMESPACE();
namespace theo::cpu::HWY_NAMESPACE {

class PaperTile {
 public:
  void Solve(std::span<const numerics::Problem* const> problems,
             std::span<numerics::Solution> solutions) {
    const int count = static_cast<int>(problems.size());
    size_ = problems[0]->paper.price;
    int steps = 0;
    for (int lane = 0; lane < kTileWidth; ++lane) {
      const numerics::Problem& problem = *problems[std::min(lane, count - 1)];
      schemes_[lane] = Scheme::Of(problem);
      steps = std::max<int>(steps, problem.paper.time);
    }
    Factor();
    // A lane is read when its own steps are done, and then marches on unheeded.
    for (int step = 1; step <= steps; ++step) {
      Step();
      for (int lane = 0; lane < count; ++lane) {
        if (problems[lane]->paper.time == step) solutions[lane] = ReadOut(lane, *problems[lane]);
      }
    }
  }

 private:
  using Scheme = numerics::PaperScheme<float>;

  // As in the GPU's solver, values are kept times `scale`, the reciprocal of the pivot.
  struct Node {
    Cells value;
    Cells partial;
    Cells lower;
    Cells upper;
    Cells twice_scale;
  };

  void Factor() {
    Cells variance;
    Cells drift;
    Cells edge_diagonal;
    for (int lane = 0; lane < kTileWidth; ++lane) {
      variance[lane] = schemes_[lane].variance;
      drift[lane] = schemes_[lane].drift;
      edge_diagonal[lane] = schemes_[lane].edge_diagonal;
    }
    const Scheme shared = schemes_[0];
    Row upper = Row::Of(0.F);
    for (int i = 0; i < size_; ++i) {
      Node& node = nodes_[i];
      const auto place = static_cast<float>(i);
      ForEachLane([&](int lane) {
        const Scheme scheme = {
            .variance = variance[lane], .drift = drift[lane], .last = shared.last};
        const numerics::MatrixRow<float> row = scheme.Row(place);
        node.lower[lane] = row.lower;
        node.partial[lane] = row.diagonal;
        node.upper[lane] = row.upper;
      });
      if (i == 0) node.partial = edge_diagonal;
      const Row lower = Row::Of(node.lower);
      const Row scale = Row::Of(1.F) / NegMulAdd(lower, upper, Row::Of(node.partial));
      upper = Row::Of(node.upper) * scale;
      upper.StoreTo(node.upper);
      (lower * scale).StoreTo(node.lower);
      (scale + scale).StoreTo(node.twice_scale);
      (scale * Row::Of(shared.Payoff(place))).StoreTo(node.value);
    }
  }

  void Step() {
    const std::span<Node> nodes(nodes_, size_);
    Row x = Row::Of(0.F);
    for (Node& node : nodes) {
      x = MulAdd(Row::Of(node.lower), x, Row::Of(node.value));
      x.StoreTo(node.partial);
    }
    x = Row::Of(0.F);
    for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) {
      x = MulAdd(Row::Of(node->upper), x, Row::Of(node->partial));
      (Row::Of(node->twice_scale) * x - Row::Of(node->value)).StoreTo(node->value);
    }
  }

  numerics::Solution ReadOut(int lane, const numerics::Problem& problem) const {
    const bool greeks = problem.output != numerics::Output::kPrice;
    return schemes_[lane].ReadOut(problem, greeks, [&](float place) {
      float sum = 0;
      const int below = static_cast<int>(place);
      for (int i = below; i < std::min(below + 2, size_); ++i) {
        const float value = 2 * nodes_[i].value[lane] / nodes_[i].twice_scale[lane];
        sum += value * Scheme::Weight(static_cast<float>(i), place);
      }
      return sum;
    });
  }

  Node nodes_[numerics::kPaperMaxPriceSteps];
  Scheme schemes_[kTileWidth];
  int size_ = 0;
};

}  // namespace theo::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
