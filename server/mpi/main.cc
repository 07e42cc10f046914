// theo-gas-mpi: the gas solver under mpirun, joined to the GPU.
#include "engine/gas/device.h"
#include "server/mpi/balance.h"
#include "server/mpi/gpu.h"
#include "server/mpi/program.h"

int main(int argc, char** argv) {
  return theo::mpi::RunProgram(argc, argv, {theo::gas::NewCpuDevice, theo::mpi::OpenGpu},
                               *theo::mpi::NewBalancer());
}
