// The daemon that a command uses: the user's, or one of its own.
#pragma once

#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "theo/options.h"
#include "theo/private_daemon.h"

namespace theo::cli {

struct DaemonChoice {
  std::optional<ConnectOptions> server;  // Absent: start a private daemon.
  std::string backend = "auto";          // The private daemon's.
  std::string service = "pricing";       // The one that it offers.
};

// Must outlive its clients.
class Daemon {
 public:
  static absl::StatusOr<Daemon> Open(const DaemonChoice& choice) {
    if (choice.server) return Daemon(*choice.server, std::nullopt);
    absl::StatusOr<PrivateDaemon> own = PrivateDaemon::Start(
        {.arguments = {"--backend", choice.backend, "--services", choice.service}});
    if (!own.ok()) return own.status();
    ConnectOptions options = own->connect_options();
    return Daemon(std::move(options), *std::move(own));
  }

  const ConnectOptions& connect_options() const { return options_; }
  bool is_private() const { return own_.has_value(); }

 private:
  Daemon(ConnectOptions options, std::optional<PrivateDaemon> own)
      : options_(std::move(options)), own_(std::move(own)) {}

  ConnectOptions options_;
  std::optional<PrivateDaemon> own_;
};

}  // namespace theo::cli
