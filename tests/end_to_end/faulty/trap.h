#pragma once

namespace theo::testing {

// Runs a kernel that traps, which fails every later use of the card by this process. The runtime is
// not asked how it ended, so that the daemon has to find that out.
void LaunchTrap();

}  // namespace theo::testing
