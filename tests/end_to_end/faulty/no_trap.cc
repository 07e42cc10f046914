#include <cstdlib>

#include "tests/end_to_end/faulty/trap.h"

namespace theo::testing {

// Without CUDA no card opens, so a test that gets here is wrong.
void LaunchTrap() { std::abort(); }

}  // namespace theo::testing
