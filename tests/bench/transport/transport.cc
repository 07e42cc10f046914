#include "tests/bench/transport/transport.h"

#include <algorithm>
#include <memory>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "client/probe/probe.h"
#include "engine/base/affinity.h"
#include "tests/bench/transport/core_split.h"
#include "tests/bench/transport/echo_session.h"
#include "tests/support/daemon.h"

namespace theo::bench {
namespace {

using Json = nlohmann::ordered_json;
using Flags = std::vector<std::string>;

constexpr double kRatePerSecond = 2000;
constexpr double kWarmUpSeconds = 0.25;
// Bounds a reply at about 4 MB where the echo has fallen behind.
constexpr std::size_t kMaxEchoTicksPerMessage = 256;

absl::StatusOr<probe::Report> RunDaemon(const probe::Options& options, const Flags& flags,
                                        Json& row) {
  const CoreSplit cores(options.connections);
  testing::Daemon daemon(flags);
  cores.ToClient();
  if (!daemon.ready())
    return absl::UnavailableError("theod did not start: " + daemon.process().err());
  const double idle_kib = daemon.ProcessStatus("VmRSS");
  auto report = probe::Measure(options, {.address = daemon.address()});
  if (report.ok()) row["theo"] = probe::ToJson(options, *report);
  row["daemon_flags"] = flags;
  row["daemon_mib_above_idle"] = (daemon.ProcessStatus("VmHWM") - idle_kib) / 1024;
  return report;
}

absl::StatusOr<probe::Report> RunEcho(const probe::Options& options, const probe::Report& like) {
  const CoreSplit cores(options.connections);
  testing::Process echo({testing::ProgramPath("theo-echo"), absl::StrCat(options.connections),
                         absl::StrCat(like.request_bytes), absl::StrCat(like.result_bytes)});
  cores.ToClient();
  if (!testing::Eventually([&] { return echo.out().ends_with('\n'); })) {
    return absl::UnavailableError("theo-echo did not start: " + echo.err());
  }
  const std::string address(absl::StripAsciiWhitespace(echo.out()));
  std::vector<std::unique_ptr<probe::Session>> sessions(options.connections);
  for (auto& session : sessions) {
    session = MakeEchoSession(address, like.request_bytes, like.result_bytes,
                              options.mode == probe::Mode::kTick ? kMaxEchoTicksPerMessage : 1);
  }
  return probe::RunSessions(options, sessions);
}

absl::Status FillRow(const probe::Options& options, const Flags& flags, Json& row) {
  const auto theo = RunDaemon(options, flags, row);
  if (!theo.ok()) return theo.status();
  if (absl::Status verdict = probe::Verdict(*theo); !verdict.ok()) return verdict;
  if (theo->rejected > 0) {
    return absl::ResourceExhaustedError("the rate is too high: " + theo->first_rejection);
  }
  const auto echo = RunEcho(options, *theo);
  if (!echo.ok()) return echo.status();
  const Json report = probe::ToJson(options, *echo);
  for (const char* key :
       {"p50_us", "p99_us", "p999_us", "max_us", "first_us", "after_idle", "prices_per_second"}) {
    if (report.contains(key)) row["echo"][key] = report[key];
  }
  row["p50_over_echo"] = theo->latency.PercentileUs(0.5) / echo->latency.PercentileUs(0.5);
  row["p99_over_echo"] = theo->latency.PercentileUs(0.99) / echo->latency.PercentileUs(0.99);
  return probe::Verdict(*echo);
}

Json Row(const probe::Options& options, const Flags& flags) {
  Json row = Json::object();
  const absl::Status status = FillRow(options, flags, row);
  if (!status.ok()) row["error"] = status.ToString();
  return row;
}

probe::Options Spinning(probe::Mode mode, double seconds) {
  return {.mode = mode,
          .rate_per_second = kRatePerSecond,
          .seconds = seconds,
          .warmup_seconds = kWarmUpSeconds,
          .busy_poll = true,
          .timeout_seconds = 10};
}

Flags SpinningDaemon(const std::string& backend, int pollers = 1) {
  return {"--backend", backend, "--pollers", absl::StrCat(pollers), "--busy-poll-us", "1000000"};
}

}  // namespace

Json PutsOnStream(const std::string& backend, double seconds, double rate_per_second) {
  probe::Options standard = Spinning(probe::Mode::kBatch, seconds);
  standard.rate_per_second = rate_per_second;
  probe::Options paper = standard;
  paper.accuracy = v1::ACCURACY_PAPER;
  return {{"paper", Row(paper, SpinningDaemon(backend))},
          {"standard", Row(standard, SpinningDaemon(backend))}};
}

Json TickReadOff(const std::string& backend, double seconds) {
  return Row(Spinning(probe::Mode::kTick, seconds), SpinningDaemon(backend));
}

Json TickSolved(const std::string& backend, double seconds) {
  probe::Options options = Spinning(probe::Mode::kTick, seconds);
  options.solve_every_tick = true;
  return Row(options, SpinningDaemon(backend));
}

Json ManyUnderlyings(const std::string& backend, double seconds, const ManyUnderlyingsLoad& load) {
  probe::Options options = Spinning(probe::Mode::kTick, seconds);
  options.underlyings = load.underlyings;
  options.connections = load.connections;
  options.rate_per_second = load.ticks_per_second;
  options.group = load.ticks_per_message;
  const bool tuned = load.pollers > 0;
  Flags flags = tuned ? SpinningDaemon(backend, load.pollers) : Flags{"--backend", backend};
  // With this many threads spinning, the scheduler leaves two on one core for tens of milliseconds.
  const std::vector<int> cores = base::AllowedCores();
  if (std::ssize(cores) >= 2 * std::max(load.pollers, load.connections + 1)) {
    options.pin = true;
    const std::string last_cores = absl::StrJoin(cores.end() - load.pollers, cores.end(), ",");
    if (tuned) flags.insert(flags.end(), {"--pin-pollers", last_cores});
  }
  flags.insert(flags.end(), load.daemon_flags.begin(), load.daemon_flags.end());
  return Row(options, flags);
}

Json IdleGaps(const std::string& backend, double seconds) {
  probe::Options options = Spinning(probe::Mode::kTick, 0);
  options.warmup_seconds = 0;
  options.burst = 20;
  for (const double gap : {1, 5, 2, 3, 4}) {
    if (options.seconds > 0 && options.seconds + gap > seconds) break;
    options.idle_gaps_seconds.push_back(gap);
    options.seconds += gap;
  }
  options.seconds += (options.idle_gaps_seconds.size() + 1) * options.burst / kRatePerSecond;
  return Row(options, {"--backend", backend});
}

}  // namespace theo::bench
