// theo-gas-mpi, but for the parts that a test replaces.
#pragma once

#include "server/mpi/balance.h"
#include "server/mpi/hardware.h"

namespace theo::mpi {

// Returns this rank's exit status. Only the rank that says what went wrong gives one other than 0,
// as mpirun kills the rest when it sees one.
int RunProgram(int argc, const char* const* argv, const Devices& devices, Balancer& balancer);

}  // namespace theo::mpi
