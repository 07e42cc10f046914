#include "tests/support/pricer.h"

#include <deque>
#include <stdexcept>
#include <thread>
#include <utility>

#include "cuda_kernels/pricing/cuda_device.h"
#include "engine/host/affinity.h"
#include "tests/support/emulated_device.h"

namespace theo::testing {

cpu::CpuPool& SharedCpuPool() {
  static cpu::CpuPool pool(host::UsableCores(), host::UsableCores());
  return pool;
}

absl::StatusOr<Pricer> Pricer::Open(const std::string& backend) {
  Pricer pricer;
  if (backend == "cpu") {
    pricer.batch_ = std::make_unique<pricing::Batch>();
    pricer.backend_ = SharedCpuPool().NewBackend(pricing::Priority::kInteractive);
    return pricer;
  }
  auto device = backend == "cuda" ? cuda::OpenDevice(0) : NewEmulatedDevice();
  if (!device.ok()) return device.status();
  pricer.device_ = *std::move(device);
  pricer.batch_ = pricer.device_->NewBatch().value();
  pricer.backend_ = pricer.device_->NewBackend(pricing::Priority::kInteractive).value();
  return pricer;
}

void Pricer::Run(std::span<pricing::Job> jobs) {
  for (std::vector<pricing::Job*> filled;; filled.clear()) {
    batch_->Clear();
    for (pricing::Job& job : jobs) {
      if (!job.done() && job.Fill(*batch_, numerics::kInfinity)) filled.push_back(&job);
    }
    if (filled.empty()) return;
    absl::StatusOr<bool> done = false;
    if (const absl::Status started = backend_->Start(*batch_); !started.ok()) done = started;
    while (done.ok() && !*done) {
      done = backend_->Poll();
      if (device_ == nullptr) std::this_thread::yield();
    }
    if (!done.ok()) throw std::runtime_error(done.status().ToString());
    for (pricing::Job* job : filled) job->Collect(*batch_);
  }
}

void Pricer::Run(Chain& chain, pricing::SolvedChain* keep) {
  pricing::Job job = chain.NewJob(keep);
  Run({&job, 1});
}

std::vector<Result> Pricer::Value(std::span<const Option> options,
                                  const pricing::Settings& settings,
                                  const pricing::Columns& columns) {
  return RunEach(options, settings, columns, {});
}

Result Pricer::Value(const Option& option, const pricing::Settings& settings,
                     const pricing::Columns& columns) {
  return RunEach({&option, 1}, settings, columns, {})[0];
}

std::vector<Result> Pricer::Imply(std::span<const Option> options, std::span<const double> quotes,
                                  const pricing::Settings& settings) {
  return RunEach(options, settings, kPriceOnly, quotes);
}

std::vector<Result> Pricer::RunEach(std::span<const Option> options,
                                    const pricing::Settings& settings,
                                    const pricing::Columns& columns,
                                    std::span<const double> quotes) {
  std::deque<Chain> chains;
  std::vector<pricing::Job> jobs;
  for (size_t i = 0; i < options.size(); ++i) {
    Chain& chain = chains.emplace_back(options.subspan(i, 1), settings, columns);
    chain.request().implies_vol = !quotes.empty();
    if (!quotes.empty()) chain.request().vols = quotes.subspan(i, 1);
    jobs.push_back(chain.NewJob());
  }
  Run(jobs);
  std::vector<Result> results;
  results.reserve(chains.size());
  for (const Chain& chain : chains) results.push_back(chain.result(0));
  return results;
}

}  // namespace theo::testing
