// Ctrl-C as a request to stop.
#pragma once

#include <csignal>
#include <stop_token>
#include <thread>

namespace theo::cli {

// While one exists, a first SIGINT or SIGTERM asks for a stop, and a second ends the process. Only
// one may exist at a time.
class Interrupt {
 public:
  // A shell reports the end by a signal as this plus its number.
  static constexpr int kSignalStatus = 128;

  Interrupt();
  Interrupt(const Interrupt&) = delete;
  Interrupt& operator=(const Interrupt&) = delete;
  ~Interrupt();

  std::stop_token token() const { return source_.get_token(); }

  // 0 until a signal comes.
  int exit_status() const;

 private:
  static constexpr int kSignals[] = {SIGINT, SIGTERM};

  struct sigaction earlier_[std::size(kSignals)] = {};
  std::stop_source source_;
  std::thread relay_;
};

}  // namespace theo::cli
