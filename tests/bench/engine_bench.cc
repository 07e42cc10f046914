#include <array>
#include <deque>
#include <memory>

#include "cuda_kernels/pricing/cuda_device.h"
#include "tests/bench/benchmarks.h"
#include "tests/bench/lanes.h"
#include "tests/bench/workloads.h"
#include "tests/support/pricer.h"

namespace theo::bench {
namespace {

// Everything counts: checking the inputs, the launch, the solve, and writing the results.
Json HostToHost(Lanes& lanes, std::deque<testing::Chain>& one_chain, int runs) {
  const std::vector<double> seconds = TimeRuns(runs, [&] { lanes.Price(one_chain); });
  const std::span<const int32_t> statuses = one_chain.front().out().statuses;
  return {{"options", statuses.size()},
          {"ok", std::count(statuses.begin(), statuses.end(),
                            static_cast<int32_t>(numerics::OptionStatus::kOk))},
          {"p50_us", 1e6 * seconds[runs / 2]},
          {"p99_us", 1e6 * seconds[runs * 99 / 100]}};
}

// The same work without a lane, a step at a time.
Json Phases(pricing::Device& device, testing::Chain& chain) {
  const auto batch = device.NewBatch().value();
  const auto backend = device.NewBackend(pricing::Priority::kInteractive).value();
  constexpr std::array kNames = {"pose_us", "launch_us", "wait_us", "collect_us"};
  std::array<std::vector<double>, kNames.size()> seconds;
  for (int run = 0; run < 1001; ++run) {
    pricing::Job job = chain.NewJob();
    batch->Clear();
    seconds[0].push_back(MedianSeconds(1, [&] { job.Fill(*batch, numerics::kInfinity); }));
    seconds[1].push_back(MedianSeconds(1, [&] { backend->Start(*batch).IgnoreError(); }));
    seconds[2].push_back(MedianSeconds(1, [&] {
      while (!backend->Poll().value()) {
      }
    }));
    seconds[3].push_back(MedianSeconds(1, [&] { job.Collect(*batch); }));
  }
  Json figures;
  for (size_t i = 0; i < kNames.size(); ++i) {
    std::sort(seconds[i].begin(), seconds[i].end());
    figures[kNames[i]] = 1e6 * seconds[i][seconds[i].size() / 2];
  }
  return figures;
}

}  // namespace

Json Engine(const std::string& backend) {
  const auto device = backend == "cpu" ? nullptr : cuda::OpenDevice(0);
  if (!device.ok()) return {{"skipped", std::string(device.status().message())}};
  Lanes lanes(1, device->get());
  const int runs = *device != nullptr ? 2000 : 100;

  Json figures = {{"on", *device != nullptr ? (*device)->name() : "the CPU"}};
  const auto add = [&](const char* name, const std::vector<Option>& options,
                       const pricing::Settings& settings, const pricing::Columns& columns) {
    std::deque<testing::Chain> chains;
    testing::Chain& chain = chains.emplace_back(options, settings, columns);
    figures[name] = HostToHost(lanes, chains, runs);
    if (*device != nullptr) figures[name].update(Phases(**device, chain));
  };
  add("one_put_paper", PaperPuts(1), kPaper, testing::kPriceOnly);
  add("puts_paper", PaperPuts(1000), kPaper, testing::kPriceOnly);
  add("puts_standard", PaperPuts(1000), {}, testing::kPriceOnly);
  add("american_puts", AmericanPuts(1000, false), {}, testing::kGridGreeks);
  if (const std::optional<QuotedChain> aapl = AaplChain()) {
    add("aapl_prices", aapl->options, {}, testing::kGridGreeks);
    std::deque<testing::Chain> chains;
    testing::Chain& quotes = chains.emplace_back(aapl->options);
    quotes.request().vols = aapl->mids;
    quotes.request().implies_vol = true;
    figures["aapl_implied_vols"] = HostToHost(lanes, chains, runs / 10);
  } else {
    figures["aapl"] = "skipped: the shared folder's chains are absent";
  }
  return figures;
}

}  // namespace theo::bench
