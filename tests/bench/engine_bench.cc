#include <array>
#include <memory>

#include "cuda_kernels/pricing/cuda_device.h"
#include "tests/bench/benchmarks.h"
#include "tests/bench/workloads.h"
#include "tests/support/pricer.h"

namespace theo::bench {
namespace {

// Everything counts: checking the inputs, the launch, the solve, and writing the results.
Json HostToHost(testing::Pricer& pricer, testing::Chain& chain, int runs) {
  const std::vector<double> seconds = TimeRuns(runs, [&] { pricer.Run(chain); });
  const std::span<const OptionStatus> statuses = chain.out().statuses;
  return {{"options", statuses.size()},
          {"ok", std::count(statuses.begin(), statuses.end(), OptionStatus::kOk)},
          {"p50_us", 1e6 * seconds[runs / 2]},
          {"p99_us", 1e6 * seconds[runs * 99 / 100]}};
}

Json ImpliedVols(testing::Pricer& pricer, QuotedChain quoted, int runs) {
  std::vector<double> last;
  const auto time = [&] {
    testing::Chain chain(quoted.options);
    chain.Imply(quoted.mids, last);
    Json figures = HostToHost(pricer, chain, runs);
    if (last.empty()) last.assign(chain.out().prices.begin(), chain.out().prices.end());
    return figures;
  };
  Json figures;
  figures["aapl_implied_vols"] = time();
  figures["again_from_the_last_vols"] = time();
  for (Option& option : quoted.options) option.spot += 0.01;
  figures["from_those_after_a_tick_of_a_cent"] = time();
  return figures;
}

// The same work without the engine, a step at a time.
Json Phases(pricing::Device& device, testing::Chain& chain) {
  const auto batch = device.NewBatch().value();
  const auto backend = device.NewBackend(pricing::Priority::kInteractive).value();
  constexpr std::array kNames = {"pose_us", "launch_us", "wait_us", "collect_us"};
  std::array<std::vector<double>, kNames.size()> seconds;
  for (int run = 0; run < 1001; ++run) {
    pricing::Batcher batcher = chain.NewBatcher();
    batch->Clear();
    seconds[0].push_back(MedianSeconds(1, [&] { batcher.Fill(*batch, kInfinity); }));
    seconds[1].push_back(MedianSeconds(1, [&] { backend->Start(*batch).IgnoreError(); }));
    seconds[2].push_back(MedianSeconds(1, [&] {
      while (!backend->Poll().value()) {
      }
    }));
    seconds[3].push_back(MedianSeconds(1, [&] { batcher.Collect(*batch); }));
  }
  Json figures;
  for (size_t i = 0; i < kNames.size(); ++i) {
    std::sort(seconds[i].begin(), seconds[i].end());
    figures[kNames[i]] = 1e6 * seconds[i][seconds[i].size() / 2];
  }
  return figures;
}

}  // namespace

Json InProcess(const std::string& backend) {
  const auto device = backend == "cpu" ? nullptr : cuda::OpenDevice(0);
  if (!device.ok()) return {{"skipped", std::string(device.status().message())}};
  testing::Pricer pricer = testing::Pricer::Open(*device != nullptr ? "cuda" : "cpu").value();
  const int runs = *device != nullptr ? 2000 : 100;

  Json figures = {{"on", *device != nullptr ? (*device)->name() : "the CPU"}};
  const auto time = [&](const char* name, testing::Chain& chain) {
    figures[name] = HostToHost(pricer, chain, runs);
    if (*device != nullptr) figures[name].update(Phases(**device, chain));
  };
  const auto add = [&](const char* name, const std::vector<Option>& options,
                       const Settings& settings, const Columns& columns) {
    testing::Chain chain(options, settings, columns);
    time(name, chain);
  };
  add("one_put_paper", PaperPuts(1), kPaper, testing::kPriceOnly);
  add("puts_paper", PaperPuts(1000), kPaper, testing::kPriceOnly);
  add("puts_standard", PaperPuts(1000), {}, testing::kPriceOnly);
  add("american_puts", AmericanPuts(1000, false), {}, testing::kGridGreeks);
  if (const std::optional<QuotedChain> aapl = AaplChain()) {
    add("aapl_prices", aapl->options, {}, testing::kGridGreeks);
    testing::Chain clocked(aapl->options, {}, testing::kGridGreeks);
    Market& market = clocked.market();
    market.valuation_time = absl::FromCivil(absl::CivilHour(2019, 8, 23, 19), absl::UTCTimeZone());
    market.calendar = Calendar::Named("XNYS").value();
    time("aapl_with_a_calendar", clocked);
    market.events = {{.years = 68.1 / 365, .move = 0.05}, {.years = 158.1 / 365, .move = 0.05}};
    time("aapl_with_a_calendar_and_two_events", clocked);
    figures.update(ImpliedVols(pricer, *aapl, runs / 10));
  } else {
    figures["aapl"] = "skipped: the shared folder's chains are absent";
  }
  return figures;
}

}  // namespace theo::bench
