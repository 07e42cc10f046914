// The daemon's settings. flags.cc describes each.
#pragma once

#include <string>
#include <vector>

#include "engine/dispatch/lane.h"
#include "server/rpc/limits.h"
#include "server/rpc/rpc_server.h"
#include "server/rpc/shared.h"
#include "server/rpc/tls.h"

namespace theo::server {

struct Config {
  std::string listen = "127.0.0.1:7460";
  std::string http = "127.0.0.1:7461";  // Empty: none.
  bool http_required = false;           // Whether a failure to bind it is an error.
  rpc::TlsFiles tls;
  bool allow_plaintext = false;
  bool allow_plaintext_http = false;

  rpc::BackendChoice backend = rpc::BackendChoice::kAuto;
  int device = 0;
  bool exit_on_device_fault = false;
  int threads = 0;
  int bulk_threads = 0;
  std::vector<int> worker_cores;
  rpc::PollerSettings pollers;

  std::vector<std::string> services = {rpc::kPricingService, rpc::kLinearService, rpc::kGasService};
  jobs::JobLimits job_limits = {.threads = 0};
  double job_gpu_share = 0.75;
  int64_t job_gpu_memory_mib = 0;
  double job_idle_seconds = 60;

  rpc::Limits limits;
  dispatch::LaneLimits lane_limits;
  double slice_age_seconds = 2;
  double grace_seconds = 5;
  std::string log_level = "info";
  bool is_private = false;
};

}  // namespace theo::server
