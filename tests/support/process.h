// Child processes for tests and benchmarks.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tests/support/paths.h"

namespace theo::testing {

// A running program whose output goes to files. It is killed on destruction, and when the thread
// that started it ends.
class Process {
 public:
  // `command[0]` is looked up in PATH. `environment` holds NAME=value entries to add.
  explicit Process(const std::vector<std::string>& command, std::string_view input = "",
                   const std::vector<std::string>& environment = {});
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  pid_t pid() const { return pid_; }
  void Signal(int signal) const;
  // Sends SIGSTOP, and returns once every thread has stopped.
  void Pause() const;

  // The exit status, or 128 plus the signal that ended it. Empty if it still runs after `limit`.
  std::optional<int> Wait(std::chrono::milliseconds limit = std::chrono::minutes(5));

  // What it has written so far.
  std::string out() const;
  std::string err() const;

 private:
  ScratchFolder folder_;
  pid_t pid_ = -1;
  std::optional<int> status_;
};

struct Outcome {
  int status = -1;  // -1: it did not end in time.
  std::string out;
  std::string err;
};

// Runs a program to its end.
Outcome RunToEnd(const std::vector<std::string>& command, std::string_view input = "",
                 const std::vector<std::string>& environment = {});

}  // namespace theo::testing
