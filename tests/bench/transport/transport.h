// Benchmarks of the path from a client, over loopback TCP, to a real daemon and back.
//
// Each starts the theod beside the running program with `--backend backend`, probes it for
// `seconds`, stops it, and then runs theo-echo on the same schedule with the same message sizes.
// It returns
//   {"theo": the report of `theo probe --json`, "daemon_flags": [...], "daemon_mib_above_idle":
//   peak,
//    "echo": {"p50_us": ...}, "p50_over_echo": ..., "p99_over_echo": ...}
// with a key "error" where a run failed, a price was wrong, or an answer was a refusal or never
// came. The client gets a core a connection and one more, up to half of them, and the server the
// rest.
#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <vector>

namespace theo::bench {

// 1,000 European puts a request: {"paper": ..., "standard": ...}.
nlohmann::ordered_json PutsOnStream(const std::string& backend, double seconds = 1,
                                    double rate_per_second = 1000);

// 1,000 American options with cash dividends, price and delta, at 2,000 ticks a second.
nlohmann::ordered_json TickReadOff(const std::string& backend, double seconds = 2);
nlohmann::ordered_json TickSolved(const std::string& backend, double seconds = 2);

// The same chain read off sheets in the client: beside a tick over gRPC and a bare cubic, with
// fixed and moving vols, after jumps and new vols, and 500 chains at once. It is scaled down under
// 12 cores.
nlohmann::ordered_json Sheets(const std::string& backend,
                              const std::vector<std::string>& daemon_flags = {});

// The defaults suit 16 cores: each poller and each connection spins on one.
struct ManyUnderlyingsLoad {
  int underlyings = 500;
  int pollers = 7;  // With 0, the daemon has its default settings.
  int connections = 7;
  double ticks_per_second = 102'000;
  int ticks_per_message = 4;
  std::vector<std::string> daemon_flags;
};

// Such a chain for each underlying, all ticking.
nlohmann::ordered_json ManyUnderlyings(const std::string& backend, double seconds = 2,
                                       const ManyUnderlyingsLoad& load = {});

// A daemon on default settings: see "first_us" and "after_idle". The gaps are 1, 5, 2, 3 and 4 s,
// as many as fit into `seconds` and at least the first.
nlohmann::ordered_json IdleGaps(const std::string& backend, double seconds = 6);

// 1,000 American options a request: alone, and beside the upload of a matrix of 16,384 rows, its
// BiCG, its LU and a gas run of 512 cubed cells. There is no echo.
nlohmann::ordered_json BesideJobs(const std::string& backend,
                                  const std::vector<std::string>& daemon_flags = {});

}  // namespace theo::bench
