#include "server/admin/logging.h"

#include <google/protobuf/stubs/logging.h>
#include <grpc/support/log.h>
#include <spdlog/async.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include <memory>

#include "absl/strings/escaping.h"

namespace theo::admin {
namespace {

// Either library may quote what a client sent, and a client can cause any number of these lines.
void LogFromLibrary(const char* library, const char* text) {
  spdlog::debug("{}: {}", library, absl::CEscape(text));
}

}  // namespace

void StartLogging(const std::string& level) {
  spdlog::set_default_logger(spdlog::create_async_nb<spdlog::sinks::stderr_sink_mt>("theod"));
  spdlog::set_pattern("%Y-%m-%dT%H:%M:%S.%fZ %n %l: %v", spdlog::pattern_time_type::utc);
  spdlog::set_level(spdlog::level::from_str(level));
  gpr_set_log_function([](gpr_log_func_args* line) { LogFromLibrary("grpc", line->message); });
  google::protobuf::SetLogHandler(
      [](google::protobuf::LogLevel, const char*, int, const std::string& text) {
        LogFromLibrary("protobuf", text.c_str());
      });
}

void StopLogging() {
  gpr_set_log_function([](gpr_log_func_args*) {});
  spdlog::shutdown();
}

}  // namespace theo::admin
