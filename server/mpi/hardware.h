// What each rank computes on.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "engine/gas/device.h"
#include "server/mpi/flags.h"
#include "server/mpi/gpu.h"
#include "server/mpi/ranks.h"
#include "theo/v1/common.pb.h"

namespace theo::mpi {

struct Devices {
  std::function<std::unique_ptr<gas::Device>()> cpu;
  std::function<decltype(OpenGpu)> gpu;
};

struct Hardware {
  std::unique_ptr<gas::Device> device;
  int threads = 1;
  // These two are of all the ranks.
  v1::Backend backend = v1::BACKEND_UNSPECIFIED;
  std::string fallback;  // Why one that would have taken a GPU has none.
};

// Every rank calls it, and all get the same status.
absl::StatusOr<Hardware> ChooseHardware(const Ranks& ranks, const HardwareFlags& flags,
                                        const Devices& devices, const gas::Grid& grid);

}  // namespace theo::mpi
