// How the daemon bears overload, bad neighbours, a device fault and its own end.
#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <vector>

namespace theo::bench {

// Each figure stands beside its baseline. The ratios mean little with fewer than eight cores, as
// the clients then take the daemon's.
nlohmann::ordered_json Stress(const std::string& backend);

// Ten times the load that the daemon can serve, and an ordinary client beside bad ones.
nlohmann::ordered_json Overload(const std::string& backend, std::vector<std::string> daemon_flags);

}  // namespace theo::bench
