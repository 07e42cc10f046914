#include "client/cpp/chain_ledger.h"

#include <cmath>
#include <limits>

#include "tests/client/helpers.h"

namespace theo::testing {
namespace {

using absl::StatusCode;

class ChainLedgerTest : public ::testing::Test {
 protected:
  std::uint64_t Register(std::uint32_t chain, const std::string& text = "market { spot: 10 }") {
    return Value(ledger_.Register(chain, Parse<v1::Registration>(text)));
  }

  std::uint64_t Amend(std::uint32_t chain, const std::string& text) {
    return Value(ledger_.Amend(chain, Parse<v1::Amendment>(text)));
  }

  v1::SubscribeRequest Send() {
    v1::SubscribeRequest request;
    ledger_.NextRequest(request);
    return request;
  }

  v1::SubscribeResponse Answer(const std::string& text) {
    auto response = Parse<v1::SubscribeResponse>(text);
    ledger_.Settle(response);
    return response;
  }

  v1::SubscribeRequest Replay() {
    ledger_.Rewind();
    return Send();
  }

  // Chain 1, accepted as version 1.
  void Establish(const std::string& text = "market { spot: 10 }") {
    Register(1, text);
    Send();
    Answer("results { chain_id: 1 version: 1 }");
  }

  internal::ChainLedger ledger_;
};

TEST_F(ChainLedgerTest, WaitingTicksMergeAndUpdatesDoNot) {
  Establish();
  Value(ledger_.Tick(1, 11));
  Amend(1, "rate: 0.1");
  Amend(1, "rate: 0.2");
  EXPECT_EQ(Value(ledger_.Tick(1, 12)), 2);
  EXPECT_THAT(Send(), IsProto("updates { chain_id: 1 version: 2 amendment { rate: 0.1 } }"
                              "updates { chain_id: 1 version: 3 amendment { rate: 0.2 } }"
                              "ticks { chain_id: 1 tick_id: 2 spot: 12 }"));
  EXPECT_FALSE(ledger_.has_unsent());
}

TEST_F(ChainLedgerTest, VolsNameTheContractsThatMayYetBeRefused) {
  Establish();
  Amend(1, "vols: 0.1");
  Amend(1, "contracts { strikes: 2 } vols: 0.2");
  Amend(1, "vols: 0.3");
  Amend(1, "rate: 0.1");
  const v1::SubscribeRequest sent = Send();
  std::vector<std::uint64_t> named;
  for (const v1::ChainUpdate& update : sent.updates()) named.push_back(update.contracts_version());
  EXPECT_THAT(named, ::testing::ElementsAre(0, 0, 3, 0));
}

TEST_F(ChainLedgerTest, VolsForRefusedContractsStayRefusedInAReplay) {
  Establish();
  Amend(1, "contracts { strikes: 2 } vols: 0.2");
  Amend(1, "rate: 0.1");
  Amend(1, "vols: 0.3");
  Send();
  Answer("errors { chain_id: 1 version: 2 } results { chain_id: 1 version: 3 }");
  const v1::SubscribeRequest sent = Replay();
  ASSERT_EQ(sent.updates_size(), 2);
  EXPECT_GT(sent.updates(1).contracts_version(), sent.updates(0).version());
}

TEST_F(ChainLedgerTest, ReplayRepeatsOnlyATickThatCameAfterTheQuotes) {
  Establish();
  Value(ledger_.Tick(1, 11));
  Amend(1, "quotes { bids: 1 asks: 2 }");
  Send();
  Answer("results { chain_id: 1 version: 2 }");
  EXPECT_EQ(Replay().ticks_size(), 0);
  Value(ledger_.Tick(1, 11));
  Send();
  EXPECT_EQ(Replay().ticks_size(), 1);
}

TEST_F(ChainLedgerTest, ReplayFoldsInEveryAcceptedFieldAndTheLastTick) {
  Establish("market { spot: 10 rate: 0.1 dividends { years: 1 cash: 1 } } vols: 0.1");
  Amend(1, "contracts { strikes: [1, 2] } vols: [0.2, 0.3] dividend_yield: 0.01");
  Amend(1, "rate_curve { years: 1 zero_rates: 0.2 } dividends {} valuation_time { seconds: 5 }");
  Amend(1, "vols: [0.4, 0.5] yield_curve { years: 2 }");
  Value(ledger_.Tick(1, 11));
  Send();
  Answer("results { chain_id: 1 version: 4 }");
  EXPECT_THAT(Replay(), IsProto(R"(
      updates { chain_id: 1 version: 4 registration {
        market { spot: 11 rate_curve { years: 1 zero_rates: 0.2 } yield_curve { years: 2 }
                 valuation_time { seconds: 5 } }
        contracts { strikes: [1, 2] } vols: [0.4, 0.5] tick_id: 1 } })"));
}

TEST_F(ChainLedgerTest, RefusedUpdateIsNeverReplayed) {
  Establish();
  Amend(1, "rate: 9");
  Amend(1, "dividend_yield: 0.01");
  Send();
  Answer("errors { chain_id: 1 version: 2 } results { chain_id: 1 version: 3 }");
  EXPECT_THAT(Replay(), IsProto("updates { chain_id: 1 version: 3 registration {"
                                "  market { spot: 10 dividend_yield: 0.01 } } }"));
}

TEST_F(ChainLedgerTest, UnansweredUpdateIsReplayedApartSoThatItCanStillBeRefused) {
  Establish();
  Amend(1, "rate: 9");
  Send();
  EXPECT_THAT(Replay(),
              IsProto("updates { chain_id: 1 version: 1 registration { market { spot: 10 } } }"
                      "updates { chain_id: 1 version: 2 amendment { rate: 9 } }"));
}

TEST_F(ChainLedgerTest, OlderTickLeavesBeforeARegistrationAndStandsIfThatIsRefused) {
  Establish();
  Value(ledger_.Tick(1, 11));
  Register(1, "market { spot: 20 }");
  EXPECT_THAT(Send(), IsProto("ticks { chain_id: 1 tick_id: 1 spot: 11 }"));
  EXPECT_THAT(Send(), IsProto("updates { chain_id: 1 version: 2 registration {"
                              "  market { spot: 20 } tick_id: 2 } }"));
  Answer("errors { chain_id: 1 version: 2 }");
  EXPECT_EQ(Replay().updates(0).registration().market().spot(), 11);
}

TEST_F(ChainLedgerTest, OlderTickDoesNotOutliveAnAcceptedRegistration) {
  Establish();
  Value(ledger_.Tick(1, 11));
  Send();
  Register(1, "market { spot: 20 }");
  Send();
  Answer("results { chain_id: 1 version: 2 }");
  EXPECT_THAT(Replay(), IsProto("updates { chain_id: 1 version: 2 registration {"
                                "  market { spot: 20 } tick_id: 2 } }"));
}

TEST_F(ChainLedgerTest, NewerTickFollowsAnUnansweredRegistration) {
  Establish();
  Register(1, "market { spot: 20 }");
  Value(ledger_.Tick(1, 21));
  Send();
  const v1::SubscribeRequest replay = Replay();
  EXPECT_EQ(replay.updates_size(), 2);
  ASSERT_EQ(replay.ticks_size(), 1);
  EXPECT_EQ(replay.ticks(0).spot(), 21);
}

TEST_F(ChainLedgerTest, RefusedRegistrationLeavesNoChain) {
  Register(1);
  Send();
  Answer("errors { chain_id: 1 version: 1 }");
  EXPECT_THAT(ledger_.Tick(1, 11).status(), Fails(StatusCode::kNotFound, "chain 1"));
  EXPECT_THAT(Replay(), IsProto(""));
}

TEST_F(ChainLedgerTest, RemovedChainDeliversNothingEvenUnderAReusedId) {
  Establish();
  Value(ledger_.Tick(1, 11));
  ASSERT_TRUE(ledger_.Remove(1).ok());
  EXPECT_THAT(Answer("results { chain_id: 1 version: 1 }"), IsProto(""));
  Register(1);
  EXPECT_THAT(Send(),
              IsProto("updates { chain_id: 1 version: 2 removal {} }"
                      "updates { chain_id: 1 version: 3 registration { market { spot: 10 } } }"));
  EXPECT_THAT(Answer("results { chain_id: 1 version: 1 }"), IsProto(""));
  EXPECT_EQ(Answer("results { chain_id: 1 version: 3 }").results_size(), 1);
}

TEST_F(ChainLedgerTest, ChainWaitsForRoomAtTheNextDaemonAndLosesNoUpdate) {
  Establish();
  Amend(1, "rate: 0.1");
  Replay();
  const std::string full =
      "errors { chain_id: 1 version: 1 error { code: 8 } }"
      "errors { chain_id: 1 version: 2 error { code: 5 } }";
  EXPECT_THAT(Answer(full), IsProto("errors { chain_id: 1 error { code: 8 } }"));
  Value(ledger_.Tick(1, 11));
  EXPECT_THAT(Send(), IsProto(""));
  for (int i = 0; i < 2; ++i) {
    ledger_.RetryWaiting();
    EXPECT_THAT(Send(), IsProto(R"(
        updates { chain_id: 1 version: 1 registration { market { spot: 11 } tick_id: 1 } }
        updates { chain_id: 1 version: 2 amendment { rate: 0.1 } })"));
    EXPECT_THAT(Answer(full), IsProto(""));
  }
  ASSERT_TRUE(ledger_.Remove(1).ok());
  EXPECT_FALSE(ledger_.has_waiting() || ledger_.has_unsent());
}

TEST_F(ChainLedgerTest, ChainThatWasNeverSentIsRemovedWithoutAWord) {
  Register(1);
  ASSERT_TRUE(ledger_.Remove(1).ok());
  EXPECT_FALSE(ledger_.has_unsent());
}

TEST_F(ChainLedgerTest, BadSpotIsRefusedAndTheLastStands) {
  Establish();
  Value(ledger_.Tick(1, 11));
  for (const double spot : {0.0, -1.0, std::nan(""), std::numeric_limits<double>::infinity()}) {
    EXPECT_THAT(ledger_.Tick(1, spot).status(), Fails(StatusCode::kInvalidArgument, "spot"));
  }
  EXPECT_THAT(Send(), IsProto("ticks { chain_id: 1 tick_id: 1 spot: 11 }"));
}

TEST_F(ChainLedgerTest, UnansweredUpdatesAreBounded) {
  Establish();
  for (std::size_t i = 0; i < Subscription::kMaxUnansweredUpdates; ++i) {
    Value(ledger_.Amend(1, NewRate(0.1)));
  }
  EXPECT_THAT(ledger_.Amend(1, NewRate(0.1)).status(),
              Fails(StatusCode::kResourceExhausted, "not answered"));
}

TEST_F(ChainLedgerTest, ManyChainsAreSpreadOverRequests) {
  for (int chain = 0; chain < 200; ++chain) Value(ledger_.Register(chain, PutChain(100, 1000)));
  int updates = 0;
  while (ledger_.has_unsent()) {
    const v1::SubscribeRequest request = Send();
    EXPECT_LT(request.ByteSizeLong(), 2 << 20);
    updates += request.updates_size();
  }
  EXPECT_EQ(updates, 200);
}

}  // namespace
}  // namespace theo::testing
