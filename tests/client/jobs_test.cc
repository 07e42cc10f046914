// The calls of the linear and the gas solver, on a real daemon.
#include <algorithm>
#include <atomic>
#include <cmath>
#include <csignal>
#include <numeric>
#include <stop_token>
#include <thread>

#include "tests/client/helpers.h"
#include "tests/support/daemon.h"

namespace theo::testing {
namespace {

using absl::StatusCode;
using ::testing::DoubleNear;
using ::testing::ElementsAre;
using ::testing::Pointwise;

// A system that is not symmetric, and whose x is 0, 1, 2 and so on.
struct System {
  explicit System(size_t size) : a(size * size), b(size), x(size) {
    std::iota(x.begin(), x.end(), 0);
    for (size_t i = 0; i < a.size(); ++i) {
      a[i] = std::sin(1e-3 * i * i) + (i / size == i % size ? size : 0);
      b[i / size] += a[i] * x[i % size];
    }
  }

  std::vector<double> a, b, x;
};

constexpr int kCells = 100'000;  // A field takes most of a MiB, and the state several.

v1::GasSetup Tube(const std::string& schedule) {
  return Parse<v1::GasSetup>(R"(
    snapshot_fields: [GAS_FIELD_DENSITY, GAS_FIELD_PRESSURE]
    gas_case {
      grid { cells { x: 1000 y: 10 z: 10 } size { x: 1 y: 1 z: 1 } }
      background { density: 1 pressure: 1 }
      regions { box { low {} high { x: 0.5 y: 1 z: 1 } } state { density: 2 pressure: 3 } }
      precision: GAS_PRECISION_DOUBLE )" +
                             schedule + "}");
}

class JobsTest : public ::testing::Test {
 protected:
  // Its limit on messages is below the size of the client's chunks.
  Daemon daemon_{{"--max-message-mib", "1"}};
  const Client client_ = Value(Client::Connect({.address = daemon_.address()}));
};

TEST_F(JobsTest, SolvesASystemOfManyMessagesAndReportsEachIteration) {
  const System system(800);
  std::vector<double> residuals;
  const auto note = [&](const v1::LinearProgress& progress) {
    EXPECT_EQ(progress.first_iteration(), residuals.size() + 1);
    residuals.insert(residuals.end(), progress.relative_residuals().begin(),
                     progress.relative_residuals().end());
  };
  const LinearSolution solution = Value(
      client_.Solve(system.a, system.b, Parse<v1::LinearSettings>("method: LINEAR_METHOD_BICG"),
                    {.on_progress = note}));
  EXPECT_TRUE(solution.converged());
  EXPECT_THAT(solution.x, Pointwise(DoubleNear(1e-5), system.x));
  ASSERT_EQ(residuals.size(), solution.result.iterations());
  EXPECT_LE(residuals.back(), 1e-10);
}

TEST_F(JobsTest, SplitsEntriesThatOneMessageCannotHold) {
  const System system(501);
  std::vector<v1::SolveRequest> parts(3);
  for (size_t i = 0; i < system.a.size(); ++i) {
    parts[0].mutable_entries()->add_rows(i / 501);
    parts[0].mutable_entries()->add_columns(i % 501);
    parts[0].mutable_entries()->add_values(system.a[i]);
  }
  parts[1].mutable_rhs()->mutable_values()->Add(system.b.begin(), system.b.end());
  parts[2].mutable_end();
  size_t next = 0;
  const LinearSolution solution = Value(
      client_.SolveStreamed(Parse<v1::LinearSetup>("size: 501"), [&] { return parts.at(next++); }));
  EXPECT_THAT(solution.x, Pointwise(DoubleNear(1e-5), system.x));
}

TEST_F(JobsTest, ASingularSystemIsAResultAndAMisshapenOneAnError) {
  const std::vector<double> b = {1, 1};
  const LinearSolution solution = Value(client_.Solve(std::vector<double>{1, 2, 2, 4}, b));
  EXPECT_FALSE(solution.converged());
  EXPECT_EQ(solution.result.status(), v1::LINEAR_STATUS_SINGULAR);
  EXPECT_THAT(client_.Solve(b, b).status(), Fails(StatusCode::kInvalidArgument, "square"));
}

TEST_F(JobsTest, ARefusedJobUploadsNothingAndAFailedUploadIsTheCallsError) {
  int calls = 0;
  const auto upload = [&] {
    ++calls;
    return absl::DataLossError("the disk is gone");
  };
  EXPECT_THAT(
      client_.SolveStreamed(Parse<v1::LinearSetup>("size: 4000000000"), upload).status().ToString(),
      ::testing::HasSubstr("--max-matrix-size"));
  EXPECT_EQ(calls, 0);
  EXPECT_THAT(client_.SolveStreamed(Parse<v1::LinearSetup>("size: 2"), upload).status(),
              Fails(StatusCode::kDataLoss, "the disk is gone"));
  EXPECT_TRUE(daemon_.ComesToRest());
}

TEST_F(JobsTest, AStopEndsASolveBeforeItStartsOrAsItUploads) {
  const System system(50);
  const auto settings = Parse<v1::LinearSettings>("method: LINEAR_METHOD_BICG");
  std::stop_source source;
  source.request_stop();
  EXPECT_EQ(client_.Solve(system.a, system.b, settings, {.job = {.stop = source.get_token()}})
                .status()
                .code(),
            StatusCode::kCancelled);

  source = {};
  const auto endless_upload = [&, count = 0]() mutable {
    if (++count == 10) source.request_stop();
    return Parse<v1::SolveRequest>("entries { rows: 0 columns: 0 values: 1 }");
  };
  EXPECT_EQ(client_
                .SolveStreamed(Parse<v1::LinearSetup>("size: 2"), endless_upload,
                               {.job = {.stop = source.get_token()}})
                .status()
                .code(),
            StatusCode::kCancelled);
  EXPECT_TRUE(daemon_.ComesToRest());
}

TEST_F(JobsTest, AJobWaitsBehindARunUntilThatIsStopped) {
  std::atomic<bool> running = false;
  std::jthread runner([&](const std::stop_token& stop) {
    const auto run = client_.Simulate(
        Tube("end_time: 1e9"),
        {.job = {.stop = stop}, .on_progress = [&](const auto&) { running = true; }});
    EXPECT_EQ(run.status().code(), StatusCode::kCancelled);
  });
  ASSERT_TRUE(Eventually([&] { return running.load(); }));
  const System system(3);
  const JobOptions hurried{.deadline = Clock::now() + std::chrono::milliseconds(50)};
  EXPECT_EQ(client_.Solve(system.a, system.b, {}, {.job = hurried}).status().code(),
            StatusCode::kDeadlineExceeded);

  const auto make_room = [&](const v1::JobQueued& queued) {
    if (queued.jobs_ahead() == 1) runner.request_stop();
  };
  EXPECT_TRUE(Value(client_.Solve(system.a, system.b, {},
                                  {.job = {.deadline = Patiently(), .on_queued = make_room}}))
                  .converged());
}

TEST_F(JobsTest, UploadedFieldsComeBackInTheFirstSnapshot) {
  v1::GasSetup setup = Tube("end_time: 0");
  setup.mutable_gas_case()->mutable_grid()->mutable_cells()->set_z(30);
  std::vector<double> density(size_t{3} * kCells);
  std::iota(density.begin(), density.end(), 1);
  const std::vector<double> pressure(density.rbegin(), density.rend());
  const GasRun run = Value(client_.Simulate(
      setup, {.fields = {{v1::GAS_FIELD_DENSITY, density}, {v1::GAS_FIELD_PRESSURE, pressure}}}));
  EXPECT_TRUE(run.last.fields.at(v1::GAS_FIELD_DENSITY) == density);
  EXPECT_TRUE(std::ranges::equal(run.last.fields.at(v1::GAS_FIELD_PRESSURE), pressure,
                                 [](double a, double b) { return std::abs(a - b) < 1e-9; }));

  density.pop_back();
  EXPECT_THAT(client_.Simulate(setup, {.fields = {{v1::GAS_FIELD_DENSITY, density}}}).status(),
              Fails(StatusCode::kInvalidArgument, "density has 299999 values"));
}

TEST_F(JobsTest, ASnapshotHasEveryFieldByDefault) {
  v1::GasSetup setup = Tube("end_time: 0");
  setup.clear_snapshot_fields();
  const GasRun run = Value(client_.Simulate(setup));
  EXPECT_EQ(run.last.fields.size(), 9);
  EXPECT_EQ(run.last.fields.at(v1::GAS_FIELD_DENSITY).front(), 2);
}

TEST_F(JobsTest, ARunResumesFromASnapshotWithTheSameBits) {
  v1::GasSetup setup = Tube("end_time: 0.002 snapshot_interval: 0.001");
  setup.set_checkpoints(true);
  std::vector<double> times;
  GasSnapshot halfway;
  const auto keep = [&](const GasSnapshot& snapshot) {
    times.push_back(snapshot.time);
    if (times.size() == 2) halfway = snapshot;
  };
  const GasRun whole = Value(client_.Simulate(setup, {.on_snapshot = keep}));
  ASSERT_THAT(times, ElementsAre(0, 0.001, 0.002));
  EXPECT_EQ(whole.result.status(), v1::GAS_STATUS_FINISHED);
  EXPECT_EQ(whole.last.fields.at(v1::GAS_FIELD_PRESSURE).size(), kCells);
  EXPECT_FALSE(whole.last.fields == halfway.fields);

  *setup.mutable_resume() = halfway.checkpoint.value();
  const GasRun rest = Value(client_.Simulate(setup, {.state = halfway.state}));
  EXPECT_EQ(rest.last.step, whole.last.step);
  EXPECT_TRUE(rest.last.state == whole.last.state);
}

TEST_F(JobsTest, ADaemonThatDiesIsAnErrorThatNamesIt) {
  const auto kill = [&](const v1::GasProgress&) { daemon_.process().Signal(SIGKILL); };
  EXPECT_THAT(client_.Simulate(Tube("end_time: 1e9"), {.on_progress = kill}).status(),
              Fails(StatusCode::kUnavailable, daemon_.address()));
}

}  // namespace
}  // namespace theo::testing
