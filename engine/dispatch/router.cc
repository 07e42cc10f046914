#include "engine/dispatch/router.h"

#include <algorithm>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "engine/dispatch/task.h"
#include "engine/pricing/job.h"

namespace theo::dispatch {
namespace {

using pricing::Method;
using pricing::Scheme;

constexpr int kLargestTrial = 2048;

struct Trial {
  const char* name;
  Method method;
  Scheme scheme;
  int32_t style;
};

constexpr std::array<Trial, 4> kTrials = {{
    {"standard", Method::kStandard, Scheme::kStandard, pricing::kAmerican},
    {"precise", Method::kPrecise, Scheme::kFine, pricing::kAmerican},
    {"paper", Method::kPaper, Scheme::kPaper, pricing::kEuropean},
    {"closed form", Method::kClosedForm, Scheme::kAnalytic, pricing::kEuropean},
}};

void FillWithPuts(const Trial& trial, size_t count, pricing::Batch& batch) {
  const std::vector<int32_t> types(count, pricing::kPut);
  const std::vector<int32_t> styles(count, trial.style);
  const std::vector<double> strikes(count, 100);
  const std::vector<double> years(count, 0.3);
  const std::vector<double> vols(count, 0.25);
  std::vector<int32_t> statuses(count);
  pricing::Job job(
      {.market = {.spot = 100, .rate = 0.05},
       .contracts = {.types = types, .styles = styles, .strikes = strikes, .years = years},
       .vols = vols,
       .settings = {.method = trial.method}},
      {.statuses = statuses});
  batch.Clear();
  job.Fill(batch, numerics::kInfinity);
}

absl::StatusOr<Clock::duration> BestTime(pricing::PricingBackend& backend,
                                         const pricing::Batch& batch) {
  Clock::duration best = Clock::duration::max();
  for (int run = 0; run < 5; ++run) {
    const Time start = Clock::now();
    if (absl::Status status = pricing::SolveAndWait(backend, batch); !status.ok()) return status;
    best = std::min(best, Clock::now() - start);
  }
  return best;
}

}  // namespace

absl::StatusOr<Crossovers> Calibrate(pricing::PricingBackend& cpu, pricing::PricingBackend& device,
                                     pricing::Batch& batch) {
  Crossovers crossovers;
  for (const Trial& trial : kTrials) {
    Crossover& crossover = crossovers[static_cast<int>(trial.scheme)];
    crossover.cost = numerics::kInfinity;
    for (int count = 1; count <= kLargestTrial; count *= 2) {
      FillWithPuts(trial, count, batch);
      const auto on_device = BestTime(device, batch);
      if (!on_device.ok()) return on_device.status();
      const auto on_cpu = BestTime(cpu, batch);
      if (!on_cpu.ok()) return on_cpu.status();
      if (*on_device >= *on_cpu) continue;
      // The CPU won at half this size, so the crossover is put midway.
      crossover = count == 1 ? Crossover{} : Crossover{(3 * count + 3) / 4, 0.75 * batch.cost()};
      break;
    }
  }
  return crossovers;
}

std::string Describe(const Crossovers& crossovers) {
  return absl::StrJoin(kTrials, ", ", [&](std::string* out, const Trial& trial) {
    const Crossover& crossover = crossovers[static_cast<int>(trial.scheme)];
    absl::StrAppend(out, trial.name,
                    crossover.cost == numerics::kInfinity
                        ? " never"
                        : absl::StrCat(" from ", std::max(crossover.options, 1)));
  });
}

bool Router::PrefersDevice(const pricing::Batch& batch) const {
  if (degraded()) return false;
  double share = 0;
  for (const Trial& trial : kTrials) {
    const double cost = batch.cost(trial.scheme);
    if (cost > 0) share += cost / crossovers_[static_cast<int>(trial.scheme)].cost;
  }
  return share >= 1;
}

}  // namespace theo::dispatch
