// The client and the probe against the real daemon.
#include <csignal>
#include <fstream>
#include <memory>
#include <thread>

#include "absl/strings/str_split.h"
#include "client/probe/probe.h"
#include "tests/client/helpers.h"
#include "tests/support/daemon.h"
#include "theo/private_daemon.h"

namespace theo::testing {
namespace {

namespace fs = std::filesystem;
using absl::StatusCode;
using Kind = SubscriptionEvent::Kind;

// The standard accuracy at a spot and strike of 100.
constexpr double kTolerance = 3e-3;

bool HasEnded(const std::string& pid) {
  std::string stat;
  std::getline(std::ifstream("/proc/" + pid + "/stat"), stat);
  return stat.empty() || stat.find(") Z ") != std::string::npos;
}

fs::path FolderOf(const std::string& unix_address) {
  return fs::path(unix_address.substr(5)).parent_path();
}

PrivateDaemon StartPrivate() {
  return Value(
      PrivateDaemon::Start({.program = ProgramPath("theod"), .arguments = {"--backend", "cpu"}}));
}

// Daemons at a fixed address, which nothing else can take while they are down.
class DaemonTest : public ::testing::Test {
 protected:
  void Start(std::vector<std::string> flags = {}) {
    flags.insert(flags.end(), {"--listen", address_});
    daemon_ = std::make_unique<Daemon>(flags);
    ASSERT_TRUE(daemon_->ready()) << daemon_->process().err();
  }

  // A self-signed certificate, which is its own authority.
  TlsOptions MakeIdentity(const std::string& name) const {
    const std::string stem = folder_.path() / name;
    EXPECT_EQ(RunToEnd({"openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt",
                        "ec_paramgen_curve:prime256v1", "-nodes", "-days", "2", "-subj",
                        "/CN=" + name, "-addext", "subjectAltName=DNS:" + name, "-keyout",
                        stem + ".key", "-out", stem + ".pem"})
                  .status,
              0);
    return {.cert_file = stem + ".pem", .key_file = stem + ".key"};
  }

  const ScratchFolder folder_;
  const std::string address_ = "unix:" + (folder_.path() / "theod.sock").string();
  std::unique_ptr<Daemon> daemon_;
};

TEST_F(DaemonTest, AnswersEveryCall) {
  Start();
  const Client client = Value(Client::Connect({.address = address_}));
  EXPECT_EQ(client.CheckHealth(), absl::OkStatus());
  EXPECT_EQ(Value(client.GetInfo()).version(), THEO_VERSION);
  EXPECT_NEAR(Value(client.Price(PutRequest(100))).valuations().prices(0), kPutPrice, kTolerance);

  v1::ImpliedVolRequest quote;
  *quote.mutable_market() = PutRequest(100).market();
  *quote.mutable_contracts() = PutRequest(100).contracts();
  quote.add_prices(kPutPrice);
  EXPECT_NEAR(Value(client.ImpliedVol(quote)).implied_vols(0), 0.25, 1e-6);

  auto scenario = Puts<v1::ScenarioRequest>(80, 1);
  scenario.mutable_ladder()->add_spot_shifts(0.25);
  EXPECT_NEAR(Value(client.Scenario(scenario)).valuations().prices(0), kPutPrice, kTolerance);
}

TEST_F(DaemonTest, PriceStreamGoesOnAfterARefusal) {
  Start();
  PriceStream stream = Value(Client::Connect({.address = address_})).OpenPriceStream();
  v1::PriceRequest uneven = PutRequest(100);
  uneven.add_vols(0.2);
  ASSERT_TRUE(stream.Send(uneven).ok());
  EXPECT_THAT(ToStatus(Value(stream.Receive())->error()),
              Fails(StatusCode::kInvalidArgument, "vols"));
  ASSERT_TRUE(stream.Send(PutRequest(100)).ok());
  EXPECT_NEAR(Value(stream.Receive())->price().valuations().prices(0), kPutPrice, kTolerance);
}

TEST_F(DaemonTest, MutualTlsNeedsTheRightCertificatesAtBothEnds) {
  const TlsOptions daemon = MakeIdentity("daemon");
  const TlsOptions client = MakeIdentity("client");
  const TlsOptions stranger = MakeIdentity("stranger");
  Start({"--tls-cert", daemon.cert_file, "--tls-key", daemon.key_file, "--tls-client-ca",
         client.cert_file});
  const auto connect = [&](TlsOptions tls, const TlsOptions& authority, const char* name) {
    tls.ca_file = authority.cert_file;
    tls.server_name = name;
    return Client::Connect({.address = address_, .tls = tls}).status().code();
  };
  EXPECT_EQ(connect(client, daemon, "daemon"), StatusCode::kOk);
  EXPECT_EQ(connect(client, daemon, "other"), StatusCode::kUnavailable);
  EXPECT_EQ(connect(client, stranger, "daemon"), StatusCode::kUnavailable);
  EXPECT_EQ(connect(stranger, daemon, "daemon"), StatusCode::kUnavailable);
  EXPECT_EQ(connect({}, daemon, "daemon"), StatusCode::kUnavailable);
  EXPECT_EQ(Client::Connect({.address = address_}).status().code(), StatusCode::kUnavailable);
}

class RestartTest : public DaemonTest, public ::testing::WithParamInterface<int> {};

TEST_P(RestartTest, NextDaemonGetsTheAcceptedInputsAndTheLastTick) {
  Start();
  Subscription subscription = Value(Client::Connect({.address = address_})).Subscribe();
  v1::Registration chain = PutChain(90);
  chain.mutable_market()->set_rate(0.01);
  chain.set_vols(0, 0.5);
  Value(subscription.Register(1, chain));
  Value(subscription.Amend(1, Parse<v1::Amendment>("vols: [0.9, 0.9] dividend_yield: 0.1")));
  AwaitResult(subscription, 0, Value(subscription.Amend(1, Parse<v1::Amendment>("vols: 0.25"))));

  daemon_->process().Signal(GetParam());
  EXPECT_EQ(Await(subscription, Kind::kDisconnected).cause.code(), StatusCode::kUnavailable);
  daemon_.reset();
  const std::uint64_t version = Value(subscription.Amend(1, NewRate(0.05)));
  const std::uint64_t tick = Value(subscription.Tick(1, 100));
  Start();

  Await(subscription, Kind::kReconnected);
  const v1::ChainResult result = AwaitResult(subscription, 0, version);
  EXPECT_EQ(result.tick_id(), tick);
  EXPECT_NEAR(result.valuations().prices(0), kPutPrice, kTolerance);
  subscription.Close();
  Await(subscription, Kind::kFinished);
}

INSTANTIATE_TEST_SUITE_P(Signals, RestartTest, ::testing::Values(SIGKILL, SIGTERM),
                         [](const auto& test) { return test.index == 0 ? "Kill" : "Term"; });

TEST(PrivateDaemonTest, ServesAndLeavesNothingBehind) {
  std::optional<PrivateDaemon> daemon = StartPrivate();
  const fs::path folder = FolderOf(daemon->address());
  const pid_t pid = daemon->pid();
  EXPECT_EQ(fs::status(folder).permissions(), fs::perms::owner_all);
  EXPECT_EQ(Value(Client::Connect(daemon->connect_options())).CheckHealth(), absl::OkStatus());
  daemon.reset();
  EXPECT_TRUE(HasEnded(std::to_string(pid)));
  EXPECT_FALSE(fs::exists(folder));
}

TEST(PrivateDaemonTest, SaysWhyItCannotStart) {
  const ScratchFolder folder;
  EXPECT_THAT(PrivateDaemon::Start({.program = folder.path() / "absent"}).status(),
              Fails(StatusCode::kFailedPrecondition, "absent: No such file"));
  EXPECT_THAT(
      PrivateDaemon::Start({.program = ProgramPath("theod"), .arguments = {"--no-such-flag"}})
          .status(),
      Fails(StatusCode::kUnavailable, "ended before it was ready"));
  EXPECT_THAT(
      RunToEnd({ProgramPath("theo-daemon-owner")}, "", {"THEOD=" + folder.path().string()}).err,
      ::testing::HasSubstr("$THEOD is"));
}

TEST(PrivateDaemonTest, LeavesNothingBehindAKilledParent) {
  // With $THEOD empty, it must find the theod beside it.
  const Process parent({ProgramPath("theo-daemon-owner")}, "", {"THEOD="});
  ASSERT_TRUE(Eventually([&] { return parent.out().ends_with('\n'); })) << parent.err();
  const std::vector<std::string> words = absl::StrSplit(parent.out(), absl::ByAnyChar(" \n"));
  ASSERT_TRUE(fs::exists(FolderOf(words[1])));
  parent.Signal(SIGKILL);
  EXPECT_TRUE(Eventually([&] { return HasEnded(words[0]); }));
  EXPECT_FALSE(fs::exists(FolderOf(words[1])));
}

TEST(ProbeDaemonTest, AcceptsTheDaemonsPricesForEveryWorkload) {
  const PrivateDaemon daemon = StartPrivate();
  using probe::ChainKind, probe::Mode;
  for (probe::Options options : std::vector<probe::Options>{
           {},
           {.accuracy = v1::ACCURACY_PAPER},
           {.accuracy = v1::ACCURACY_PRECISE},
           {.chain = ChainKind::kAmerican, .underlyings = 3},
           {.mode = Mode::kTick, .underlyings = 4, .connections = 2},
           {.mode = Mode::kTick, .solve_every_tick = true, .tick_step = 0.02},
           {.mode = Mode::kTick, .accuracy = v1::ACCURACY_PAPER}}) {
    options.options = 20;
    options.rate_per_second = 100;
    options.seconds = 0.2;
    const probe::Report report = Value(probe::Measure(options, daemon.connect_options()));
    EXPECT_EQ(probe::Verdict(report), absl::OkStatus());
    EXPECT_EQ(report.answered, 20);
  }
}

class PauseTest : public ::testing::TestWithParam<probe::Mode> {};

// A probe that waited for each answer before it sent the next would see one slow sample.
TEST_P(PauseTest, PauseOfASecondShowsInThePercentiles) {
  const PrivateDaemon daemon = StartPrivate();
  // The pause repeats every 1.5 s, so one begins during the run however late that starts.
  std::jthread pauser([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      std::this_thread::sleep_for(std::chrono::milliseconds(500));
      if (stop.stop_requested()) break;
      kill(daemon.pid(), SIGSTOP);
      std::this_thread::sleep_for(std::chrono::seconds(1));
      kill(daemon.pid(), SIGCONT);
    }
  });
  const probe::Options options = {.mode = GetParam(),
                                  .chain = probe::ChainKind::kPuts,
                                  .options = 10,
                                  .rate_per_second = 200,
                                  .seconds = 1.8};
  const probe::Report report = Value(probe::Measure(options, daemon.connect_options()));
  pauser.request_stop();
  EXPECT_EQ(probe::Verdict(report), absl::OkStatus());
  EXPECT_EQ(report.answered, 360);
  EXPECT_GT(report.latency.max_us(), 900'000);
  EXPECT_GT(report.latency.PercentileUs(0.9), 600'000);
}

INSTANTIATE_TEST_SUITE_P(Modes, PauseTest,
                         ::testing::Values(probe::Mode::kBatch, probe::Mode::kTick),
                         [](const auto& test) { return test.index == 0 ? "Batch" : "Tick"; });

}  // namespace
}  // namespace theo::testing
