// Starts a private daemon, prints its process id and address, and waits for a test to kill it.
#include <unistd.h>

#include <iostream>

#include "theo/private_daemon.h"

int main() {
  const auto daemon = theo::PrivateDaemon::Start({.arguments = {"--backend", "cpu"}});
  if (!daemon.ok()) {
    std::cerr << daemon.status() << '\n';
    return 1;
  }
  std::cout << daemon->pid() << ' ' << daemon->address() << '\n' << std::flush;
  pause();
}
