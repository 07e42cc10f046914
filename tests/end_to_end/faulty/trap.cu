#include <chrono>
#include <thread>

#include "tests/end_to_end/faulty/trap.h"

namespace theo::testing {
namespace {

__global__ void Trap() { __trap(); }

}  // namespace

void LaunchTrap() {
  Trap<<<1, 1>>>();
  // Otherwise a batch on another stream could finish before the trap stops the card.
  std::this_thread::sleep_for(std::chrono::milliseconds(5));
}

}  // namespace theo::testing
