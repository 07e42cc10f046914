// Inputs that could be lost without a word, and the columns that can be added.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>

#include "absl/strings/str_cat.h"
#include "tests/cli/run_theo.h"

namespace theo::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::EndsWith;
using ::testing::HasSubstr;
using ::testing::Not;

double Call(double spot, double years, double vol = 0.25) {
  const Row row = {{{"type", "call"},
                    {"spot", absl::StrCat(spot)},
                    {"strike", "100"},
                    {"years", absl::StrCat(years)},
                    {"rate", "0.04"}}};
  return ClosedForm(row, vol);
}

TEST(Inputs, AnExDateCountsForEachExpiryAfterItsOpen) {
  const TheoOutcome run =
      RunTheo({"price", "-", "--as-of", "2026-01-15", "--dividend", "2026-06-19:3%", "--spot",
               "100", "--rate", "4%", "--type", "call"},
              "strike,vol,expiry\n100,0.25,2026-06-19\n100,0.25,2026-06-19T16:00\n100,0.25,2026-06-"
              "19T09:00\n");
  ASSERT_EQ(run.rows.size(), 3) << run.err;
  EXPECT_NEAR(run.rows[0].Number("price"), Call(97, 3720 / 8760.0), 3e-3);
  EXPECT_NEAR(run.rows[1].Number("price"), Call(97, 3719 / 8760.0), 3e-3);
  EXPECT_NEAR(run.rows[2].Number("price"), Call(100, 3712 / 8760.0), 3e-3);
}

TEST(Inputs, AChainsOutputRepricesToItsMids) {
  const TheoOutcome chain =
      RunTheo({"chain", Example("chain.csv"), "--rate", "4%", "--style", "american", "--dividend",
               "2001-01-05:9|0.05:1.25|0.3:0.7%", "--with", "price_error"});
  EXPECT_THAT(chain.header, EndsWith("rho_per_point,price_error,dividends,status")) << chain.err;
  const TheoOutcome again = RunTheo({"price", "-"}, chain.out);
  ASSERT_EQ(again.rows.size(), chain.rows.size()) << again.err;
  size_t priced = 0;
  for (size_t i = 0; i < chain.rows.size(); ++i) {
    if (chain.rows[i].at("status") != "ok") continue;
    EXPECT_NEAR(again.rows[i].Number("price"), chain.rows[i].Number("mid"),
                3e-5 * Scale(chain.rows[i]));
    ++priced;
  }
  EXPECT_GT(priced, 80);
}

TEST(Inputs, ImpliedVolsNameTheFlagsThatTheirOutputLacks) {
  EXPECT_THAT(
      RunTheo({"implied-vol", Example("quotes.csv"), "--dividend", "0.1:1", "--style", "american"})
          .err,
      HasSubstr("does not hold --dividend, --style"));
  EXPECT_THAT(RunTheo({"implied-vol", Example("quotes.csv")}).err, Not(HasSubstr("does not hold")));
}

TEST(Inputs, ATickMovesOnlyTheFutureThatItNames) {
  const TheoOutcome run =
      RunTheo({"watch", "-", "--replay"},
              "underlying,type,spot,strike,years,rate,yield,vol\n"
              "CL,call,70,70,0.25,0.04,0.04,0.3\nCL,call,75,70,0.5,0.04,0.04,0.3\n"
              "\nCL 71\n72\ncl 0.5 76\n0.25 69\n");
  ASSERT_EQ(run.rows.size(), 4) << run.err;
  EXPECT_THAT(run.err, HasSubstr("tick line 1: the rows have different spots"));
  EXPECT_THAT(run.err, HasSubstr("skipped 2 lines"));
  EXPECT_EQ(run.rows[2].at("years") + " " + run.rows[2].at("spot"), "0.5 76");
  EXPECT_EQ(run.rows[3].at("years") + " " + run.rows[3].at("spot"), "0.25 69");
  for (const Row& row : run.rows)
    EXPECT_NEAR(row.Number("price"), ClosedForm(row, 0.3), 3e-5 * Scale(row));
}

TEST(Inputs, ADayShiftOverADividendSaysSoOrDropsTheSpot) {
  const std::string table = "type,spot,strike,expiry,rate,vol\ncall,100,100,2027-01-15,0.04,0.25\n";
  const auto run = [&](std::vector<std::string> flags) {
    flags.insert(flags.begin(),
                 {"scenario", "-", "--as-of", "2026-01-15", "--dividend", "2026-01-22:3"});
    return RunTheo(flags, table);
  };
  const TheoOutcome left = run({"--day-shifts", "7"});
  EXPECT_THAT(left.err, HasSubstr("--drop-spot"));
  EXPECT_NEAR(left.rows.at(0).Number("price"), Call(100, 358 / 365.0), 3e-3);
  const TheoOutcome dropped = run({"--day-shifts", "7", "--drop-spot"});
  EXPECT_THAT(dropped.err, Not(HasSubstr("--drop-spot")));
  EXPECT_NEAR(dropped.rows.at(0).Number("price"), Call(97, 358 / 365.0), 3e-3);
  EXPECT_THAT(run({"--day-shifts", "6"}).err, Not(HasSubstr("--drop-spot")));
}

TEST(Inputs, TotalsWarnOfMixedDeltasAndRefuseAnEmptyBook) {
  const std::string header = "underlying,type,spot,strike,years,rate,vol,position\n";
  const std::string one = header + "A,put,100,100,1,0,0.2,1\n";
  const std::string two = one + "B,put,100,100,1,0,0.2,1\n";
  const auto warns = HasSubstr("different underlyings");
  EXPECT_THAT(RunTheo({"scenario", "-", "--totals", "--greeks"}, two).err, warns);
  EXPECT_THAT(RunTheo({"scenario", "-", "--totals", "--greeks"}, one).err, Not(warns));
  EXPECT_THAT(RunTheo({"scenario", "-", "--totals"}, two).err, Not(warns));
  const TheoOutcome empty = RunTheo({"scenario", "-", "--totals"}, header);
  EXPECT_EQ(empty.status, 1);
  EXPECT_EQ(empty.out, "");
  EXPECT_THAT(empty.err, HasSubstr("at least one row"));
}

TEST(Inputs, TotalsAddNoCoinToCurrency) {
  const std::string coin =
      "market_kind,type,spot,strike,years,rate,vol,position\ncoin,put,100,100,1,0,0.2,1\n";
  EXPECT_EQ(RunTheo({"scenario", "-", "--totals"}, coin).status, 0);
  const TheoOutcome run =
      RunTheo({"scenario", "-", "--totals"}, coin + "spot,put,100,100,1,0,0.2,1\n");
  EXPECT_EQ(run.status, 1);
  EXPECT_THAT(run.err, HasSubstr("cannot add premiums in one coin"));
}

TEST(Inputs, VolSlopesMoveSmartDeltaAndScenarios) {
  const std::string table =
      "type,spot,strike,years,rate,vol,Vol Slope\ncall,100,100,1,0.04,0.25,-40%\n"
      "call,100,100,1,0.04,0.25,steep\n";
  const auto price = [](double spot) { return Call(spot, 1, 0.25 - 0.4 * std::log(spot / 100)); };
  const TheoOutcome run = RunTheo({"price", "-", "--with", "smart_delta,price_error"}, table);
  EXPECT_THAT(run.header, EndsWith("price,smart_delta,price_error,status"));
  EXPECT_THAT(run.Column("status"), ElementsAre("ok", "invalid_vol"));
  EXPECT_NEAR(run.rows.at(0).Number("smart_delta"), (price(100.1) - price(99.9)) / 0.2, 1e-3);
  EXPECT_LE(run.rows.at(0).Number("price_error"), 3e-3);
  const TheoOutcome shifted = RunTheo({"scenario", "-", "--spot-shifts=-10%"}, table);
  EXPECT_NEAR(shifted.rows.at(0).Number("price"), price(90), 3e-3);
}

TEST(Inputs, WithAddsColumnsToWatchAndRefusesUnknownOnes) {
  const TheoOutcome run = RunTheo(
      {"watch", Example("puts.csv"), "--with", "gamma,price_error", "--replay"}, "100.01\n");
  EXPECT_THAT(run.header, EndsWith("price,gamma,price_error,status"));
  ASSERT_EQ(run.rows.size(), 18) << run.err;
  for (const Row& row : run.rows) EXPECT_LE(row.Number("price_error"), 3e-5 * Scale(row));
  const TheoOutcome wrong = RunTheo({"price", Example("puts.csv"), "--with", "vanity"});
  EXPECT_EQ(wrong.status, 2);
  EXPECT_THAT(wrong.err, HasSubstr("smart_delta"));
}

}  // namespace
}  // namespace theo::testing
