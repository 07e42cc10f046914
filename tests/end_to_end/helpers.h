// What the daemon's tests share.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <chrono>
#include <string>

#include "tests/end_to_end/tools/faulty_daemon.h"
#include "tests/end_to_end/tools/traffic.h"
#include "tests/support/daemon.h"

#define THEO_SKIP_WITHOUT(program)                               \
  if (RunToEnd({"sh", "-c", "command -v " program}).status != 0) \
  GTEST_SKIP() << program " is not in PATH"

namespace theo::testing::traffic {

using absl::StatusCode;
using std::chrono::microseconds;
using std::chrono::milliseconds;
using std::chrono::seconds;
using ::testing::HasSubstr;
using ::testing::Not;

// With this, a held batch is never taken for a stalled one.
inline constexpr const char* kNeverStall = "--stall-ms=3600000";

MATCHER_P2(IsRefusal, code, words, "") {
  return arg.code() == code && std::string(arg.message()).find(words) != std::string::npos;
}

inline std::string SocketIn(const ScratchFolder& folder, const char* name = "socket") {
  return "unix:" + (folder.path() / name).string();
}

// A sanitizer's report, a leak included, changes the exit status.
inline void ExpectCleanExit(Daemon& daemon, int status = 0) {
  EXPECT_EQ(daemon.Stop(), status) << daemon.process().err();
}

inline void ExpectRefusalToStart(const std::vector<std::string>& flags, int status,
                                 const std::string& words) {
  Daemon daemon(flags);
  ASSERT_FALSE(daemon.ready());
  EXPECT_EQ(daemon.process().Wait(), status);
  EXPECT_THAT(daemon.process().err(), HasSubstr(words));
}

inline bool Logs(Daemon& daemon, const std::string& words) {
  return Eventually([&] { return daemon.process().err().find(words) != std::string::npos; });
}

inline bool Reaches(const Daemon& daemon, const std::string& series, double value) {
  return Eventually([&] { return daemon.Metric(series) == value; });
}

// Returns once the daemon has read all that was sent, none of which may be answered meanwhile. A
// stream is read in order, and a request that is past its deadline is answered at once.
inline void AwaitAcceptance(Pipeline& pipeline) {
  v1::PriceRequest marker = Puts(1);
  SetTimeout(marker, seconds(-1));
  pipeline.Send(marker);
  ASSERT_EQ(ToStatus(pipeline.Receive().error()).code(), StatusCode::kDeadlineExceeded);
}

}  // namespace theo::testing::traffic
