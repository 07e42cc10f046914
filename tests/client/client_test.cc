#include <future>
#include <set>
#include <thread>

#include "tests/client/fake_daemon.h"
#include "tests/client/helpers.h"

namespace theo::testing {
namespace {

using absl::StatusCode;

TEST(ClientTest, RefusesAMalformedAddress) {
  for (const char* address : {"", "localhost", ":1", "127.0.0.1:0", "127.0.0.1:65536",
                              "127.0.0.1:x", "http://127.0.0.1:1", "unix:"}) {
    EXPECT_THAT(Client::Connect({.address = address}).status(),
                Fails(StatusCode::kInvalidArgument, address));
  }
}

TEST(ClientTest, NamesTheAddressWhereNothingListens) {
  const ScratchFolder folder;
  const std::string address = "unix:" + (folder.path() / "none.sock").string();
  EXPECT_THAT(Client::Connect({.address = address}).status(),
              Fails(StatusCode::kUnavailable, address));
}

TEST(ClientTest, ReachesASocketWhosePathNeedsEscaping) {
  const FakeDaemon daemon;
  const ScratchFolder folder;
  const std::filesystem::path link = folder.path() / "a b?c#d%41";
  std::filesystem::create_symlink(daemon.connect_options().address.substr(5), link);
  const Client client = Value(Client::Connect({.address = "unix:" + link.string()}));
  EXPECT_EQ(Value(client.GetInfo()).version(), "fake");
}

TEST(ClientTest, NamesTheTlsFileAtFault) {
  const FakeDaemon daemon;
  const ScratchFolder folder;
  const auto connect = [&](const TlsOptions& tls) {
    return Client::Connect({.address = daemon.connect_options().address, .tls = tls}).status();
  };
  EXPECT_THAT(connect({.ca_file = folder.path() / "absent.pem"}),
              Fails(StatusCode::kInvalidArgument, "absent.pem: No such file"));
  EXPECT_THAT(connect({.ca_file = folder.Write("text.pem", "hello")}),
              Fails(StatusCode::kInvalidArgument, "text.pem is not a PEM file"));
  EXPECT_THAT(connect({.cert_file = "client.pem"}), Fails(StatusCode::kInvalidArgument, "both"));
}

TEST(ClientTest, CarriesMessagesOverTheDefaultLimitOfGrpc) {
  const FakeDaemon daemon;
  const Client client = Value(Client::Connect(daemon.connect_options()));
  const v1::PriceResponse response = Value(client.Price(PutRequest(100, 600'000)));
  ASSERT_EQ(response.valuations().prices_size(), 600'000);
  EXPECT_NEAR(response.valuations().prices(599'999), kPutPrice, 1e-6);
}

TEST(ClientTest, SendsAShardThatIsSafeInAHeader) {
  const FakeDaemon daemon;
  const Client client = Value(Client::Connect(daemon.connect_options()));
  v1::PriceRequest request = PutRequest(100);
  request.mutable_market()->set_underlying("BRK.B é\n%");
  Value(client.Price(request));
  PriceStream stream = client.OpenPriceStream({.shard = "desk 7"});
  ASSERT_TRUE(stream.Send(request).ok());
  Value(stream.Receive(Patiently()));
  EXPECT_EQ(daemon.calls().at(0).shard, "BRK.B%20%C3%A9%0A%25");
  EXPECT_EQ(daemon.calls().at(1).shard, "desk%207");
}

TEST(ClientTest, HealthFollowsTheDaemon) {
  FakeDaemon daemon;
  const Client client = Value(Client::Connect(daemon.connect_options()));
  EXPECT_TRUE(client.CheckHealth().ok());
  daemon.SetServing(false);
  EXPECT_THAT(client.CheckHealth(), Fails(StatusCode::kUnavailable, "not serving"));
}

TEST(ClientTest, FailsACallWhoseDeadlineHasPassed) {
  const FakeDaemon daemon;
  const Client client = Value(Client::Connect(daemon.connect_options()));
  EXPECT_EQ(client.Price(PutRequest(100), kNoWait).status().code(), StatusCode::kDeadlineExceeded);
}

class PriceStreamTest : public ::testing::TestWithParam<std::chrono::microseconds> {
 protected:
  PriceStream Open(const FakeDaemon& daemon) const {
    return Value(Client::Connect(daemon.connect_options()))
        .OpenPriceStream({.busy_poll = GetParam()});
  }
};

TEST_P(PriceStreamTest, AnswersEveryPipelinedRequestOnce) {
  const FakeDaemon daemon;
  PriceStream stream = Open(daemon);
  for (int id = 1; id <= 200; ++id) {
    v1::PriceRequest request = PutRequest(100, 10 * id);
    request.set_request_id(id);
    ASSERT_TRUE(stream.Send(request).ok());
  }
  std::set<std::uint64_t> answered;
  while (stream.unanswered() > 0) {
    const v1::PriceStreamResponse* response = Value(stream.Receive(Patiently()));
    ASSERT_NE(response, nullptr);
    EXPECT_EQ(response->price().valuations().prices_size(), 10 * response->request_id());
    EXPECT_NEAR(response->price().valuations().prices(0), kPutPrice, 1e-6);
    answered.insert(response->request_id());
  }
  EXPECT_EQ(answered.size(), 200);
}

TEST_P(PriceStreamTest, ReturnsNothingAtTheDeadlineOrWhenWoken) {
  const FakeDaemon daemon;
  PriceStream stream = Open(daemon);
  EXPECT_EQ(Value(stream.Receive(kNoWait)), nullptr);
  EXPECT_EQ(Value(stream.Receive(Clock::now() + std::chrono::milliseconds(5))), nullptr);
  for (int i = 0; i < 20; ++i) {
    const std::jthread waker([&] { stream.Wake(); });
    EXPECT_EQ(Value(stream.Receive()), nullptr);
  }
}

TEST_P(PriceStreamTest, StaysBrokenOnceTheDaemonHasGone) {
  FakeDaemon daemon;
  PriceStream stream = Open(daemon);
  daemon.Stop();
  const absl::Status status = stream.Receive(Patiently()).status();
  EXPECT_FALSE(status.ok());
  EXPECT_EQ(stream.Send(PutRequest(100)), status);
  EXPECT_EQ(stream.Receive(kNoWait).status(), status);
}

INSTANTIATE_TEST_SUITE_P(Waiting, PriceStreamTest,
                         ::testing::Values(std::chrono::microseconds(0),
                                           std::chrono::microseconds::max()),
                         [](const auto& test) {
                           return test.index == 0 ? "Blocking" : "Spinning";
                         });

TEST(PriceStreamLimitTest, RefusesToQueueWithoutBoundBehindADaemonThatDoesNotRead) {
  std::promise<void> release;
  const std::shared_future<void> released = release.get_future();
  const FakeDaemon daemon({.price_stream = [&](auto&) {
    released.wait();
    return false;
  }});
  PriceStream stream = Value(Client::Connect(daemon.connect_options())).OpenPriceStream();
  const v1::PriceRequest request = PutRequest(100, 400'000);
  absl::Status status;
  for (int i = 0; i < 60 && status.ok(); ++i) status = stream.Send(request);
  EXPECT_THAT(status, Fails(StatusCode::kResourceExhausted, "wait to be written"));
  release.set_value();
}

}  // namespace
}  // namespace theo::testing
