// A daemon of the program's own, for use without a shared one.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "theo/options.h"

namespace theo {

struct PrivateDaemonOptions {
  // Empty: $THEOD, else theod beside the running program, else theod on PATH.
  std::filesystem::path program;
  // Further flags, such as {"--backend", "cpu"}.
  std::vector<std::string> arguments;
  std::chrono::milliseconds start_timeout = std::chrono::seconds(60);
};

// A theod on a unix socket that only this user can reach. It stops on destruction, and by itself
// when this process ends in any way; either way it leaves no file. Destroy its clients first, or
// it will spend its grace period on their streams. Its warnings go to standard error.
class PrivateDaemon {
 public:
  // Returns once the daemon serves.
  static absl::StatusOr<PrivateDaemon> Start(const PrivateDaemonOptions& options = {});

  PrivateDaemon(PrivateDaemon&&) noexcept;
  PrivateDaemon& operator=(PrivateDaemon&&) noexcept;
  ~PrivateDaemon();

  // "unix:PATH".
  std::string address() const;
  ConnectOptions connect_options() const;
  pid_t pid() const;

 private:
  struct State;

  explicit PrivateDaemon(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace theo
