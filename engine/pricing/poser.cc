#include "engine/pricing/poser.h"

#include <algorithm>
#include <array>
#include <utility>

#include "engine/pricing/bumps.h"
#include "engine/pricing/choosers.h"
#include "engine/pricing/contract_reader.h"
#include "engine/pricing/extremes.h"

namespace theo::pricing {
namespace {

constexpr size_t kBlockSize = 512;
constexpr size_t kLeastQuickBlock = 32;

template <class Chooser>
class Poser {
 public:
  Poser(const Request& request, const Scenario& scenario, double budget, Batch& batch)
      : request_(request),
        scenario_(scenario),
        reader_(request, scenario),
        chooser_(request, scenario),
        stride_(ProblemsPerOption(request.columns)),
        budget_(budget),
        batch_(batch) {}

  size_t Pose(size_t first, std::span<int32_t> statuses) {
    const size_t most = std::min(statuses.size(), batch_.room().size() / stride_);
    size_t count = 0;
    while (count < most && batch_.cost() < budget_) {
      const std::span<int32_t> block = statuses.subspan(count, std::min(most - count, kBlockSize));
      count += PoseAtOnce(first + count, block) ? block.size() : PoseEach(first + count, block);
    }
    return count;
  }

 private:
  size_t PoseEach(size_t first, std::span<int32_t> statuses) {
    size_t count = 0;
    for (; count < statuses.size() && batch_.cost() < budget_; ++count) {
      Problem* problems = batch_.room().data();
      OptionStatus status = reader_.Read(first + count, *problems);
      if (status == OptionStatus::kOk) status = chooser_.Choose(*problems);
      if (stride_ > 1) PoseBumps(request_, scenario_.events, problems);
      statuses[count] = static_cast<int32_t>(status);
      for (int k = 0; k < stride_; ++k) batch_.Commit(1, CostOf(problems[k]));
    }
    return count;
  }

  // Checking each option costs as much as the paper's whole solve on a GPU. Where a block's options
  // differ only in type, strike, years and vol, and every corner of that box is priced alike, so is
  // every option in it, and they are just copied. The problems are those that PoseEach would write.
  bool PoseAtOnce(size_t first, std::span<int32_t> statuses) {
    const Contracts& all = request_.contracts;
    const size_t count = statuses.size();
    if (count < kLeastQuickBlock || stride_ > 1 || all.years.empty() || !all.spots.empty() ||
        !all.rates.empty() || !all.yields.empty()) {
      return false;
    }
    const auto types = all.types.subspan(first, count);
    const auto strikes = all.strikes.subspan(first, count);
    const auto years = all.years.subspan(first, count);
    const auto vols = request_.vols.subspan(first, count);
    const auto [low_type, high_type] = Extremes(types);
    const auto [low_style, high_style] =
        all.styles.empty() ? std::array{0, 0} : Extremes(all.styles.subspan(first, count));
    Problem lead;
    if (low_type < kPut || high_type > kCall || low_style != high_style ||
        reader_.Read(first, lead) != OptionStatus::kOk) {
      return false;
    }

    std::array<Problem, 2> alike = {lead, lead};  // A put and a call.
    const Box box = {Bounds(strikes), Bounds(years), Bounds(vols)};
    double cost = 0;
    for (int32_t type = low_type; type <= high_type; ++type) {
      Problem& problem = alike[type - kPut];
      problem.call = type == kCall;
      if (!ChooseForBox(box, problem)) return false;
      cost = std::max(cost, CostOf(problem) * static_cast<double>(count));
    }
    if (batch_.cost() + cost > budget_ ||
        alike[low_type - kPut].kind() != alike[high_type - kPut].kind())
      return false;

    Problem* problems = batch_.room().data();
    const Chooser chooser = chooser_;  // A copy, which the stores below cannot alias.
    const double years_passed = scenario_.years_passed;
    const double vol_shift = scenario_.vol_shift;
    for (size_t i = 0; i < count; ++i) {
      Problem& problem = problems[i] = alike[types[i] - kPut];
      problem.strike = strikes[i];
      problem.years = years[i] - years_passed;
      problem.vol = vols[i] + vol_shift;
      chooser.SetSteps(problem);
    }
    std::fill(statuses.begin(), statuses.end(), static_cast<int32_t>(OptionStatus::kOk));
    batch_.Commit(static_cast<int>(count), cost);
    return true;
  }

  struct Box {
    std::array<double, 2> strikes;
    std::array<double, 2> years;
    std::array<double, 2> vols;
  };

  // On success `problem` is the last corner, which has the longest life.
  bool ChooseForBox(const Box& box, Problem& problem) {
    const Problem inputs = problem;
    for (int corner = 0; corner < 8; ++corner) {
      const Problem last = std::exchange(problem, inputs);
      const double vol = box.vols[corner & 1];
      problem.vol = vol + scenario_.vol_shift;
      problem.strike = box.strikes[corner >> 1 & 1];
      problem.years = box.years[corner >> 2] - scenario_.years_passed;
      if (!IsPositive(vol) || !IsPositive(problem.vol) || !IsPositive(problem.strike) ||
          !IsPositive(problem.years) || chooser_.Choose(problem) != OptionStatus::kOk ||
          problem.scheme != Chooser::kQuickScheme) {
        return false;
      }
      if (corner > 0 &&
          (problem.event_count != last.event_count || problem.exercise != last.exercise))
        return false;
    }
    return true;
  }

  const Request& request_;
  const Scenario& scenario_;
  ContractReader reader_;
  Chooser chooser_;
  int stride_;
  double budget_;
  Batch& batch_;
};

}  // namespace

size_t Pose(const Request& request, const Scenario& scenario, size_t first,
            std::span<int32_t> statuses, double budget, Batch& batch) {
  return request.settings.method == Method::kPaper
             ? Poser<PaperChooser>(request, scenario, budget, batch).Pose(first, statuses)
             : Poser<ModelChooser>(request, scenario, budget, batch).Pose(first, statuses);
}

}  // namespace theo::pricing
