#include <cmath>

#include "tests/bench/benchmarks.h"
#include "tests/bench/workloads.h"
#include "tests/reference/reference.h"
#include "tests/support/pricer.h"

namespace theo::bench {
namespace {

using testing::Result;

// As shares of max(spot, strike).
template <class Truth>
Json Gaps(const std::vector<Option>& options, const std::vector<Result>& results,
          const std::vector<Truth>& truth) {
  double worst = 0;
  double squares = 0;
  for (size_t i = 0; i < options.size(); ++i) {
    if (!results[i].ok()) return {{"error", "an option was not priced"}};
    const double error = std::abs(results[i].price - truth[i].price) / options[i].size();
    worst = std::max(worst, error);
    squares += error * error;
  }
  return {{"options", options.size()},
          {"worst", worst},
          {"rms", std::sqrt(squares / static_cast<double>(options.size()))}};
}

}  // namespace

Json Errors(const std::string& backend) {
  auto pricer = testing::Pricer::Open(backend == "cpu" ? "cpu" : "cuda");
  if (!pricer.ok()) return {{"skipped", std::string(pricer.status().message())}};
  Json figures;
  for (const char* name : {"accuracy_set.csv", "published.csv", "hard_cases.csv"}) {
    const testing::Table table = testing::ReadTable(name);
    figures[name] = {
        {"standard", Gaps(table.options, pricer->Value(table.options), table.expected)},
        {"precise", Gaps(table.options, pricer->Value(table.options, kPrecise), table.expected)}};
  }

  testing::Draw draw(1);
  std::vector<Option> options = testing::Many(20'000, [&] { return draw.Ordinary(); });
  testing::Pricer cpu = *testing::Pricer::Open("cpu");
  const std::vector<Result> standard = pricer->Value(options);
  figures["random_against_precise"] = Gaps(options, standard, cpu.Value(options, kPrecise));
  if (backend != "cpu") figures["random_against_cpu"] = Gaps(options, standard, cpu.Value(options));

  std::vector<testing::Values> exact;
  for (Option& option : options) {
    option.american = false;
    option.dividends.clear();
    exact.push_back(reference::ClosedForm(option));
  }
  figures["europeans_against_closed_form"] = Gaps(options, pricer->Value(options), exact);
  return figures;
}

}  // namespace theo::bench
