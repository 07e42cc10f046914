#include "server/flags.h"

#include <CLI/CLI.hpp>

#include <algorithm>
#include <chrono>
#include <limits>
#include <map>
#include <string>
#include <tuple>

#include "engine/base/affinity.h"
#include "engine/base/duration.h"
#include "engine/base/memory.h"
#include "engine/gas/case.h"
#include "engine/linear/matrix.h"
#include "engine/pricing/market/timeline.h"
#include "engine/pricing/numerics/paper_scheme.h"

namespace theo::server {
namespace {

constexpr int kWrongCall = 2;
constexpr int kConfigVersion = 1;

// Flags that are turned into settings once all are known.
struct Raw {
  std::string backend = "auto";
  std::string on_device_fault = "cpu";
  int busy_poll_us = -1;
  double slice_age_seconds = 0;
  int max_queue_ms = 1000;
  int stall_ms = 500;
  int64_t job_memory_mib = 0;
  int config_version = kConfigVersion;
};

template <class T>
CLI::Option* AddNumber(CLI::App& app, const char* flag, T& value, const char* help, T least,
                       T most) {
  // CLI::Range would let a NaN through.
  const auto within = [least, most](const std::string& text) {
    T parsed{};
    const bool ok = CLI::detail::lexical_cast(text, parsed) && parsed >= least && parsed <= most;
    return ok ? std::string()
              : text + " is not a number from " + CLI::detail::to_string(least) + " to " +
                    CLI::detail::to_string(most);
  };
  return app.add_option(flag, value, help)->check(within)->capture_default_str();
}

void AddNetwork(CLI::App& app, Config& c) {
  app.option_defaults()->group("Network");
  app.add_option("--listen", c.listen, "Where to serve gRPC: host:port or unix:PATH")
      ->capture_default_str();
  app.add_option("--http", c.http, "Where to serve /healthz, /readyz and /metrics, or off")
      ->capture_default_str();
  // An empty path, as from a script's unset variable, must not turn a check off.
  const auto add_file = [&app](const char* flag, std::string& path, const char* help) {
    return app.add_option(flag, path, help)->check([](const std::string& text) {
      return std::string(text.empty() ? "the path is empty" : "");
    });
  };
  auto* certificate = add_file("--tls-cert", c.tls.certificate,
                               "The daemon's certificate chain (PEM); turns TLS on");
  certificate->needs(add_file("--tls-key", c.tls.key, "Its private key (PEM)")->needs(certificate));
  add_file("--tls-client-ca", c.tls.client_authority,
           "Require client certificates signed by these (PEM)")
      ->needs(certificate);
  app.add_flag("--allow-plaintext", c.allow_plaintext,
               "Allow --listen, and --http too, beyond loopback without TLS");
  app.add_flag("--allow-plaintext-http", c.allow_plaintext_http,
               "Allow --http, which has no TLS, beyond loopback");
}

void AddCompute(CLI::App& app, Config& c, Raw& raw) {
  app.option_defaults()->group("Compute");
  app.add_option("--backend", raw.backend,
                 "auto sends each batch to whichever is faster for its size")
      ->check(CLI::IsMember({"auto", "cuda", "cpu"}))
      ->capture_default_str();
  app.add_flag("--require-gpu", c.require_gpu, "Do not start unless a GPU works");
  AddNumber(app, "--device", c.engine.device, "Which GPU to use", 0, 1023);
  app.add_option("--on-device-fault", raw.on_device_fault,
                 "Go on degraded on the cpu, or drain and exit with status 3")
      ->check(CLI::IsMember({"cpu", "exit"}))
      ->capture_default_str();
  AddNumber(app, "--stall-ms", raw.stall_ms, "A GPU batch that is this late counts as a fault", 1,
            3'600'000);
  AddNumber(app, "--threads", c.engine.threads, "CPU workers; 0 for one per usable core", 0, 1024);
  AddNumber(app, "--bulk-threads", c.engine.bulk_threads,
            "How many of them large requests may take; 0 for three in four", 0, 1024);
  AddNumber(app, "--pollers", c.pollers.count,
            "Threads that serve calls, each with its own batch queues; by default 2 on 8 cores or "
            "more unless the backend is cpu, and else 1",
            1, 64)
      ->default_str("");
  AddNumber(app, "--lanes", c.engine.queues,
            "Batch queues (CUDA streams) per poller, beside one each for small clients, renewals "
            "and large requests",
            1, 31);
  AddNumber(app, "--busy-poll-us", raw.busy_poll_us,
            "How long a poller spins after work before it sleeps; -1 for 1000 given 4 cores a "
            "poller or the default 3 pollers, else 0",
            -1, std::numeric_limits<int>::max());
  AddNumber(app, "--fit-threads", c.fit_threads, "Surfaces that are fitted at once", 1, 64);
  app.add_option("--pin-pollers", c.pollers.cores,
                 "A core for each poller, such as 2,3; workers then keep off them")
      ->delimiter(',');
  app.add_option("--pin-workers", c.engine.worker_cores, "The cores that CPU workers may use")
      ->delimiter(',');
  AddNumber(app, "--slice-age", raw.slice_age_seconds,
            "Seconds for which one solve may answer a subscriber's ticks; by default 2 for a chain "
            "that follows the clock, and else until an input changes",
            1e-3, 86400.0)
      ->default_str("");
}

void AddJobs(CLI::App& app, Config& c, Raw& raw) {
  app.option_defaults()->group("Linear and gas jobs");
  app.add_option("--services", c.services, "The services to offer")
      ->delimiter(',')
      ->check(CLI::IsMember(std::vector(c.services)))
      ->capture_default_str();
  AddNumber<int64_t>(app, "--max-jobs", c.job_limits.max_jobs, "Jobs that upload, wait or run", 1,
                     1024);
  AddNumber<int64_t>(app, "--max-matrix-size", c.job_size_limits.max_matrix_size,
                     "Rows of a linear system", 1, linear::Matrix::kMaxSize);
  AddNumber<int64_t>(app, "--max-regions", c.job_size_limits.max_regions, "Regions of a gas case",
                     1, gas::kMostRegions);
  AddNumber<int64_t>(app, "--job-memory-mib", raw.job_memory_mib,
                     "Host memory for all jobs together; 0 for half of the usable", 0, 1 << 30);
  AddNumber<int64_t>(app, "--job-gpu-memory-mib", c.job_gpu_memory_mib,
                     "GPU memory for the running job; 0 for three quarters of the free", 0,
                     1 << 30);
  AddNumber(app, "--job-gpu-share", c.job_gpu_share,
            "The share of the GPU's multiprocessors that a job may use", 0.01, 1.0);
  AddNumber(app, "--job-threads", c.job_limits.threads,
            "Threads that a job may take; 0 for one in four of --threads", 0, 1024);
  AddNumber(app, "--job-idle-seconds", c.job_idle_seconds,
            "How long a job waits for its client to send or to read", 1e-3, 1e9);
}

void AddLimits(CLI::App& app, Config& c, Raw& raw) {
  app.option_defaults()->group("Limits");
  const auto add = [&app](const char* flag, int64_t& value, const char* help, int64_t most) {
    AddNumber<int64_t>(app, flag, value, help, 1, most);
  };
  rpc::RequestLimits& limits = c.request_limits;
  add("--max-options", limits.max_options, "Options in a request, times its scenarios", 20'000'000);
  add("--max-dividends", limits.max_dividends, "Dividends of an underlying", market::kMaxEntries);
  add("--max-pillars", limits.max_pillars, "Pillars of a curve", market::kMaxEntries);
  add("--max-price-steps", limits.max_price_steps, "Price steps of the paper's grid",
      numerics::kPaperMaxPriceSteps);
  add("--max-message-mib", c.net_limits.max_message_mib, "MiB in a message", 2047);
  add("--max-subscribed-options", c.engine.limits.max_live_options,
      "Options in all subscriptions together", 1'000'000'000);
  add("--max-calls", c.net_limits.max_calls, "Calls and streams open at once", 10'000'000);
  add("--max-connections", c.net_limits.max_connections, "Connections open at once", 1'000'000);
  add("--max-queued-options", c.engine.limits.max_queued_options,
      "Options that wait or run, for ordinary and for large requests each", 1'000'000'000);
  AddNumber(app, "--max-queue-ms", raw.max_queue_ms,
            "Expected wait at which a batch queue refuses ordinary requests", 1, 86'400'000);
  for (const auto& [flag, value, help] :
       {std::tuple{"--max-client-calls", &c.net_limits.max_client_calls, "calls"},
        {"--max-client-connections", &c.net_limits.max_client_connections, "connections"},
        {"--max-client-queued-options", &c.engine.limits.max_client_queued_options,
         "queued-options"},
        {"--max-client-subscribed-options", &c.engine.limits.max_client_live_options,
         "subscribed-options"}}) {
    const std::string text =
        std::string("As --max-") + help + ", for each client; 0 for as many as there is room for";
    AddNumber<int64_t>(app, flag, *value, text.c_str(), 0, 1'000'000'000);
  }
}

void AddProcess(CLI::App& app, Config& c, Raw& raw) {
  app.option_defaults()->group("Process");
  app.set_config("--config", "",
                 "Read flags from a TOML file, such as backend = \"cpu\"; the command line wins");
  app.allow_config_extras(CLI::config_extras_mode::error);
  AddNumber(app, "--config-version", raw.config_version, "The version of that file's format", 1,
            kConfigVersion);
  AddNumber(app, "--grace", c.grace_seconds, "Seconds that accepted work has after SIGTERM", 0.0,
            86400.0);
  app.add_option("--log-level", c.log_level, "The least severe lines to log")
      ->check(CLI::IsMember({"debug", "info", "warn", "error"}))
      ->capture_default_str();
  app.add_flag("--private", c.is_private,
               "Serve one parent: no HTTP or time limits, all the hardware for a job, and exit "
               "when standard input closes");
}

void PlanThreads(const CLI::App& app, Config& c, const Raw& raw) {
  const std::vector<int> allowed = base::AllowedCores();
  const auto holds = [](const std::vector<int>& cores, int core) {
    return std::find(cores.begin(), cores.end(), core) != cores.end();
  };
  for (const auto& [flag, cores] :
       {std::pair{"--pin-pollers", &c.pollers.cores}, {"--pin-workers", &c.engine.worker_cores}}) {
    for (const int core : *cores) {
      if (!holds(allowed, core))
        throw CLI::ValidationError(flag, "this process may not use core " + std::to_string(core));
    }
  }
  if (!c.pollers.cores.empty() && std::ssize(c.pollers.cores) != c.pollers.count) {
    throw CLI::ValidationError("--pin-pollers", "needs one core for each of --pollers");
  }
  if (c.engine.worker_cores.empty() && !c.pollers.cores.empty()) {
    std::copy_if(allowed.begin(), allowed.end(), std::back_inserter(c.engine.worker_cores),
                 [&](int core) { return !holds(c.pollers.cores, core); });
  }

  const int usable = base::UsableCores();
  // A GPU takes requests and serves ticks faster than one or two threads can read them.
  const bool several = app.count("--pollers") == 0 && c.pollers.cores.empty() && !c.is_private &&
                       c.engine.backend != Backend::kCpu && usable >= 8;
  if (several) c.pollers.count = 3;
  if (c.engine.threads == 0)
    c.engine.threads = c.engine.worker_cores.empty()
                           ? usable
                           : std::min<int>(usable, c.engine.worker_cores.size());
  if (c.engine.bulk_threads == 0)
    c.engine.bulk_threads =
        c.is_private ? c.engine.threads : c.engine.threads - c.engine.threads / 4;
  c.engine.bulk_threads = std::min(c.engine.bulk_threads, c.engine.threads);
  const int spare_cores_spin = several || usable >= 4 * c.pollers.count ? 1000 : 0;
  c.pollers.busy_poll =
      std::chrono::microseconds(raw.busy_poll_us >= 0 ? raw.busy_poll_us : spare_cores_spin);
}

// A private daemon has no pricing to protect.
void PlanJobs(const CLI::App& app, const Raw& raw, Config& c) {
  jobs::JobLimits& limits = c.job_limits;
  if (limits.threads == 0)
    limits.threads = c.is_private ? c.engine.threads : std::max(c.engine.threads / 4, 1);
  limits.threads = std::min(limits.threads, c.engine.threads);
  const int64_t by_default = base::UsableMemoryBytes() / 8 * (c.is_private ? 7 : 4);
  limits.memory_bytes = raw.job_memory_mib > 0 ? raw.job_memory_mib << 20 : by_default;
  if (c.is_private && app.count("--job-gpu-share") == 0) c.job_gpu_share = 1;
  if (c.is_private && app.count("--job-idle-seconds") == 0) c.job_idle_seconds = 1e9;
  if (c.is_private && app.count("--max-matrix-size") == 0)
    c.job_size_limits.max_matrix_size = linear::Matrix::kMaxSize;
  if (c.is_private && app.count("--max-regions") == 0)
    c.job_size_limits.max_regions =
        std::numeric_limits<int>::max();  // The solver has a limit of its own.
}

void Settle(const CLI::App& app, const Raw& raw, Config& c) {
  const std::map<std::string, Backend> backends = {
      {"auto", Backend::kAuto}, {"cuda", Backend::kCuda}, {"cpu", Backend::kCpu}};
  c.engine.backend = backends.at(raw.backend);
  c.exit_on_device_fault = raw.on_device_fault == "exit";
  c.engine.limits.stall_time = std::chrono::milliseconds(raw.stall_ms);
  c.engine.limits.max_queue_seconds = raw.max_queue_ms / 1e3;
  if (raw.slice_age_seconds > 0) c.slice_age = base::ToDuration(raw.slice_age_seconds);
  c.http_required = app.count("--http") > 0;
  if (c.http == "off" || (c.is_private && !c.http_required)) c.http.clear();
  if (c.is_private && app.count("--log-level") == 0) c.log_level = "warn";
  if (c.is_private && app.count("--max-queue-ms") == 0)
    c.engine.limits.max_queue_seconds = kInfinity;
  if (c.is_private && app.count("--grace") == 0) c.grace_seconds = 0;
  c.net_limits.drops_silent_peers = !c.is_private;  // Its parent may be suspended for hours.
  PlanThreads(app, c, raw);
  PlanJobs(app, raw, c);
}

}  // namespace

std::variant<Config, int> ParseFlags(int argc, const char* const* argv) {
  CLI::App app("theod: a low-latency option-pricing server.", "theod");
  app.set_version_flag("--version", "theod " THEO_VERSION);
  app.footer("Example:\n  theod --listen unix:/tmp/theo.sock --backend auto");
  app.get_formatter()->column_width(38);
  Config config;
  Raw raw;
  AddNetwork(app, config);
  AddCompute(app, config, raw);
  AddLimits(app, config, raw);
  AddJobs(app, config, raw);
  AddProcess(app, config, raw);
  try {
    app.parse(argc, argv);
    Settle(app, raw, config);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kWrongCall;
  }
  return config;
}

}  // namespace theo::server
