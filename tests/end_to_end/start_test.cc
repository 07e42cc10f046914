// Addresses, flags, certificates and the daemon at rest.
#include <csignal>
#include <filesystem>
#include <thread>

#include "tests/end_to_end/helpers.h"

namespace theo::testing::traffic {
namespace {

TEST(SecondDaemon, IsRefusedAPortOrSocketAndHarmsNothing) {
  const ScratchFolder folder;
  for (const bool on_unix : {false, true}) {
    Daemon first({"--listen", on_unix ? SocketIn(folder) : "127.0.0.1:0", "--http",
                  on_unix ? SocketIn(folder, "http") : "127.0.0.1:0"});
    ExpectRefusalToStart({"--listen", first.address()}, 1, "in use, perhaps by another theod");
    ExpectRefusalToStart({"--http", first.http_address()}, 1, "in use, perhaps by another theod");
    PriceAndCheck(Connect(first.address()));
    EXPECT_TRUE(on_unix ? std::filesystem::exists(folder.path() / "http")
                        : first.Get("/readyz").status == 200);
    ExpectCleanExit(first);
    EXPECT_TRUE(std::filesystem::is_empty(folder.path()));
  }
}

TEST(SecondDaemon, ReclaimsADeadOnesPortOrSocket) {
  const ScratchFolder folder;
  for (const std::string& address : {std::string("127.0.0.1:0"), SocketIn(folder)}) {
    Daemon dead({"--listen", address, "--http", SocketIn(folder, "http")});
    const Client lingering = Connect(dead.address());
    dead.process().Signal(SIGKILL);
    dead.process().Wait();
    Daemon next({"--listen", dead.address(), "--http", dead.http_address()});
    ASSERT_TRUE(next.ready()) << next.process().err();
    PriceAndCheck(Connect(next.address()));
  }
}

TEST(Address, AFileThatIsNoSocketIsLeftAlone) {
  const ScratchFolder folder;
  const std::filesystem::path file = folder.Write("socket", "precious");
  ExpectRefusalToStart({"--listen", SocketIn(folder)}, 1, "not a socket");
  EXPECT_EQ(std::filesystem::file_size(file), 8);
}

TEST(Address, AMalformedOneIsNamed) {
  for (const std::string address : {"7460", ":7460", "127.0.0.1:65536", "127.0.0.1:x", "unix:"}) {
    ExpectRefusalToStart({"--listen", address}, 1, "--listen " + address + ": ");
  }
}

TEST(Address, PlainTextBeyondLoopbackNeedsAFlag) {
  ExpectRefusalToStart({"--listen", "0.0.0.0:0"}, 1, "needs --allow-plaintext;");
  ExpectRefusalToStart({"--listen", "[::]:0", "--allow-plaintext-http"}, 1,
                       "needs --allow-plaintext;");
  ExpectRefusalToStart({"--http", "0.0.0.0:0"}, 1, "needs --allow-plaintext-http");
  EXPECT_TRUE(Daemon({"--listen", "0.0.0.0:0", "--allow-plaintext"}).ready());
  EXPECT_TRUE(Daemon({"--http", "0.0.0.0:0", "--allow-plaintext-http"}).ready());
}

TEST(Address, TheDefaultsAreLoopback) {
  const std::string help = RunToEnd({ProgramPath("theod"), "--help"}).out;
  EXPECT_THAT(help, ::testing::ContainsRegex(R"(--listen[^-]*127\.0\.0\.1:7460)"));
  EXPECT_THAT(help, ::testing::ContainsRegex(R"(--http[^-]*127\.0\.0\.1:7461)"));
}

TEST(ConfigFile, GivesFlagsAndTheCommandLineWins) {
  const ScratchFolder folder;
  const std::string file = folder.Write(
      "theod.toml", "# A comment.\nconfig-version = 1\nmax-options = 7\nmax-message-mib = 2\n");
  Daemon daemon({"--config", file, "--max-message-mib", "3"});
  const v1::GetInfoResponse info = Must(Connect(daemon.address()).GetInfo());
  EXPECT_EQ(info.max_options(), 7);
  EXPECT_EQ(info.max_message_bytes(), 3 << 20);
}

TEST(ConfigFile, AMistakeInItStopsTheStart) {
  const ScratchFolder folder;
  for (const auto& [text, words] : {std::pair{"max-opshuns = 7", "max-opshuns"},
                                    {"max-options = 0", "--max-options"},
                                    {"grace = nan", "--grace"},
                                    {"log-level = \"loud\"", "--log-level"},
                                    {"config-version = 2", "--config-version"}}) {
    ExpectRefusalToStart({"--config", folder.Write("theod.toml", text)}, 2, words);
  }
  ExpectRefusalToStart({"--config", folder.path() / "absent.toml"}, 2, "absent.toml");
  ExpectRefusalToStart(
      {"--config", folder.Write("theod.toml", "allow-plaintext = false"), "--listen", "0.0.0.0:0"},
      1, "--allow-plaintext");
}

TEST(Idle, ADaemonWithAnOpenStreamSleeps) {
  Daemon daemon({"--busy-poll-us", "1000"});
  Pipeline pipeline(Connect(daemon.address()));
  pipeline.Send(Puts(1000));
  pipeline.Settle();
  std::this_thread::sleep_for(milliseconds(200));
  const double before = daemon.ProcessorSeconds();
  std::this_thread::sleep_for(seconds(2));
  EXPECT_LT(daemon.ProcessorSeconds() - before, 0.02 * 2);
}

class Tls : public ::testing::Test {
 protected:
  void SetUp() override {
    THEO_SKIP_WITHOUT("openssl");
    Issue("ca", "");
    Issue("other-ca", "");
    Issue("daemon", "ca");
    Issue("client", "ca");
    Issue("stranger", "other-ca");
  }

  std::string Certificate(const std::string& name) const {
    return folder_.path() / (name + ".pem");
  }
  std::string Key(const std::string& name) const { return folder_.path() / (name + ".key"); }

  std::vector<std::string> Flags(std::vector<std::string> more = {}) const {
    more.insert(more.end(), {"--tls-cert", Certificate("daemon"), "--tls-key", Key("daemon")});
    return more;
  }

  TlsOptions As(const std::string& name) const {
    return {.ca_file = Certificate("ca"), .cert_file = Certificate(name), .key_file = Key(name)};
  }

  static absl::StatusOr<Client> Try(const Daemon& daemon, std::optional<TlsOptions> tls) {
    return Client::Connect({.address = daemon.address(), .tls = std::move(tls)});
  }

 private:
  void Issue(const std::string& name, const std::string& issuer) const {
    std::vector<std::string> command = {"openssl",
                                        "req",
                                        "-x509",
                                        "-newkey",
                                        "ec",
                                        "-pkeyopt",
                                        "ec_paramgen_curve:P-256",
                                        "-nodes",
                                        "-subj",
                                        "/CN=" + name,
                                        "-keyout",
                                        Key(name),
                                        "-out",
                                        Certificate(name)};
    if (!issuer.empty()) {
      command.insert(command.end(), {"-CA", Certificate(issuer), "-CAkey", Key(issuer), "-addext",
                                     "subjectAltName=IP:127.0.0.1"});
    }
    const Outcome outcome = RunToEnd(command);
    ASSERT_EQ(outcome.status, 0) << outcome.err;
  }

  ScratchFolder folder_;
};

TEST_F(Tls, ServesOnlyClientsThatTrustItsCertificate) {
  Daemon daemon(Flags());
  EXPECT_FALSE(Try(daemon, std::nullopt).ok());
  EXPECT_FALSE(Try(daemon, TlsOptions{.ca_file = Certificate("other-ca")}).ok());
  EXPECT_FALSE(
      Try(daemon, TlsOptions{.ca_file = Certificate("ca"), .server_name = "other.invalid"}).ok());
  EXPECT_EQ(daemon.Metric("theo_requests_total"), 0);
  PriceAndCheck(Must(Try(daemon, TlsOptions{.ca_file = Certificate("ca")})), 5000);
  ExpectCleanExit(daemon);
}

TEST_F(Tls, MutualServesOnlyClientsWithACertificateOfItsAuthority) {
  Daemon daemon(Flags({"--tls-client-ca", Certificate("ca")}));
  EXPECT_FALSE(Try(daemon, std::nullopt).ok());
  EXPECT_FALSE(Try(daemon, TlsOptions{.ca_file = Certificate("ca")}).ok());
  EXPECT_FALSE(Try(daemon, As("stranger")).ok());
  EXPECT_EQ(daemon.Metric("theo_requests_total"), 0);
  EXPECT_TRUE(Reaches(daemon, "theo_connections", 0));
  Subscription subscription = Must(Try(daemon, As("client"))).Subscribe();
  RegisterChains(subscription, 2, 100);
  ExpectCleanExit(daemon);
}

TEST_F(Tls, TheConnectionLimitIsNamedOverIt) {
  Daemon daemon(Flags({"--max-connections", "1"}));
  const Client first = Must(Try(daemon, As("client")));
  EXPECT_THAT(Try(daemon, As("client")).status(),
              IsRefusal(StatusCode::kResourceExhausted, "--max-connections"));
}

TEST_F(Tls, AllowsGrpcButNotHttpBeyondLoopback) {
  EXPECT_TRUE(Daemon(Flags({"--listen", "0.0.0.0:0"})).ready());
  ExpectRefusalToStart(Flags({"--http", "0.0.0.0:0"}), 1, "--allow-plaintext-http");
}

TEST_F(Tls, WrongOrMissingFilesStopTheStart) {
  const std::string certificate = Certificate("daemon");
  ExpectRefusalToStart({"--tls-cert", certificate}, 2, "--tls-key");
  ExpectRefusalToStart({"--tls-client-ca", certificate}, 2, "--tls-cert");
  ExpectRefusalToStart({"--tls-cert", Certificate("absent"), "--tls-key", Key("daemon")}, 1,
                       "absent.pem: the file cannot be read");
  ExpectRefusalToStart({"--tls-cert", Key("daemon"), "--tls-key", Key("daemon")}, 1, "--tls-cert");
  ExpectRefusalToStart({"--tls-cert", certificate, "--tls-key", Key("client")}, 1, "--tls-key");
  ExpectRefusalToStart(Flags({"--tls-client-ca", Key("ca")}), 1, "--tls-client-ca");
}

// As when a script's variable is unset. Serving anyone would be the worst reading of it.
TEST_F(Tls, AnEmptyPathDoesNotTurnItOff) {
  ExpectRefusalToStart(Flags({"--tls-client-ca", ""}), 2, "--tls-client-ca");
  ExpectRefusalToStart({"--tls-cert", "", "--tls-key", Key("daemon")}, 2, "--tls-cert");
}

}  // namespace
}  // namespace theo::testing::traffic
