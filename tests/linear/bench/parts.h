// The parts of the linear solver's benchmark.
#pragma once

#include <chrono>
#include <thread>

#include "cuda_kernels/runtime/open_job_card.h"
#include "engine/linear/device.h"
#include "tests/bench/benchmarks.h"
#include "tests/linear/bench/baseline.h"

namespace theo::bench {

// Each is null where this machine lacks it.
struct Contenders {
  const cuda::JobCard* card;
  linear::Device* gpu;
  linear::Device* part_of_gpu;  // What the daemon gives a job by default.
  Baseline* cuda_libraries;
  Baseline* openblas;
};

// Microseconds of a BiCG iteration, beside one that calls gemv twice.
Json IterationFigures(const Contenders& contenders);

// Milliseconds from a system in the host's memory to its solution.
Json SolutionFigures(const Contenders& contenders, int size);

// The longest that Solve took to return after a stop, over stops in each of its phases.
Json CancellationFigures(linear::Device* gpu, int size);

// oneTBB's and OpenBLAS's idle threads spin for a time, and would slow each other's.
inline void LetThreadsSleep() { std::this_thread::sleep_for(std::chrono::milliseconds(150)); }

}  // namespace theo::bench
