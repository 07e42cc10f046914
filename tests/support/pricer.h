// Drives jobs through one backend, with no lanes or daemon.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "engine/cpu/cpu_backend.h"
#include "tests/support/chain.h"

namespace theo::testing {

// The one pool of this process, with a worker for each core.
cpu::CpuPool& SharedCpuPool();

class Pricer {
 public:
  // `backend` is cpu, emulated or cuda. Fails where there is no GPU.
  static absl::StatusOr<Pricer> Open(const std::string& backend);

  // The jobs share batches. A backend's error is thrown.
  void Run(std::span<pricing::Job> jobs);
  void Run(Chain& chain, pricing::SolvedChain* keep = nullptr);

  // Each option is a request of its own.
  std::vector<Result> Value(std::span<const Option> options, const pricing::Settings& settings = {},
                            const pricing::Columns& columns = kPriceOnly);
  Result Value(const Option& option, const pricing::Settings& settings = {},
               const pricing::Columns& columns = kPriceOnly);

  // The vols come back as Result::price.
  std::vector<Result> Imply(std::span<const Option> options, std::span<const double> quotes,
                            const pricing::Settings& settings = {});

 private:
  std::vector<Result> RunEach(std::span<const Option> options, const pricing::Settings& settings,
                              const pricing::Columns& columns, std::span<const double> quotes);

  std::unique_ptr<pricing::Device> device_;
  std::unique_ptr<pricing::Batch> batch_;
  std::unique_ptr<pricing::PricingBackend> backend_;
};

}  // namespace theo::testing
