// The metrics that are read from the daemon's state at each scrape.
#pragma once

#include <functional>

#include "server/compute.h"
#include "server/config.h"
#include "server/front_door.h"
#include "server/rpc/shared.h"

namespace theo::server {

// Adds them to `shared.metrics`. The arguments must outlive its last scrape.
void AddGauges(const Config& config, const Compute& compute, const rpc::Shared& shared,
               FrontDoor& door, const std::function<bool()>& is_ready);

}  // namespace theo::server
