#include "server/compute.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "engine/cpu/tiles.h"
#include "engine/host/status_macros.h"

namespace theo::server {
namespace {

using rpc::BackendChoice;

absl::StatusOr<dispatch::Crossovers> TryOut(cpu::CpuPool& cpu, const DeviceOrReason& device) {
  if (!device.ok()) return device.status();
  THEO_ASSIGN_OR_RETURN(const auto batch, (*device)->NewBatch());
  THEO_ASSIGN_OR_RETURN(const auto backend, (*device)->NewBackend(pricing::Priority::kInteractive));
  return dispatch::Calibrate(*cpu.NewBackend(pricing::Priority::kInteractive), *backend, *batch);
}

}  // namespace

const char* NameOf(BackendChoice backend) {
  if (backend == BackendChoice::kCpu) return "cpu";
  return backend == BackendChoice::kCuda ? "cuda" : "auto";
}

absl::StatusOr<Compute> ChooseCompute(const Config& config, DeviceOrReason device) {
  Compute compute = {.cpu = std::make_unique<cpu::CpuPool>(config.threads, config.bulk_threads,
                                                           config.worker_cores)};
  const std::string processor =
      absl::StrCat("the CPU (", cpu::InstructionSet(), ", ", config.threads,
                   config.threads == 1 ? " thread)" : " threads)");
  if (config.backend == BackendChoice::kCpu) {
    compute.detail = absl::StrCat(processor, ", as --backend cpu asks");
    return compute;
  }
  const absl::StatusOr<dispatch::Crossovers> crossovers = TryOut(*compute.cpu, device);
  if (!crossovers.ok()) {
    if (config.backend == BackendChoice::kCuda) {
      return absl::UnavailableError(
          absl::StrCat("--backend cuda needs a working GPU: ", crossovers.status().message()));
    }
    compute.detail =
        absl::StrCat(processor, ", as no GPU can be used: ", crossovers.status().message());
    return compute;
  }

  compute.device = *std::move(device);
  compute.backend = config.backend;
  if (config.backend == BackendChoice::kCuda) {
    compute.detail = absl::StrCat(compute.device->name(), ", as --backend cuda asks");
  } else {
    compute.crossovers = *crossovers;
    compute.detail = absl::StrCat(compute.device->name(),
                                  " for batches that it solved faster at start-up (options: ",
                                  dispatch::Describe(*crossovers), "), else ", processor);
  }
  return compute;
}

absl::Status AddJobGpu(const Config& config, const GpuOpeners& gpu, Compute& compute) {
  const auto is_job = [](const std::string& service) { return service != rpc::kPricingService; };
  if (compute.device == nullptr || !gpu.for_jobs || std::ranges::none_of(config.services, is_job))
    return absl::OkStatus();
  absl::StatusOr<rpc::JobGpu> opened =
      gpu.for_jobs(config.device, config.job_gpu_share, config.job_gpu_memory_mib << 20);
  if (opened.ok()) {
    compute.job_gpu = *std::move(opened);
    return absl::OkStatus();
  }
  compute.why_no_job_gpu =
      absl::StrCat("the GPU cannot be opened for jobs (--job-gpu-share, --services): ",
                   opened.status().message());
  return config.backend == BackendChoice::kCuda ? absl::UnavailableError(compute.why_no_job_gpu)
                                                : absl::OkStatus();
}

}  // namespace theo::server
