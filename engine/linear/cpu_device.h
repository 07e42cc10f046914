// The host's cores as a device of the linear solver.
#pragma once

#include <cstdint>
#include <memory>

#include "engine/linear/device.h"

namespace theo::linear {

// It works in its caller's oneTBB arena. Its results do not depend on the count of threads.
std::unique_ptr<Device> NewCpuDevice();

// What a workspace takes beside the matrix and any float copy of it, at most.
double CpuWorkspaceBytes(double size);

}  // namespace theo::linear
