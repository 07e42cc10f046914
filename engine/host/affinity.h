// Which cores there are, and which a thread runs on.
#pragma once

#include <string>
#include <vector>

namespace theo::host {

// The cores in this thread's affinity mask.
std::vector<int> AllowedCores();

// How many of them a cgroup's quota lets the process keep busy. oneTBB ignores the quota.
int UsableCores();

// Names this thread and, unless `cores` is empty, confines it to them. They must be allowed.
void SettleThread(const std::string& name, const std::vector<int>& cores);

}  // namespace theo::host
