// A real theod for a test or a benchmark.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "tests/support/process.h"

namespace theo::testing {

// Polls until `holds` does. False if it still does not after `limit`.
bool Eventually(const std::function<bool()>& holds,
                std::chrono::milliseconds limit = std::chrono::seconds(30));

class Daemon {
 public:
  struct Page {
    int status = 0;  // 0: no answer.
    std::string body;
  };

  // Waits until it serves or exits. Unless `flags` say otherwise it takes free loopback ports and
  // the CPU backend. `program` lies beside the running one, or in $THEO_DAEMON_DIR if that is set.
  explicit Daemon(const std::vector<std::string>& flags = {}, const std::string& program = "theod",
                  const std::vector<std::string>& environment = {});

  bool ready() const { return !address_.empty(); }
  const std::string& address() const { return address_; }
  const std::string& http_address() const { return http_address_; }
  Process& process() { return *process_; }

  Page Get(const std::string& path) const;

  // The sum of the samples whose name and labels start with `series`; NaN if there are none.
  double Metric(const std::string& series) const;

  // A field of /proc/PID/status, such as "VmRSS" (in KiB) or "Threads".
  double ProcessStatus(const std::string& field) const;

  int OpenDescriptors() const;

  // User and system time so far.
  double ProcessorSeconds() const;

  // Whether it comes to hold no call, queued option, busy lane or subscribed option.
  bool ComesToRest() const;

  // Sends SIGTERM, and returns the exit status or -1.
  int Stop();

 private:
  std::unique_ptr<Process> process_;
  std::string address_;
  std::string http_address_;
};

}  // namespace theo::testing
