// Pricing latency while the daemon runs its largest linear and gas jobs.
#include <chrono>
#include <memory>

#include "client/probe/probe.h"
#include "tests/bench/transport/core_split.h"
#include "tests/bench/transport/transport.h"
#include "tests/end_to_end/tools/job_traffic.h"
#include "tests/end_to_end/tools/traffic.h"
#include "tests/support/daemon.h"

namespace theo::bench {
namespace {

using namespace testing::traffic;  // NOLINT(google-build-using-namespace): most lines need it.
using Json = nlohmann::ordered_json;

constexpr int kMatrixSize = 16'384;
constexpr int kGasSide = 512;

class Neighbour {
 public:
  Neighbour(const testing::Daemon& daemon, bool on_gpu) : daemon_(daemon), on_gpu_(on_gpu) {
    figures_["alone"] = Probe(3);
  }

  // `job` is running. It must still be when the probe ends, and is then cancelled.
  template <class Job>
  void Beside(const char* name, std::unique_ptr<Job> job) {
    Json row = Compare(Probe(3));
    Require(daemon_.Metric("theo_jobs") == 1, std::string(name) + " ended before the probe did");
    const Clock::time_point start = Clock::now();
    job.reset();
    AwaitNoJobs();
    row["cancelled_and_freed_ms"] =
        std::chrono::duration<double, std::milli>(Clock::now() - start).count();
    figures_[name] = row;
  }

  void BesideUpload() {
    testing::Process uploader({testing::ProgramPath("theo-load-client"), "upload",
                               daemon_.address(), std::to_string(kMatrixSize)});
    Require(testing::Eventually([&] { return daemon_.Metric("theo_jobs") == 1; }),
            "no upload came");
    figures_["upload"] = Compare(Probe(0.7));
    Require(uploader.Wait() == 0, "the upload failed");
    AwaitNoJobs();
  }

  const Json& figures() const { return figures_; }

 private:
  void AwaitNoJobs() const {
    Require(testing::Eventually([&] { return daemon_.Metric("theo_jobs") == 0; }),
            "a job never stopped");
  }

  Json Probe(double seconds) const {
    const probe::Options options = {.chain = probe::ChainKind::kAmerican,
                                    .rate_per_second = on_gpu_ ? 1000.0 : 200.0,
                                    .seconds = seconds,
                                    .warmup_seconds = 0.1,
                                    .busy_poll = true};
    const probe::Report report = Must(probe::Measure(options, {.address = daemon_.address()}));
    Require(probe::Verdict(report).ok() && report.rejected == 0, "a price was wrong or refused");
    return {{"p50_us", report.latency.PercentileUs(0.5)},
            {"p99_us", report.latency.PercentileUs(0.99)}};
  }

  Json Compare(Json row) const {
    row["p99_ratio"] = row["p99_us"].get<double>() / figures_["alone"]["p99_us"].get<double>();
    return row;
  }

  const testing::Daemon& daemon_;
  bool on_gpu_;
  Json figures_;
};

}  // namespace

Json BesideJobs(const std::string& backend, const std::vector<std::string>& daemon_flags) {
  std::vector<std::string> flags = {"--backend", backend, "--busy-poll-us", "1000000"};
  flags.insert(flags.end(), daemon_flags.begin(), daemon_flags.end());
  const CoreSplit cores(2);
  testing::Daemon daemon(flags);
  cores.ToClient();
  Require(daemon.ready(), daemon.process().err());

  Neighbour pricing(daemon, Must(Connect(daemon.address()).GetInfo()).backend() != v1::BACKEND_CPU);
  pricing.BesideUpload();

  auto bicg = std::make_unique<LinearJob>(daemon.address());
  SendSecondDifference(*bicg, kMatrixSize, v1::LINEAR_METHOD_BICG);
  bicg->Await(v1::SolveResponse::kProgress);
  pricing.Beside("bicg", std::move(bicg));

  auto lu = std::make_unique<LinearJob>(daemon.address());
  SendSecondDifference(*lu, kMatrixSize, v1::LINEAR_METHOD_LU);
  lu->Await(v1::SolveResponse::kProgress);
  pricing.Beside("lu", std::move(lu));

  pricing.Beside("gas", StartEndlessBlast(daemon.address(), kGasSide));
  return pricing.figures();
}

}  // namespace theo::bench
