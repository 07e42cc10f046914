// The hardware that a daemon prices on, and why.
#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "engine/cpu/cpu_backend.h"
#include "engine/dispatch/router.h"
#include "server/config.h"

namespace theo::server {

using DeviceOrReason = absl::StatusOr<std::unique_ptr<pricing::Device>>;

struct Compute {
  std::unique_ptr<cpu::CpuPool> cpu;
  std::unique_ptr<pricing::Device> device;  // Null with the CPU backend.
  rpc::BackendChoice backend = rpc::BackendChoice::kCpu;
  dispatch::Crossovers crossovers;
  std::string detail;
};

// As --backend spells it.
const char* NameOf(rpc::BackendChoice backend);

// Tries the device on real batches before it is trusted. With --backend auto, one that is missing
// or fails leaves the CPU, and the reason in `detail`.
absl::StatusOr<Compute> ChooseCompute(const Config& config, DeviceOrReason device);

}  // namespace theo::server
