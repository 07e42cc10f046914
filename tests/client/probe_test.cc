#include "client/probe/probe.h"

#include <cmath>
#include <fstream>
#include <nlohmann/json.hpp>
#include <sstream>

#include "client/probe/command.h"
#include "tests/client/fake_daemon.h"
#include "tests/client/helpers.h"

namespace theo::testing {
namespace {

using absl::StatusCode;
using probe::Mode;
using probe::Options;
using probe::Report;

// 100 arrivals.
Options Brief(Mode mode) {
  return {.mode = mode,
          .chain = probe::ChainKind::kPuts,
          .options = 20,
          .rate_per_second = 500,
          .seconds = 0.2};
}

Report Measure(const Options& options, const FakeDaemon& daemon) {
  return Value(probe::Measure(options, daemon.connect_options()));
}

FakeDaemon::Hooks Spoiling(const std::function<void(v1::Valuations&)>& spoil) {
  return {.price_stream =
              [=](v1::PriceStreamResponse& response) {
                spoil(*response.mutable_price()->mutable_valuations());
                return true;
              },
          .subscribe =
              [=](v1::SubscribeResponse& response) {
                for (auto& result : *response.mutable_results())
                  spoil(*result.mutable_valuations());
                return absl::OkStatus();
              }};
}

class ProbeModeTest : public ::testing::TestWithParam<Mode> {};

TEST_P(ProbeModeTest, PassesAnHonestDaemonOverManyUnderlyingsAndConnections) {
  const FakeDaemon daemon;
  Options options = Brief(GetParam());
  options.underlyings = 6;
  options.connections = 2;
  options.warmup_seconds = 0.05;
  const Report report = Measure(options, daemon);
  EXPECT_EQ(probe::Verdict(report), absl::OkStatus());
  EXPECT_EQ(report.sent, 100);
  EXPECT_EQ(report.answered, 100);
  EXPECT_EQ(report.latency.count(), 100);
  EXPECT_EQ(daemon.calls().size(), 2);
}

TEST_P(ProbeModeTest, FailsWrongResults) {
  const std::pair<const char*, std::function<void(v1::Valuations&)>> faults[] = {
      {"option 7", [](auto& values) { values.set_prices(7, values.prices(7) + 0.01); }},
      {"nan", [](auto& values) { values.set_prices(7, std::nan("")); }},
      {"19 prices", [](auto& values) { values.mutable_prices()->RemoveLast(); }},
      {"EXPIRED", [](auto& values) { values.set_statuses(7, v1::OPTION_STATUS_EXPIRED); }}};
  for (const auto& [words, spoil] : faults) {
    const FakeDaemon daemon(Spoiling(spoil));
    EXPECT_THAT(probe::Verdict(Measure(Brief(GetParam()), daemon)),
                Fails(StatusCode::kDataLoss, words));
  }
}

INSTANTIATE_TEST_SUITE_P(Modes, ProbeModeTest, ::testing::Values(Mode::kBatch, Mode::kTick),
                         [](const auto& test) { return test.index == 0 ? "Batch" : "Tick"; });

TEST(ProbeTest, CountsRejectedAndUnansweredRequestsApart) {
  const FakeDaemon daemon({.price_stream = [](v1::PriceStreamResponse& response) {
    if (response.request_id() % 10 == 0) response.mutable_error()->set_message("busy");
    return response.request_id() != 99;
  }});
  Options options = Brief(Mode::kBatch);
  options.timeout_seconds = 2;
  const Report report = Measure(options, daemon);
  EXPECT_EQ(report.answered, 89);
  EXPECT_EQ(report.rejected, 10);
  EXPECT_EQ(report.unanswered, 1);
  EXPECT_THAT(probe::Verdict(report), Fails(StatusCode::kDeadlineExceeded, "1 were not answered"));
}

TEST(ProbeTest, MergedTickIsTimedFromItsOwnDueTimeAndDeliversNoPrices) {
  const FakeDaemon daemon({.subscribe = [](v1::SubscribeResponse& response) {
    if (response.results(0).tick_id() % 100 != 0) response.Clear();
    return absl::OkStatus();
  }});
  const Options options = Brief(Mode::kTick);
  const Report report = Measure(options, daemon);
  EXPECT_EQ(report.answered, 100);
  EXPECT_EQ(report.results, 1);
  // The first tick was due 198 ms before the last, whose result answered it.
  EXPECT_GE(report.latency.max_us(), 198'000);
  EXPECT_GE(report.latency.PercentileUs(0.5), 98'000);
  EXPECT_LE(probe::PricesPerSecond(options, report), options.options / options.seconds);
}

TEST(ProbeTest, TicksDueTogetherShareAMessage) {
  const FakeDaemon daemon;
  Options options = Brief(Mode::kTick);
  options.underlyings = 10;
  options.group = 10;
  Measure(options, daemon);
  int messages = 0;
  const FakeDaemon::Call call = daemon.calls().at(0);
  for (const v1::SubscribeRequest& request : call.requests) {
    if (request.ticks().empty()) continue;
    EXPECT_EQ(request.ticks_size(), 10);
    ++messages;
  }
  EXPECT_GT(messages, 0);
}

TEST(ProbeTest, NamesTheFlagAtFault) {
  const std::pair<const char*, Options> cases[] = {
      {"--options", {.options = 0}},
      {"--rate", {.rate_per_second = std::nan("")}},
      {"--seconds", {.seconds = -1}},
      {"--idle-gaps", {.idle_gaps_seconds = {1, 0}}},
      {"--underlyings", {.options = 1'000'000, .underlyings = 1000}},
      {"--mode tick", {.solve_every_tick = true}},
      {"--chain puts", {.chain = probe::ChainKind::kAmerican, .accuracy = v1::ACCURACY_PAPER}}};
  for (const auto& [flag, options] : cases) {
    EXPECT_THAT(probe::Validate(options), Fails(StatusCode::kInvalidArgument, flag));
  }
}

TEST(ProbeCommandTest, PrintsJsonAndWritesTheHistogram) {
  const FakeDaemon daemon;
  const ScratchFolder folder;
  Options options = Brief(Mode::kBatch);
  options.json = true;
  options.histogram_file = folder.path() / "run.hgrm";
  ::testing::internal::CaptureStdout();
  EXPECT_EQ(probe::Run(options, daemon.connect_options()), 0);
  const auto json = nlohmann::json::parse(::testing::internal::GetCapturedStdout());
  EXPECT_EQ(json["sent"], 100);
  EXPECT_EQ(json["answered"], 100);
  EXPECT_EQ(json["rejected"], 0);
  EXPECT_GT(json["p50_us"], 0);
  EXPECT_LE(json["p50_us"], json["p99_us"]);
  EXPECT_LE(json["p99_us"], json["p999_us"]);
  EXPECT_LE(json["p999_us"], json["max_us"]);
  std::ostringstream text;
  text << std::ifstream(options.histogram_file).rdbuf();
  EXPECT_THAT(text.str(), ::testing::HasSubstr("Total count    =          100]"));
}

TEST(ProbeCommandTest, ExitStatusTellsAWrongPriceFromAWrongCall) {
  const FakeDaemon daemon(Spoiling([](auto& values) { values.set_prices(0, 1); }));
  EXPECT_EQ(probe::Run(Brief(Mode::kBatch), daemon.connect_options()), 1);
  EXPECT_EQ(probe::Run({.options = 0}, daemon.connect_options()), 2);
}

}  // namespace
}  // namespace theo::testing
