// The hardware that a daemon works on, and why.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "engine/cpu/cpu_backend.h"
#include "engine/dispatch/router.h"
#include "server/config.h"
#include "server/gpu.h"

namespace theo::server {

struct Compute {
  std::unique_ptr<cpu::CpuPool> cpu;
  std::unique_ptr<pricing::Device> device;  // Null with the CPU backend.
  rpc::BackendChoice backend = rpc::BackendChoice::kCpu;
  dispatch::Crossovers crossovers;
  std::string detail;
  std::optional<rpc::JobGpu> job_gpu;
  std::string why_no_job_gpu;  // Empty unless `device` is there and jobs cannot use it.
};

// As --backend spells it.
const char* NameOf(rpc::BackendChoice backend);

// Tries the device on real batches before it is trusted. With --backend auto, one that is missing
// or fails leaves the CPU, and the reason in `detail`.
absl::StatusOr<Compute> ChooseCompute(const Config& config, DeviceOrReason device);

// Opens the same card for the linear and gas services, if they are offered. With --backend auto, a
// failure leaves them the CPU.
absl::Status AddJobGpu(const Config& config, const GpuOpeners& gpu, Compute& compute);

}  // namespace theo::server
