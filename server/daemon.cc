#include "server/daemon.h"

#include <malloc.h>
#include <spdlog/spdlog.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>

#include <array>
#include <condition_variable>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <mutex>
#include <optional>
#include <thread>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/synchronization/mutex.h"
#include "engine/host/affinity.h"
#include "engine/host/status_macros.h"
#include "server/admin/http_server.h"
#include "server/admin/logging.h"
#include "server/compute.h"
#include "server/flags.h"
#include "server/front_door.h"
#include "server/gauges.h"
#include "server/rpc/decode.h"

namespace theo::server {
namespace {

constexpr int kCouldNotStart = 1;
constexpr int kDeviceFault = 3;
constexpr auto kTeardownTime = std::chrono::milliseconds(300);

absl::Status About(const char* flag, const std::string& value, const absl::Status& status) {
  return {status.code(), absl::StrCat(flag, " ", value, ": ", status.message())};
}

// `allow_flag` is null if the address may be reached from other machines.
absl::StatusOr<admin::SocketAddress> Resolve(const std::string& text, const char* allow_flag) {
  THEO_ASSIGN_OR_RETURN(admin::SocketAddress address, admin::SocketAddress::Resolve(text));
  if (allow_flag == nullptr || address.IsLocal()) return address;
  return absl::InvalidArgumentError(absl::StrCat("plain text beyond loopback needs ", allow_flag));
}

absl::StatusOr<std::unique_ptr<admin::Listener>> Listen(const Config& config) {
  const bool allowed = config.tls.enabled() || config.allow_plaintext;
  const auto address = Resolve(
      config.listen, allowed ? nullptr : "--allow-plaintext; or give --tls-cert and --tls-key");
  auto listener = address.ok() ? admin::Listener::Open(*address) : address.status();
  if (!listener.ok()) return About("--listen", config.listen, listener.status());
  return listener;
}

// Every later thread inherits the blocked signals, so they arrive only here.
admin::Descriptor CatchStopSignals() {
  std::signal(SIGPIPE, SIG_IGN);
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGTERM, SIGINT, SIGHUP}) sigaddset(&signals, signal);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  return admin::Descriptor(signalfd(-1, &signals, SFD_CLOEXEC));
}

class Daemon final : public dispatch::LaneObserver {
 public:
  Daemon(const Config& config, std::unique_ptr<admin::Listener> listener, Compute compute)
      : config_(config), listener_(std::move(listener)), compute_(std::move(compute)) {}

  absl::Status Start() {
    THEO_ASSIGN_OR_RETURN(rpc_, rpc::RpcServer::Start(shared_, config_.pollers, config_.tls,
                                                      *compute_.cpu, compute_.device.get()));
    door_.emplace(*listener_, *rpc_, metrics_, config_.limits.max_connections);
    AddGauges(config_, compute_, shared_, *door_, [this] { return Readiness().ok(); });
    if (absl::Status status = StartHttp(); !status.ok()) {
      status = About("--http", config_.http, status);
      if (config_.http_required) return status;
      spdlog::warn("serving no HTTP: the default {}", std::string(status.message()));
    }
    spdlog::info("theod {} prices on {}", THEO_VERSION, compute_.detail);
    if (!jobs_.why_no_gpu.empty()) spdlog::warn("jobs run on the CPU, as {}", jobs_.why_no_gpu);
    std::printf(
        "theod ready listen=%s http=%s backend=%s\n", listener_->address().ToString().c_str(),
        http_ != nullptr ? http_->address().ToString().c_str() : "off", NameOf(compute_.backend));
    std::fflush(stdout);
    return absl::OkStatus();
  }

  // Serves until told to stop, then drains. Returns the exit status.
  int Run(int stop_signals) {
    const std::array watched = {stop_signals, fault_.get(), config_.is_private ? STDIN_FILENO : -1};
    int cause = -1;
    while (cause < 0) {
      cause = door_->Accept(watched, -1);
      std::array<char, 256> ignored{};
      if (cause == STDIN_FILENO && read(cause, ignored.data(), ignored.size()) > 0) cause = -1;
    }
    rpc_->Drain();
    spdlog::info("draining {} open calls", shared_.open_calls.load());
    const dispatch::Time end = dispatch::Clock::now() + rpc::ToDuration(config_.grace_seconds);
    while (shared_.open_calls > 0 && dispatch::Clock::now() < end) door_->Accept({}, 2);
    if (shared_.open_calls > 0 && !config_.is_private) {
      spdlog::warn("cancelling {} calls that outlasted --grace", shared_.open_calls.load());
    }
    return cause == fault_.get() ? kDeviceFault : 0;
  }

  // Freeing a faulted device's memory can wait for ever, so the process must end without that.
  bool MustSkipTeardown() const { return router_.degraded(); }

  void StopListening() { listener_.reset(); }

  void CloseConnections() {
    rpc_->Stop();
    http_.reset();
  }

 private:
  void OnBatch(bool on_device, int problems, int tasks) override {
    metrics_.ObserveBatch(on_device, problems, tasks);
  }

  void OnDeviceFault(const absl::Status& cause) override {
    spdlog::error(
        "degraded: the GPU failed ({}); its work goes to the CPU {}", std::string(cause.message()),
        config_.exit_on_device_fault ? "while theod drains and exits" : "until theod restarts");
    if (config_.exit_on_device_fault) eventfd_write(fault_.get(), 1);
  }

  absl::StatusOr<std::string> Liveness() const {
    if (rpc_->IsStuck()) return absl::UnavailableError("a poller is stuck");
    return shared_.degraded() ? "degraded" : "ok";
  }

  absl::StatusOr<std::string> Readiness() const {
    if (shared_.draining) return absl::UnavailableError("draining");
    return Liveness();
  }

  absl::Status StartHttp() {
    if (config_.http.empty()) return absl::OkStatus();
    const bool allowed = config_.allow_plaintext_http || config_.allow_plaintext;
    THEO_ASSIGN_OR_RETURN(const auto address,
                          Resolve(config_.http, allowed ? nullptr : "--allow-plaintext-http"));
    THEO_ASSIGN_OR_RETURN(http_, admin::HttpServer::Start(
                                     address, {.alive = [this] { return Liveness(); },
                                               .ready = [this] { return Readiness(); },
                                               .metrics = [this] { return metrics_.Scrape(); }}));
    return absl::OkStatus();
  }

  const Config& config_;
  std::unique_ptr<admin::Listener> listener_;
  Compute compute_;
  admin::Metrics metrics_;
  admin::Descriptor fault_{eventfd(0, EFD_CLOEXEC)};
  dispatch::Router router_{compute_.crossovers};
  dispatch::LaneContext lanes_{config_.lane_limits, router_, *this};
  rpc::JobContext jobs_{
      .queue = jobs::JobQueue(config_.job_limits),
      .idle_time = rpc::ToDuration(config_.job_idle_seconds),
      .cores = config_.worker_cores.empty() ? host::AllowedCores() : config_.worker_cores,
      .gpu = compute_.job_gpu ? &*compute_.job_gpu : nullptr,
      .why_no_gpu = compute_.why_no_job_gpu};
  rpc::Shared shared_{.services = config_.services,
                      .limits = config_.limits,
                      .slice_age = rpc::ToDuration(config_.slice_age_seconds),
                      .backend = compute_.backend,
                      .backend_detail = compute_.detail,
                      .lanes = lanes_,
                      .jobs = jobs_,
                      .metrics = metrics_};
  std::unique_ptr<rpc::RpcServer> rpc_;
  std::optional<FrontDoor> door_;
  std::unique_ptr<admin::HttpServer> http_;
};

// A private daemon's parent made a folder for the socket, and may have been killed.
void RemoveSocketFolder(const Config& config) {
  const auto address = admin::SocketAddress::Resolve(config.listen);
  if (config.is_private && address.ok() && address->is_unix()) {
    rmdir(std::filesystem::path(address->path()).parent_path().c_str());
  }
}

[[noreturn]] void ExitWithoutTeardown(int status) {
  admin::StopLogging();
  std::_Exit(status);
}

// Ends the process unless it is destroyed in time, so that no peer can hold up the exit.
std::jthread StartExitTimer(int status) {
  return std::jthread([status](const std::stop_token& stop) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any().wait_for(lock, stop, kTeardownTime, [] { return false; });
    if (stop.stop_requested()) return;
    spdlog::warn("exiting with connections that would not close");
    ExitWithoutTeardown(status);
  });
}

absl::StatusOr<int> Serve(const Config& config, const GpuOpeners& gpu) {
  const admin::Descriptor stop_signals = CatchStopSignals();
  THEO_ASSIGN_OR_RETURN(auto listener, Listen(config));
  DeviceOrReason device =
      config.backend != rpc::BackendChoice::kCpu ? gpu.for_pricing(config.device) : nullptr;
  admin::StartLogging(config.log_level);
  THEO_ASSIGN_OR_RETURN(Compute compute, ChooseCompute(config, std::move(device)));
  THEO_RETURN_IF_ERROR(AddJobGpu(config, gpu, compute));
  std::jthread exit_timer;  // Outlives the daemon, whose teardown it limits.
  Daemon daemon(config, std::move(listener), std::move(compute));
  THEO_RETURN_IF_ERROR(daemon.Start());
  const int status = daemon.Run(stop_signals.get());
  daemon.StopListening();
  RemoveSocketFolder(config);
  exit_timer = StartExitTimer(status);
  daemon.CloseConnections();
  if (daemon.MustSkipTeardown()) ExitWithoutTeardown(status);
  return status;
}

}  // namespace

int RunDaemon(int argc, const char* const* argv, const GpuOpeners& gpu) {
  const std::variant<Config, int> flags = ParseFlags(argc, argv);
  if (const int* status = std::get_if<int>(&flags)) return *status;
  const auto& config = std::get<Config>(flags);

  // Debian builds Abseil with this on, so each of gRPC's locks would take one global lock too.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  // Keep freed messages and slices in the heap: mapping them afresh costs a page fault per 4 KiB.
  mallopt(M_MMAP_THRESHOLD, 4 << 20);
  mallopt(M_TRIM_THRESHOLD, 64 << 20);

  const absl::StatusOr<int> status = Serve(config, gpu);
  RemoveSocketFolder(config);
  admin::StopLogging();
  if (!status.ok())
    std::fprintf(stderr, "theod: %s\n", std::string(status.status().message()).c_str());
  return status.value_or(kCouldNotStart);
}

}  // namespace theo::server
