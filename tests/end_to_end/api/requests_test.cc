// Price, PriceStream, ImpliedVol, Scenario and GetInfo.
#include <cmath>
#include <functional>

#include "tests/end_to_end/api/api_test.h"
#include "tests/reference/reference.h"

namespace theo::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using RequestsTest = ApiTest;

constexpr int64_t kNow = 1'760'000'000;
constexpr int64_t kDay = 86'400;

TEST_P(RequestsTest, AReplySaysWhatPricedItAndHoldsOnlyTheColumnsAskedFor) {
  auto request = Puts<v1::PriceRequest>({100});
  request.set_request_id(7);
  request.add_columns(v1::COLUMN_RHO);
  request.add_columns(v1::COLUMN_PRICE);
  const v1::PriceResponse reply = client().Price(request).value();
  EXPECT_EQ(reply.request_id(), 7);
  EXPECT_NEAR(reply.valuations().prices(0), kAtTheMoneyPut, 5e-4);
  EXPECT_NEAR(reply.valuations().rhos_per_point(0), -0.14293, 1e-3);
  EXPECT_TRUE(reply.valuations().deltas().empty());
  const v1::Backend backend = GetParam() == "cuda" ? v1::BACKEND_CUDA : v1::BACKEND_CPU;
  EXPECT_EQ(reply.report().backend(), backend);
  EXPECT_GT(reply.report().queue_seconds(), 0);
  EXPECT_GT(reply.report().solve_seconds(), 0);
  EXPECT_EQ(client().GetInfo().value().backend(), backend);

  request.mutable_settings()->set_accuracy(v1::ACCURACY_PAPER);
  EXPECT_NEAR(client().Price(request).value().valuations().prices(0), 4.6921, 2e-4);
  EXPECT_TRUE(client().Price(Puts<v1::PriceRequest>({})).value().valuations().statuses().empty());
}

TEST_P(RequestsTest, ABadValueFailsItsOptionAlone) {
  auto request = Puts<v1::PriceRequest>({100, -1, INFINITY, 100, 100, 100, 100});
  request.set_vols(3, NAN);
  request.mutable_contracts()->set_types(4, v1::OPTION_TYPE_UNSPECIFIED);
  request.mutable_contracts()->set_types(5, static_cast<v1::OptionType>(99));
  const v1::Valuations values = client().Price(request).value().valuations();
  EXPECT_THAT(values.statuses(),
              ElementsAre(v1::OPTION_STATUS_OK, v1::OPTION_STATUS_INVALID_STRIKE,
                          v1::OPTION_STATUS_INVALID_STRIKE, v1::OPTION_STATUS_INVALID_VOL,
                          v1::OPTION_STATUS_INVALID_TYPE, v1::OPTION_STATUS_INVALID_TYPE,
                          v1::OPTION_STATUS_OK));
  EXPECT_TRUE(std::isnan(values.prices(3)));
  EXPECT_NEAR(values.prices(6), kAtTheMoneyPut, 5e-4);
}

TEST_P(RequestsTest, AMalformedRequestFailsAloneAndTheStreamGoesOn) {
  using Request = v1::PriceRequest;
  const std::vector<std::pair<std::string, std::function<void(Request&)>>> faults = {
      {"vols has 3", [](Request& r) { r.add_vols(0.2); }},
      {"contracts.years has 1",
       [](Request& r) { r.mutable_contracts()->mutable_years()->RemoveLast(); }},
      {"contracts.types has 0", [](Request& r) { r.mutable_contracts()->clear_types(); }},
      {"market.rate is missing", [](Request& r) { r.mutable_market()->clear_rate(); }},
      {"market.spot is missing", [](Request& r) { r.mutable_market()->clear_spot(); }},
      {"dividends[0] needs cash",
       [](Request& r) { r.mutable_market()->add_dividends()->set_years(1); }},
      {"valuation_time is missing",
       [](Request& r) { r.mutable_market()->add_dividends()->mutable_ex_time(); }},
      {"rate_curve needs one of",
       [](Request& r) { r.mutable_market()->mutable_rate_curve()->add_years(1); }},
      {"unknown column", [](Request& r) { r.add_columns(v1::COLUMN_UNSPECIFIED); }},
      {"needs ACCURACY_PAPER",
       [](Request& r) { r.mutable_settings()->mutable_paper_grid()->set_price_steps(9); }}};
  PriceStream stream = client().OpenPriceStream();
  for (size_t id = 0; id <= faults.size(); ++id) {
    auto request = Puts<Request>({100, 100});
    request.set_request_id(id);
    if (id < faults.size()) faults[id].second(request);
    ASSERT_TRUE(stream.Send(request).ok());
  }
  while (stream.unanswered() > 0) {
    const v1::PriceStreamResponse* answer = stream.Receive(Soon()).value();
    ASSERT_NE(answer, nullptr);
    if (answer->request_id() == faults.size()) {
      EXPECT_THAT(answer->price().valuations().statuses(),
                  ElementsAre(v1::OPTION_STATUS_OK, v1::OPTION_STATUS_OK));
      EXPECT_NEAR(answer->price().valuations().prices(1), kAtTheMoneyPut, 5e-4);
    } else {
      EXPECT_TRUE(absl::IsInvalidArgument(ToStatus(answer->error())));
      EXPECT_THAT(answer->error().message(), HasSubstr(faults[answer->request_id()].first));
    }
  }
}

TEST_P(RequestsTest, InstantsPriceAsTheirYearsToTheLastNanosecond) {
  auto request = Puts<v1::PriceRequest>({100, 100, 100, 101, 100});
  request.mutable_market()->mutable_valuation_time()->set_seconds(kNow);
  v1::Dividend& dividend = *request.mutable_market()->add_dividends();
  dividend.mutable_ex_time()->set_seconds(kNow + 73 * kDay);
  dividend.set_fraction(0.1);
  request.mutable_contracts()->clear_years();
  constexpr int64_t kExDate = (kNow + 73 * kDay) * 1'000'000'000;
  for (const int64_t expiry : {kExDate - 1000, kExDate, (kNow + 1) * 1'000'000'000,
                               kNow * 1'000'000'000, kNow * 1'000'000'000 - 1}) {
    request.mutable_contracts()->add_expiry_unix_nanos(expiry);
  }
  const auto exact = [](double spot, double years) {
    return reference::ClosedForm({.spot = spot, .years = years, .rate = 0.05, .vol = 0.25}).price;
  };
  const v1::Valuations values = client().Price(request).value().valuations();
  EXPECT_NEAR(values.prices(0), exact(100, 0.2), 5e-4);
  EXPECT_NEAR(values.prices(1), exact(90, 0.2), 5e-4);
  EXPECT_NEAR(values.prices(2), exact(100, 1.0 / (365 * kDay)), 1e-7);
  EXPECT_EQ(values.prices(3), 1);
  EXPECT_EQ(values.statuses(4), v1::OPTION_STATUS_EXPIRED);
}

TEST_P(RequestsTest, ZeroAndForwardCurvesAndRatesPerOptionAgree) {
  auto request = Puts<v1::PriceRequest>({100});
  request.mutable_settings()->set_method(v1::METHOD_CLOSED_FORM);
  const auto price = [&] { return client().Price(request).value().valuations().prices(0); };
  v1::Curve& curve = *request.mutable_market()->mutable_rate_curve();
  for (const auto& [years, forward] :
       {std::pair{0.1, 0.03}, {0.2, 0.06}}) {  // 5% on average up to 0.3.
    curve.add_years(years);
    curve.add_forward_rates(forward);
  }
  EXPECT_NEAR(price(), kAtTheMoneyPut, 1e-6);
  curve.clear_forward_rates();
  for (const double zero : {0.03, 0.045}) curve.add_zero_rates(zero);
  EXPECT_NEAR(price(), kAtTheMoneyPut, 1e-6);
  curve.set_zero_rates(1, 0.5);
  request.mutable_contracts()->add_rates(0.05);
  EXPECT_NEAR(price(), kAtTheMoneyPut, 1e-6);
}

TEST_P(RequestsTest, RequestsOfTwoClientsShareBatchesAndKeepTheirOwnAnswers) {
  std::vector<PriceStream> streams;
  for (int i = 0; i < 2; ++i)
    streams.push_back(Client::Connect({.address = daemon().address()})->OpenPriceStream());
  constexpr int kEach = 100;
  for (int id = 0; id < 2 * kEach; ++id) {
    const double strike = 50 + id / 2.0;
    auto request = Puts<v1::PriceRequest>({strike, strike, strike, strike, strike, strike});
    request.set_request_id(id);
    request.mutable_settings()->set_accuracy(v1::ACCURACY_PRECISE);
    ASSERT_TRUE(streams[id % 2].Send(request).ok());
  }
  uint32_t most_shared = 0;
  for (int turn = 0; turn < 2 * kEach; ++turn) {
    const v1::PriceResponse& reply = streams[turn % 2].Receive(Soon()).value()->price();
    const double strike = 50 + static_cast<double>(reply.request_id()) / 2;
    EXPECT_EQ(reply.request_id() % 2, turn % 2);
    EXPECT_NEAR(
        reply.valuations().prices(5),
        reference::ClosedForm({.strike = strike, .years = 0.3, .rate = 0.05, .vol = 0.25}).price,
        2e-4);
    most_shared = std::max(most_shared, reply.report().batch_requests());
  }
  EXPECT_GT(most_shared, 1);
}

TEST_P(RequestsTest, ImpliedVolGivesAVolOrAReasonForEachQuote) {
  auto request = Puts<v1::ImpliedVolRequest>({100, 100, 150, 100, 100});
  for (const double quote : {kAtTheMoneyPut, 4.8339, 40.0, 101.0, 0.0}) {
    request.add_prices(quote);
    request.mutable_contracts()->add_styles(quote == kAtTheMoneyPut ? v1::EXERCISE_STYLE_EUROPEAN
                                                                    : v1::EXERCISE_STYLE_AMERICAN);
  }
  const v1::ImpliedVolResponse reply = client().ImpliedVol(request).value();
  EXPECT_THAT(reply.statuses(),
              ElementsAre(v1::OPTION_STATUS_OK, v1::OPTION_STATUS_OK, v1::OPTION_STATUS_BELOW_BOUND,
                          v1::OPTION_STATUS_ABOVE_BOUND, v1::OPTION_STATUS_NO_QUOTE));
  EXPECT_NEAR(reply.implied_vols(0), 0.25, 1e-7);
  EXPECT_NEAR(reply.implied_vols(1), 0.25, 1e-4);
  request.add_start_vols(0.25);
  EXPECT_THAT(client().ImpliedVol(request).status().message(), HasSubstr("start_vols"));
}

TEST_P(RequestsTest, AScenarioCallTotalsItsPositions) {
  auto request = Puts<v1::ScenarioRequest>({100, 110});
  for (const double shift : {0.0, -0.2}) request.mutable_ladder()->add_spot_shifts(shift);
  for (const double days : {0.0, 200.0}) request.mutable_ladder()->add_day_shifts(days);
  for (const double position : {300, -100}) request.add_positions(position);
  const v1::ScenarioResponse reply = client().Scenario(request).value();
  ASSERT_EQ(reply.valuations().prices_size(), 8);
  EXPECT_NEAR(reply.valuations().prices(0), kAtTheMoneyPut, 5e-4);
  EXPECT_DOUBLE_EQ(reply.totals().prices(0),
                   300 * reply.valuations().prices(0) - 100 * reply.valuations().prices(1));
  EXPECT_DOUBLE_EQ(reply.totals().prices(3), 300 * 20 - 100 * 30);

  request.set_totals_only(true);
  EXPECT_FALSE(client().Scenario(request).value().has_valuations());
  request.mutable_ladder()->set_spot_shifts(1, -1);
  EXPECT_THAT(client().Scenario(request).status().ToString(), HasSubstr("ladder.spot_shifts[1]"));
}

TEST_P(RequestsTest, GrpcurlFindsAndCallsTheServiceByReflection) {
  const Outcome reply = RunToEnd({"grpcurl", "-plaintext", "-d",
                                  R"({"market": {"spot": 100, "rate": 0.05}, "vols": [0.25],
      "contracts": {"types": ["OPTION_TYPE_PUT"], "strikes": [100], "years": [0.3]}})",
                                  daemon().address(), "theo.v1.PricingService/Price"});
  if (reply.status == 127) GTEST_SKIP() << "grpcurl is not installed";
  EXPECT_THAT(reply.out, HasSubstr("4.7058")) << reply.err;
  EXPECT_THAT(
      RunToEnd({"grpcurl", "-plaintext", daemon().address(), "grpc.health.v1.Health/Check"}).out,
      HasSubstr("\"SERVING\""));
}

THEO_ON_EACH_DAEMON(RequestsTest);

}  // namespace
}  // namespace theo::testing
