// Runs programs under Open MPI's mpirun, on this host alone.
#pragma once

#include <string>
#include <vector>

namespace theo::testing {

using Command = std::vector<std::string>;

bool HasMpirun();

// A rank for each command, bound to no core, with messages through shared memory. It works as root
// and with more ranks than cores.
Command UnderMpirun(const std::vector<Command>& ranks);

}  // namespace theo::testing
