// Subscribe, through the generated stub, so that nothing is merged or repaired on the client's
// side.
#include <grpcpp/create_channel.h>

#include <cmath>
#include <memory>
#include <thread>
#include <utility>

#include "tests/end_to_end/api/api_test.h"
#include "tests/reference/reference.h"
#include "theo/v1/pricing.grpc.pb.h"

namespace theo::testing {
namespace {

using ::testing::HasSubstr;
using namespace std::chrono_literals;

double Exact(double spot, double vol = 0.25, double years = 0.3, double rate = 0.05) {
  return reference::ClosedForm({.spot = spot, .years = years, .rate = rate, .vol = vol}).price;
}

int64_t UnixNanos() {
  return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

class SubscriptionTest : public ApiTest {
 protected:
  void SetUp() override {
    ApiTest::SetUp();
    if (IsSkipped() || HasFatalFailure()) return;
    context_.set_deadline(std::chrono::system_clock::now() + 2min);
    grpc::ChannelArguments arguments;
    arguments.SetInt(GRPC_ARG_HTTP2_BDP_PROBE,
                     0);  // Keeps what is in flight to a slow reader small.
    stream_ = v1::PricingService::NewStub(
                  grpc::CreateCustomChannel(daemon().address(), grpc::InsecureChannelCredentials(),
                                            arguments))
                  ->Subscribe(&context_);
  }

  void TearDown() override {
    context_.TryCancel();
    if (stream_ != nullptr) stream_->Finish();
    ApiTest::TearDown();
  }

  v1::ChainUpdate& NewUpdate(uint32_t chain_id = 1) {
    v1::ChainUpdate& update = *request_.add_updates();
    update.set_chain_id(chain_id);
    update.set_version(++version_);
    return update;
  }

  void Send() {
    ASSERT_TRUE(stream_->Write(request_));
    request_.Clear();
  }

  void SendTick(double spot, uint32_t chain_id = 1) {
    v1::Tick& tick = *request_.add_ticks();
    tick.set_chain_id(chain_id);
    tick.set_tick_id(++tick_id_);
    tick.set_spot(spot);
    Send();
  }

  v1::SubscribeResponse Read() {
    v1::SubscribeResponse response;
    EXPECT_TRUE(stream_->Read(&response));
    return response;
  }

  v1::ChainResult ReadResult() {
    const v1::SubscribeResponse response = Read();
    EXPECT_EQ(response.results_size(), 1) << response.DebugString();
    return response.results().at(0);
  }

  v1::ChainResult Register(const v1::Registration& registration) {
    *NewUpdate().mutable_registration() = registration;
    Send();
    return ReadResult();
  }

  v1::ChainResult Tick(double spot) {
    SendTick(spot);
    return ReadResult();
  }

  double Solves() { return daemon().Metric("theo_batches_total"); }

  grpc::ClientContext context_;
  std::unique_ptr<grpc::ClientReaderWriter<v1::SubscribeRequest, v1::SubscribeResponse>> stream_;
  v1::SubscribeRequest request_;
  uint64_t version_ = 0;
  uint64_t tick_id_ = 0;
};

v1::Registration LongLived() {
  auto registration = Puts<v1::Registration>({100});
  registration.mutable_max_slice_age()->set_seconds(3600);
  return registration;
}

TEST_P(SubscriptionTest, NearTicksAreReadOffAndFarOnesSolved) {
  EXPECT_EQ(Register(LongLived()).source(), v1::RESULT_SOURCE_SOLVED);
  const v1::ChainResult near = Tick(100.5);
  EXPECT_EQ(near.source(), v1::RESULT_SOURCE_READ_OFF);
  EXPECT_EQ(near.tick_id(), 1);
  EXPECT_EQ(near.version(), 1);
  EXPECT_THAT(near.valuations().statuses(), ::testing::ElementsAre(v1::OPTION_STATUS_OK));
  EXPECT_NEAR(near.valuations().prices(0), Exact(100.5), 5e-4);
  EXPECT_EQ(Solves(), 1);
  const v1::ChainResult far = Tick(80);
  EXPECT_EQ(far.source(), v1::RESULT_SOURCE_SOLVED);
  EXPECT_NEAR(far.valuations().prices(0), Exact(80), 5e-4);
}

TEST_P(SubscriptionTest, ASubscriberCanDemandASolveOnEveryTick) {
  v1::Registration registration = LongLived();
  registration.set_solve_every_tick(true);
  Register(registration);
  EXPECT_EQ(Tick(100.01).source(), v1::RESULT_SOURCE_SOLVED);
}

// The band reaches about 6% here, so the second tick is out of the first slice's.
TEST_P(SubscriptionTest, ADriftingSpotIsSolvedAheadInTheBackground) {
  Register(LongLived());
  EXPECT_EQ(Tick(104.5).source(), v1::RESULT_SOURCE_READ_OFF);
  ASSERT_TRUE(Eventually([&] { return Solves() == 2; }));
  const v1::ChainResult result = Tick(109);
  EXPECT_EQ(result.source(), v1::RESULT_SOURCE_READ_OFF);
  EXPECT_NEAR(result.valuations().prices(0), Exact(109), 5e-4);
}

TEST_P(SubscriptionTest, AnAgeingSliceIsRenewedUnasked) {
  auto registration = Puts<v1::Registration>({100});
  registration.mutable_max_slice_age()->set_nanos(50'000'000);
  Register(registration);
  ASSERT_TRUE(Eventually([&] { return Solves() >= 4; }));
  const v1::ChainResult result = Tick(100.1);
  EXPECT_TRUE(result.source() == v1::RESULT_SOURCE_SOLVED || result.slice_age_seconds() < 0.05);
}

TEST_P(SubscriptionTest, EachKindOfUpdateTakesEffect) {
  constexpr int64_t kYear = 365 * 86'400;
  v1::Registration registration = LongLived();
  registration.mutable_market()->mutable_valuation_time()->set_seconds(0);
  registration.mutable_contracts()->clear_years();
  registration.mutable_contracts()->add_expiry_unix_nanos(kYear * 1'000'000'000);
  Register(registration);
  const auto expect_price = [&](double price) {
    Send();
    const v1::ChainResult result = ReadResult();
    EXPECT_EQ(result.version(), version_);
    EXPECT_NEAR(*result.valuations().prices().rbegin(), price, 5e-4);
  };
  NewUpdate().mutable_amendment()->add_vols(0.4);
  expect_price(Exact(100, 0.4, 1));
  NewUpdate().mutable_amendment()->set_rate(0.01);
  expect_price(Exact(100, 0.4, 1, 0.01));
  NewUpdate().mutable_amendment()->mutable_valuation_time()->set_seconds(kYear / 2);
  expect_price(Exact(100, 0.4, 0.5, 0.01));
  v1::Dividend& dividend = *NewUpdate().mutable_amendment()->mutable_dividends()->add_dividends();
  dividend.set_years(0.1);
  dividend.set_fraction(0.05);
  expect_price(Exact(95, 0.4, 0.5, 0.01));
  const auto others = Puts<v1::Registration>({90, 100});
  v1::Amendment& amendment = *NewUpdate().mutable_amendment();
  *amendment.mutable_contracts() = others.contracts();
  *amendment.mutable_vols() = others.vols();
  amendment.mutable_dividends();
  expect_price(Exact(100, 0.25, 0.3, 0.01));
}

TEST_P(SubscriptionTest, ARefusedUpdateOrTickLeavesTheChainAsItWas) {
  Register(LongLived());
  v1::Amendment& amendment = *NewUpdate().mutable_amendment();
  amendment.set_rate(0.5);
  amendment.mutable_vols()->Resize(2, 0.3);
  NewUpdate().mutable_amendment()->mutable_valuation_time();
  NewUpdate(9).mutable_removal();
  SendTick(NAN);
  const v1::SubscribeResponse response = Read();
  ASSERT_EQ(response.errors_size(), 4);
  EXPECT_EQ(response.errors(0).version(), 2);
  EXPECT_THAT(response.errors(0).error().message(), HasSubstr("unequal length"));
  EXPECT_THAT(response.errors(1).error().message(), HasSubstr("given in years"));
  EXPECT_THAT(response.errors(2).error().message(), HasSubstr("chain 9 is not registered"));
  EXPECT_EQ(response.errors(3).tick_id(), 1);
  const v1::ChainResult result = Tick(101);
  EXPECT_EQ(result.version(), 1);
  EXPECT_NEAR(result.valuations().prices(0), Exact(101), 5e-4);
}

TEST_P(SubscriptionTest, ASlowReaderGetsTheNewestTickAndEveryUpdateButNoBacklog) {
  auto registration = Puts<v1::Registration>({});
  for (int i = 0; i < 2000; ++i) registration.MergeFrom(Puts<v1::Registration>({100}));
  Register(registration);
  constexpr int kTicks = 3000;
  for (int tick = 1; tick <= kTicks; ++tick) {
    if (tick == 1000) NewUpdate().mutable_amendment()->set_rate(0.02);
    if (tick == 1001) NewUpdate().mutable_amendment()->mutable_vols()->Resize(2000, 0.3);
    SendTick(100 + 0.001 * tick);
  }
  stream_->WritesDone();
  // Ticks that were still on their way would find a fast reader.
  ASSERT_TRUE(Eventually([&] { return daemon().Metric("theo_requests_total") >= kTicks; }));
  int results = 0;
  v1::ChainResult last;
  for (v1::SubscribeResponse response; stream_->Read(&response); ++results) {
    ASSERT_GE(response.results().at(0).tick_id(), last.tick_id());
    last = response.results(0);
    // Whatever was merged, each result is right for the tick and the version that it names.
    EXPECT_EQ(last.spot(), 100 + 0.001 * static_cast<double>(last.tick_id()));
    EXPECT_NEAR(last.valuations().prices(1999),
                Exact(last.spot(), last.version() >= 3 ? 0.3 : 0.25, 0.3,
                      last.version() >= 2 ? 0.02 : 0.05),
                5e-4);
  }
  EXPECT_EQ(last.tick_id(), kTicks);
  EXPECT_EQ(last.version(), 3);
  EXPECT_LT(results, kTicks / 10);
  EXPECT_TRUE(std::exchange(stream_, nullptr)->Finish().ok());
  EXPECT_TRUE(Eventually([&] { return daemon().Metric("theo_subscribed_options") == 0; }));
}

TEST_P(SubscriptionTest, WithTheClockNoSliceOutlivesAnExpiry) {
  v1::Registration registration = LongLived();
  registration.set_follow_clock(true);
  registration.mutable_contracts()->clear_years();
  const int64_t expiry = UnixNanos() + 300'000'000;
  registration.mutable_contracts()->add_expiry_unix_nanos(expiry);
  Register(registration);
  for (bool expired = false; !expired;) {
    expired = UnixNanos() > expiry;
    const int status = Tick(100).valuations().statuses(0);
    if (expired || UnixNanos() < expiry) {
      EXPECT_EQ(status, expired ? v1::OPTION_STATUS_EXPIRED : v1::OPTION_STATUS_OK);
    }
    std::this_thread::sleep_for(1ms);
  }
}

THEO_ON_EACH_DAEMON(SubscriptionTest);

}  // namespace
}  // namespace theo::testing
