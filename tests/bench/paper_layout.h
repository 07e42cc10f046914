// A baseline: the kernel as the paper lays it out.
#pragma once

namespace theo::bench {

struct PaperPut {
  float spot;
  float strike;
  float years;
  float rate;
  float vol;
};

// A __global__ function of (const PaperPut*, float* prices, int price_steps, int time_steps). It
// takes a block per option, a thread per node, and four floats of shared memory per node.
const void* PaperLayoutKernel();

}  // namespace theo::bench
