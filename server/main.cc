// theod: the daemon, joined to the GPU.
#include "cuda_kernels/pricing/cuda_device.h"
#include "server/daemon.h"

int main(int argc, char** argv) {
  return theo::server::RunDaemon(argc, argv, theo::cuda::OpenDevice);
}
