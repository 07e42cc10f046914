// The daemon from start to exit.
#pragma once

#include "server/gpu.h"

namespace theo::server {

// Returns the exit status: 0 after SIGTERM or SIGINT, 1 if it could not start, 2 for wrong flags,
// and 3 after a device fault with --on-device-fault exit. Call it before starting any thread.
int RunDaemon(int argc, const char* const* argv, const GpuOpeners& gpu);

}  // namespace theo::server
