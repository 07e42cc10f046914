#include "client/files/contracts/chain_file.h"
#include "client/process/flag_name.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <cstdio>
#include <fstream>
#include <sstream>
#include <tuple>

#include "client/files/contracts/chain_checks.h"

namespace theo::files {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

class ChainFileTest : public ::testing::Test {
 protected:
  // No contracts where the file is refused; said() then ends with the cause.
  Chain Read(const std::string& bytes, const AssumptionTexts& flags = {}) {
    auto chain = ReadChain(bytes, ReadAssumptions(flags, absl::UnixEpoch()).value(), messages_);
    if (chain.ok()) return *chain;
    messages_.Say(chain.status().message());
    return {};
  }

  // "call 95 in 30 days on 100: 6.1 ok" for each contract.
  static std::vector<std::string> Summary(const Chain& chain) {
    std::vector<std::string> lines;
    lines.reserve(chain.book.options.size());
    for (const Option& o : chain.book.options) {
      lines.push_back(absl::StrCat(Name(o.type), " ", o.strike, " in ", o.years * 365, " days on ",
                                   o.spot, ": ", o.quote, " ", o.status));
    }
    return lines;
  }

  std::string said() const { return said_.str(); }

  const AssumptionTexts market_{.spot = "100", .as_of = "2026-04-15"};

  std::ostringstream said_;
  Messages messages_{said_, process::FlagName};
};

TEST_F(ChainFileTest, EveryLayoutGivesTheSameContracts) {
  const std::pair<const char*, AssumptionTexts> layouts[] = {
      {"XYZ (Xyz Corp.),100,-1.5\nApr 15 2026 @ 16:00 ET,Bid,99,Ask,101\n"
       "Expiration Date,Calls,Last Sale,Bid,Ask,Vol,Strike,Puts,Last Sale,Bid,Ask,Vol\n"
       "05/15/2026,XYZ260515C00095000,7,6,6.2,1,95.000,XYZ260515P00095000,7,1,1.2,1\n",
       {}},
      {"XYZ (Xyz Corp.),100,-1.5,\nApr 15 2026 @ 16:00 ET,\nCalls,Bid,Ask,Puts,Bid,Ask,\n"
       "26 May 95.00 (XYZ2615E95-E),6,6.2,26 May 95.00 (XYZ2615Q95-E),1,1.2,\n",
       {}},
      {"\nXYZ CORP,Last: 100,Change: 2\n\"Date: April 15, 2026 at 4:00 PM EDT\",Bid: 99,Ask: 101\n"
       "Expiration Date,Calls,Bid,Ask,Strike,Puts,Bid,Ask\n"
       "Fri May 15 2026,XYZ260515C00095000,6,6.2,95.00,XYZ260515P00095000,1,1.2\n",
       {}},
      {",contractSymbol,lastTradeDate,strike,lastPrice,bid,ask\n"
       "0,XYZ260515C00095000,2026-04-01 13:42:10+00:00,95.0,7,6,6.2\n"
       "0,XYZ260515P00095000,2026-04-01 13:42:10+00:00,95.0,7,1,1.2\n",
       market_},
      {"[QUOTE_DATE], [UNDERLYING_LAST], [EXPIRE_DATE], [C_BID], [C_ASK], [STRIKE], [P_BID], "
       "[P_ASK]\n"
       "2026-04-15, 100, 2026-05-15, 6, 6.2, 95, 1, 1.2\n",
       {}},
      {"Spot;100,0\nAs of;15.04.2026\nSymbol;Put/Call;Strike;Expiry;Bid;Offer\n"
       "XYZ;C;95,0;15.05.2026;6,0;6,2\nXYZ;P;95,0;15.05.2026;1,0;1,2\n",
       {}},
      {"15 MAY 26 (30) 100\nBid,Ask,Strike,Bid.1,Ask.1\n6,6.2,95,1,1.2\n", market_},
      {"Expiry: 2026-05-15\nCalls\nStrike,Bid,Ask\n95,6,6.2\nPuts\nStrike,Bid,Ask\n95,1,1.2\n",
       market_},
      {R"({"timestamp": "2026-04-15 20:00:00", "data": {"current_price": 100, "close": 99, "options":
         [{"option": "XYZ260515C00095000", "bid": 6, "ask": 6.2},
          {"option": "XYZ260515P00095000", "bid": 1, "ask": 1.2}]}})",
       {}},
      {R"({"expiry": "2026-05-15", "calls": [{"strike": 95, "bid": 6, "ask": 6.2, "iv": NaN}],
           "puts": [{"strike": 95, "bid": 1, "ask": 1.2}]})",
       market_},
      {R"({"type": ["C", "P"], "strike": [95, 95], "dte": [30, 30], "mid": [6.1, 1.1]})", market_},
      {"{\"id\": \"XYZ260515C95\", \"mid\": 6.1}\n{\"id\": \"XYZ260515P95\", \"mid\": 1.1}\n",
       market_},
      {"XYZ - XYZ CORP Last Trade $100.00 as of 4/15/2026 4:00:00 PM\n"
       "Expiration Date,Symbol,Bid,Ask,Strike,Symbol,Bid,Ask\n05/15/2026,,--,--,,,--,--\n"
       "05/15/2026,XYZ260515C95,6,6.2,95,XYZ260515P95,1,1.2\n",
       {}},
      {"Stock quote and option quote for XYZ on 4/15/26 16:00:00\nLAST,LX,Net Chng\n100,,+1\n"
       "15 MAY 26  (30)  100\n,BID,ASK,Strike,BID,ASK\n,6,6.2,95,1,1.2\n",
       {}},
      {"Type,Last,Strike,Type,Last\nCall,6.1s,95,Put,1.1s\n"
       "Downloaded from Barchart.com as of 04-15-2026 03:00pm CDT\n",
       {.future = "100", .expiry = "2026-05-15"}},
      {"Symbol,Bid,Ask,Symbol,Bid,Ask\nXYZ2615E95,6,6.2,XYZ2615Q95,1,1.2\n", market_},
      {"Code,Call Bid,Call Ask,Put Bid,Put Ask\nXYZ260515C95,6,6.2,1,1.2\n", market_},
      {"exdate,cp_flag,strike_price,best_bid,best_offer\n20260515,C,95000,6,6.2\n"
       "20260515,P,95000,1,1.2\n",
       market_},
      {"opt_price,fut_price,strike,call_put,opt_exp,rec_date\n6.1,100,95,1,2026-05-15,2026-04-15\n"
       "1.1,100,95,-1,2026-05-15,2026-04-15\n",
       {}},
      {"BID,ASK,STRIKE,BID,ASK,\n,6,6.2,95,1,1.2,\n",
       {.spot = "100", .as_of = "2026-04-15", .expiry = "2026-05-15"}},
      {"\xC0\xE0\xD0\xCD,\xBC\xDB,K\nC,6.1,95\nP,1.1,95\n",
       {.spot = "100",
        .as_of = "2026-04-15",
        .expiry = "2026-05-15",
        .encoding = "gbk",
        .columns = {"type=类型", "price=价", "strike=#3"}}},
      {"symbol,strike_price,best_bid,best_offer\nXYZ 260515C95000,95000,6,6.2\n"
       "XYZ 260515P95000,95000,1,1.2\n",
       market_},
      {R"([{"putCall": "CALL", "strikePrice": 95, "expirationDate": "2026-05-15", "bid": 6, "ask": 6.2,
            "mark": 7, "interestRate": 4.3, "optionDeliverablesList": [{"symbol": "XYZ"}]},
           {"putCall": "PUT", "strikePrice": 95, "expirationDate": "2026-05-15", "bid": 1, "ask": 1.2,
            "mark": 7, "interestRate": 4.3, "optionDeliverablesList": [{"symbol": "XYZ"}]}])",
       {.spot = "100", .rate = "4%", .as_of = "2026-04-15"}},
      {R"({"XYZ260515C00095000": {"latestQuote": {"bp": 6, "ap": 6.2}},
           "XYZ260515P00095000": {"latestQuote": {"bp": 1, "ap": 1.2}}})",
       {.spot = "100",
        .as_of = "2026-04-15",
        .columns = {"bid=latestQuote.bp", "ask=latestQuote.ap"}}},
      {"type,strike,mid,expiry\nC,95,6.1,2026-05-15T00:00:00-05:00\nP,95,1.1,2026-05-15T04:00:"
       "00Z\n",
       market_},
      {"symbol,strike,price,bid_px_00,ask_px_00\nXYZ260515C95,260515-95,7,6,6.2\nXYZ260515P95,"
       "260515-95,7,1,1.2\n",
       market_},
      {"OPTION_TYP,STRIKE_PR,EXPIRY_DT,CLOSE,SETTLE_PR\nCE,95,15-May-2026,7,6.1\nPE,95,15-May-2026,"
       "7,1.1\n",
       market_},
      {R"([{"ticker": "XYZ", "expiry": "2026-05-15", "spot": 100, "date": "2026-04-15", "rate": 0,
            "strikes": [{"strike": 95, "call": {"bid": 6, "ask": 6.2}, "put": {"bid": 1, "ask": 1.2}}]}])",
       {}},
      {"strike,call,put,expiration\n95,6.1,1.1,1778803200\n", market_},
      {"Strike,Last\n95.00C,6.1s\n95.00P,1.1s\nDownloaded at the close\n",
       {.future = "100", .as_of = "2026-04-15", .expiry = "2026-05-15"}}};
  for (const auto& [bytes, flags] : layouts) {
    EXPECT_THAT(Summary(Read(bytes, flags)), ElementsAre("call 95 in 30 days on 100: 6.1 ok",
                                                         "put 95 in 30 days on 100: 1.1 ok"))
        << bytes << said();
  }
}

TEST_F(ChainFileTest, PricesShowWhereThePutsAreOnTheLeft) {
  const Chain chain = Read(
      "Expiry: 2026-05-15\nBid,Ask,Strike,Bid,Ask\n1,1.2,95,6,6.2\n6,6.2,105,1,1.2\n", market_);
  EXPECT_EQ(Summary(chain).at(0), "put 95 in 30 days on 100: 1.1 ok");
  EXPECT_THAT(said(), HasSubstr("calls on the right"));
}

TEST_F(ChainFileTest, MonthlyIndexOptionsExpireAtTheOpen) {
  const Chain chain =
      Read("symbol,bid,ask\nSPX260515C00095000,6,7\nSPXW260515C00095000,6,7\n", market_);
  ASSERT_EQ(chain.book.options.size(), 2);
  EXPECT_DOUBLE_EQ(chain.book.options[0].years * 365, 30 - 6.5 / 24);
  EXPECT_DOUBLE_EQ(chain.book.options[1].years * 365, 30);
  EXPECT_EQ(chain.book.options[0].style, ExerciseStyle::kEuropean);
}

TEST_F(ChainFileTest, AWeekendStampMeansFridaysClose) {
  const Chain chain =
      Read("XYZ (Xyz),100\nApr 19 2026 @ 10:55 ET\nsymbol,bid,ask\nXYZ260424C00095000,6,7\n");
  EXPECT_DOUBLE_EQ(chain.book.options.at(0).years * 365, 7);
  EXPECT_THAT(said(), HasSubstr("as of 2026-04-17 16:00:00 EDT, the last close before 2026-04-19"));
}

TEST_F(ChainFileTest, NoRowIsDropped) {
  const Chain chain = Read(
      "symbol,strike,bid,ask\nXYZ260414C00095000,95,6,7\nXYZ260515C00095000,95,0,0.05\n"
      "XYZ260515C00095000,95,-,N/A\nXYZ260515C00095000,95,7,6\nXYZ260515C00095000,96,6,7\n"
      "garbled,95,6,7\nXYZ260515C00095000,95,6,6\n",
      market_);
  std::vector<absl::string_view> statuses;
  statuses.reserve(chain.book.options.size());
  for (const Option& option : chain.book.options) statuses.push_back(option.status);
  EXPECT_THAT(statuses, ElementsAre("expired", "no_quote", "no_quote", "crossed", "invalid_strike",
                                    "invalid_symbol", "ok"));
}

TEST_F(ChainFileTest, AGarbledSymbolTakesTheRootOnlyWhereThereIsJustOne) {
  const std::string bytes =
      "symbol,type,strike,expiry,bid,ask\n???,C,95,2026-05-15,6,7\n"
      "SPX260515P00095000,P,95,2026-05-15,1,2\n";
  const Book book = Read(bytes, market_).book;
  EXPECT_EQ(book.options.at(0).status, kOk);
  EXPECT_EQ(book.options.at(0).underlying, book.options.at(1).underlying);
  const Chain mixed = Read(bytes + "SPXW260515P00095000,P,95,2026-05-15,1,2\n", market_);
  EXPECT_EQ(mixed.book.options.at(0).status, "invalid_symbol");
}

TEST_F(ChainFileTest, TheSymbolSettlesAnAmbiguousDate) {
  const Chain chain = Read("symbol,expiry,bid,ask\nXYZ260605C00095000,06/05/2026,6,7\n", market_);
  EXPECT_EQ(chain.listings.at(0).expiry, absl::CivilDay(2026, 6, 5));
}

TEST_F(ChainFileTest, NamesTheFlagForWhatIsMissing) {
  EXPECT_TRUE(Read("symbol,bid,ask\nXYZ260515C00095000,6,7\n").listings.empty());
  EXPECT_THAT(said(), AllOf(HasSubstr("--spot"), HasSubstr("--as-of")));
  EXPECT_TRUE(Read("type,strike,bid,ask\nC,95,6,7\n", market_).listings.empty());
  EXPECT_THAT(said(), AllOf(HasSubstr(R"("bid", "ask"; if it is among them, add --column expiry=)"),
                            HasSubstr("add --expiry")));
  EXPECT_TRUE(Read("expiry,strike,bid,ask\n2026-05-15,95,6,7\n", market_).listings.empty());
  EXPECT_THAT(said(), HasSubstr("add --type"));
}

TEST_F(ChainFileTest, FlagsCannotTurnAContractIntoAnother) {
  const std::string bytes = "symbol,bid,ask\nXYZ260515C00095000,6,7\n";
  EXPECT_TRUE(Read(bytes, {.spot = "100", .type = "put", .as_of = "2026-04-15"}).listings.empty());
  EXPECT_TRUE(
      Read(bytes, {.spot = "100", .as_of = "2026-04-15", .expiry = "2026-06-19"}).listings.empty());
  EXPECT_THAT(said(), AllOf(HasSubstr("leave out --type"), HasSubstr("leave out --expiry")));
}

TEST_F(ChainFileTest, OneSpotCannotServeTwoUnderlyings) {
  const Chain chain =
      Read("symbol,bid,ask\nXYZ260515C00095000,6,7\nABC260515C00095000,6,7\n", market_);
  EXPECT_TRUE(chain.listings.empty());
  EXPECT_THAT(said(), HasSubstr("one spot cannot serve"));
}

TEST_F(ChainFileTest, TakesQuotesFromANamedColumn) {
  AssumptionTexts flags = market_;
  flags.price_column = "lastPrice";
  EXPECT_THAT(Summary(Read("symbol,bid,ask,last_price\nXYZ260515C00095000,0,0,6.5\n", flags)),
              ElementsAre("call 95 in 30 days on 100: 6.5 ok"));
}

TEST_F(ChainFileTest, FindsSymbolsUnderAnyName) {
  for (const char* bytes :
       {"underlying,optionroot,bid,ask\nSPX,SPXW260515C00095000,6,7\n",
        "Calls,Calls Bid,Calls Ask,Puts,Puts Bid,Puts Ask\nSPXW260515C95,6,7,SPXW260515P95,1,2\n",
        "x,Bid,Ask,Bid,Ask,y\nSPXW260515C95,6,7,1,2,SPXW260515P95\n"}) {
    const Book book = Read(bytes, market_).book;
    ASSERT_FALSE(book.options.empty()) << said();
    for (const Option& option : book.options) {
      EXPECT_EQ(book.underlyings[option.underlying], "SPXW") << bytes;
      EXPECT_EQ(option.style, ExerciseStyle::kEuropean);
    }
  }
}

TEST_F(ChainFileTest, AnIndexWithoutSymbolsHasItsWeeklyRootOnOtherDays) {
  const std::string rows =
      ",type,strike,expiry,mid\n^SPX,C,95,2026-05-15,6\n^SPX,C,95,2026-05-14,6\n";
  const Chain chain = Read("ticker" + rows, market_);
  EXPECT_EQ(chain.listings.at(0).symbol, "SPX260515C00095000");
  EXPECT_EQ(chain.listings.at(1).symbol, "SPXW260514C00095000");
  EXPECT_EQ(Read("root" + rows, market_).listings.at(1).symbol, "SPX260514C00095000");
}

TEST_F(ChainFileTest, AnIndexIsKnownByEachVendorsName) {
  const std::tuple<const char*, const char*, const char*> cases[] = {
      {"ticker", "$SPX.X", "SPX"},
      {"ticker", "I:SPX", "SPX"},
      {"ticker", "SPX Index", "SPX"},
      {"ticker", "^GSPC", "SPX"},
      {"symbol,tradingClass", "SPX,SPXW", "SPXW"},
      {"underlying,root_symbol", "SPX,SPXW", "SPXW"},
      {"symbol,tradingClass", "ES,EW1", "ES"},
      {"ticker,expiryTod", "SPX,pm", "SPXW"},
      {"ticker,expiryTod", "SPX,am", "SPX"},
      {"ticker,am_settlement", "SPX,0", "SPXW"}};
  for (const auto& [names, cells, root] : cases) {
    const Chain chain = Read(
        absl::StrCat("type,strike,expiry,mid,", names, "\nC,95,2026-05-15,6,", cells), market_);
    EXPECT_EQ(chain.book.underlyings.at(chain.book.options.at(0).underlying), root) << cells;
  }
}

TEST_F(ChainFileTest, AZoneOrACalendarMovesNoListedExpiry) {
  const auto hours = [&](const char* root, const AssumptionTexts& flags) {
    const Chain chain = Read(
        absl::StrCat("symbol,date,spot,mid\n", root, "260415C95,2026-04-15 10:00,100,6"), flags);
    return chain.book.options.at(0).years * 365 * 24;
  };
  EXPECT_NEAR(hours("SPXW", {.time_zone = "America/Chicago"}), 5, 1e-9);
  EXPECT_NEAR(hours("XYZ", {.time_zone = "America/Chicago"}), 5, 1e-9);
  EXPECT_NEAR(hours("XYZ", {.time_zone = "Europe/Berlin", .expiry_time = "17:30"}), 7.5, 1e-9);
  EXPECT_NEAR(hours("SPXW", {.calendar = "XCBO"}), 6, 1e-9);
}

TEST_F(ChainFileTest, TakesTheTimeOfDayFromItsOwnColumn) {
  const std::tuple<const char*, const char*, double> cases[] = {
      {"time", "10:30", 5.5},     {"quote_time", "10:30:00 AM", 5.5}, {"time", "09:30 CT", 5.5},
      {"time_utc", "14:30", 5.5}, {"ms_of_day", "37800000", 5.5},     {"time", "0.25", 0},
      {"hour", "10", 6}};
  for (const auto& [name, cell, hours] : cases) {
    const Chain chain =
        Read(absl::StrCat("symbol,spot,mid,date,", name, "\nXYZ260415C95,100,6,2026-04-15,", cell));
    EXPECT_NEAR(chain.book.options.at(0).years * 365 * 24, hours, 1e-9) << name << " " << cell;
  }
  const Chain typo = Read("symbol,spot,mid,date,time\nXYZ260415C95,100,6,2026-04-15,10:3x");
  EXPECT_EQ(typo.book.options.at(0).status, "invalid_time");
}

TEST_F(ChainFileTest, NamesTimesAndQuotesThatItIsNotSureOf) {
  const std::string bytes =
      "symbol,spot,last,buy_bid,sell_ask,date,time\nXYZ260416C95,100,6,5,7,2026-04-15,10:00";
  EXPECT_NEAR(Read(bytes).book.options.at(0).years * 365 * 24, 24, 1e-9);
  EXPECT_THAT(said(),
              AllOf(HasSubstr("add --column bid=HEADER"), HasSubstr("add --column time=time")));
  EXPECT_NEAR(Read(bytes, {.columns = {"time=time"}}).book.options.at(0).years * 365 * 24, 30,
              1e-9);
}

TEST_F(ChainFileTest, EachWayOfDatingAnExpiryGivesItsHour) {
  const std::tuple<const char*, const char*, double> cases[] = {
      {"root,expiry", "XYZ,2026-01-17T00:00:00+03:00", 24},  // New York's close.
      {"tradingClass,lastTradeDateOrContractMonth", "SPX,20260115", 17.5},
      {"tradingClass,lastTradeDateOrContractMonth", "SPXW,20260116", 24},
      {"root,expiry", "BTC,2026-01-16", 11}};
  for (const auto& [names, cells, hours] : cases) {
    const Chain chain = Read(absl::StrCat("type,strike,mid,", names, "\nC,7000,60,", cells),
                             {.spot = "7000", .as_of = "2026-01-15T21:00Z"});
    EXPECT_NEAR(chain.book.options.at(0).years * 365 * 24, hours, 1e-9) << cells;
  }
}

TEST_F(ChainFileTest, StrikesInCentsAreMendedOrRefused) {
  const std::string bytes =
      "strike,call,put\n6000,10.5,0.1\n6500,5.9,0.5\n7500,0.5,5\n8000,0.1,9.7\n";
  AssumptionTexts flags = {.future = "70.45", .as_of = "2026-04-15", .expiry = "2026-05-15"};
  EXPECT_EQ(Read(bytes, flags).book.options.at(0).strike, 60);
  flags.future = "7045";
  EXPECT_TRUE(Read(bytes, flags).listings.empty());
  EXPECT_THAT(said(), HasSubstr("in the unit of the quotes"));
}

TEST_F(ChainFileTest, ALastTradeIsNotTheTimeOfTheQuotes) {
  EXPECT_TRUE(Read("symbol,spot,bid,ask,trade_date,bid_date\n"
                   "XYZ260515C95,100,6,6.2,1775050930000,1776283200000\n")
                  .listings.empty());
  EXPECT_THAT(said(), HasSubstr("no time for its quotes (add --as-of)"));
}

TEST_F(ChainFileTest, ParityTellsWhetherACheapCoinsQuotesAreInCoin) {
  const auto first_quote = [&](const char* spot, const std::string& rows) {
    return Read("name,mid\n" + rows, {.spot = spot, .as_of = "2026-04-15"})
        .book.options.at(0)
        .quote;
  };
  EXPECT_EQ(first_quote("2.5",
                        "XRP-15MAY26-2-C,0.55\nXRP-15MAY26-2-P,0.05\n"
                        "XRP-15MAY26-3-C,0.1\nXRP-15MAY26-3-P,0.6\n"),
            0.55);
  EXPECT_EQ(first_quote("2.5",
                        "XRP-15MAY26-2-C,0.22\nXRP-15MAY26-2-P,0.02\n"
                        "XRP-15MAY26-3-C,0.04\nXRP-15MAY26-3-P,0.24\n"),
            0.55);
  EXPECT_EQ(first_quote("0.2", "DOGE-15MAY26-0.25-C,0.01\n"), 0.01);
  EXPECT_THAT(said(), HasSubstr("DOGE-USD as currency"));
}

TEST_F(ChainFileTest, EachProductHasItsOwnHours) {
  const std::tuple<const char*, const char*, double> cases[] = {
      {"NDXP251007C95", "2025-10-07 08:00", 24},  // Shut since the last close.
      {"SPXW251007C95", "2025-10-07 08:00", 8},   // Open overnight,
      {"SPXW251006C95", "2025-10-05 21:00", 19},  // from Sunday evening,
      {"SPXW251006C95", "2025-10-03 21:00", 72},  // but not on Friday's,
      {"SPXW251007C95", "2025-10-06 18:00", 24},  // nor between its sessions.
      {"SPXW251128C95", "2025-11-28 11:00", 2},   // A half day.
      {"XYZ251201C95", "2025-11-28 15:00", 75},   // After it.
      {"XYZ260120C95", "2026-01-19 12:00", 96},   // A holiday.
      {"XYZ500104C95", "2050-01-02 12:00", 96},   // A Sunday beyond the calendar.
      {"CBTX251017C95", "2025-10-16 14:00", 19.5},     {"RUTQ151231C95", "2015-12-30 14:00", 26},
      {"BTC_USDC-6OCT25-95-C", "2025-10-05 06:00", 26}};
  for (const auto& [symbol, time, hours] : cases) {
    const Chain chain = Read(absl::StrCat("symbol,date,spot,mid\n", symbol, ",", time, ",100,6"));
    EXPECT_NEAR(chain.book.options.at(0).years * 365 * 24, hours, 1e-9) << symbol << " " << time;
  }
}

TEST_F(ChainFileTest, AUserAddsProducts) {
  const std::string file = ::testing::TempDir() + absl::StrCat("products", getpid(), ".csv");
  const auto read = [&](const char* products) {
    std::ofstream(file) << products;
    const Chain chain =
        Read("type,strike,expiry,mid\nC,95,2026-04-16,6\n",
             {.spot = "100", .as_of = "2026-04-15", .root = "odax", .products = file});
    std::remove(file.c_str());
    return chain.book.options;
  };
  const Option option = read("root,style,settlement,calendar\nODAX,european,13:00,XEUR\n").at(0);
  EXPECT_EQ(option.style, ExerciseStyle::kEuropean);
  EXPECT_NEAR(option.years * 365 * 24, 15, 1e-9);
  EXPECT_TRUE(read("root,stile\nODAX,european\n").empty());
  EXPECT_THAT(said(), HasSubstr(R"(line 2, column 2 ("stile"): a product has no such term)"));
}

TEST_F(ChainFileTest, TurnsQuotesInCoinIntoCurrency) {
  const AssumptionTexts flags = {.spot = "49000", .as_of = "2026-04-15"};
  for (const char* bytes :
       {"name,mark_price\nBTC-15MAY26-40000-C,0.25\nBTC-15MAY26-40000-P,0.05\n",
        "type,strike,expiry,mid\nC,40000,2026-05-15,0.25\nP,40000,2026-05-15,0.05\n"
        "P,60000,2026-05-15,0.3\n"}) {
    const Chain chain = Read(bytes, flags);
    EXPECT_EQ(Summary(chain).at(0), "call 40000 in 30 days on 50000: 12500 ok") << said();
    EXPECT_EQ(chain.book.options[0].style, ExerciseStyle::kEuropean);
    EXPECT_TRUE(chain.on_future);
  }
  EXPECT_EQ(Read("name,mid\nBTC-USD_UM-260515-40000-C,0.25\nBTC-USD_UM-260515-40000-P,0.05\n",
                 {.future = "49000", .as_of = "2026-04-15"})
                .book.options.at(0)
                .quote,
            12500);
  EXPECT_EQ(Read("name,mid\nBTC-15MAY26-40000-C,12500\n", flags).book.options.at(0).quote, 12500);
}

TEST_F(ChainFileTest, EachSetOfQuotesHasItsOwnSpotAndTime) {
  const std::string bytes =
      "quote_date,symbol,bid_1545,ask_1545,active_underlying_price_1545,bid_eod,ask_eod,"
      "underlying_bid_eod,underlying_ask_eod\n2026-04-15,XYZ260515C95,7,8,101,6,7,99,101\n";
  EXPECT_THAT(Summary(Read(bytes)), ElementsAre("call 95 in 30 days on 100: 6.5 ok"));
  EXPECT_THAT(said(), HasSubstr("for the other, add --column bid=bid_1545"));
  EXPECT_THAT(Summary(Read(bytes, {.columns = {"bid=bid_1545"}})),
              ElementsAre("call 95 in 30.0104 days on 101: 7.5 ok"));
}

TEST_F(ChainFileTest, NamesAContractThatIsListedTwice) {
  const Chain chain = Read(
      "type,strike,dte,mid\nC,100,30,3.6\nP,100,30,3.3\nC,130,30,0.1\nC,130,30,4.5\n"
      "P,130,30,29.7\nP,130,30,4.3\nC,135,30,2.6\nP,135,30,7.2\n",
      market_);
  EXPECT_EQ(chain.listings.size(), 8);
  EXPECT_THAT(said(), HasSubstr("line 5 lists the contract of line 4 again"));
}

TEST_F(ChainFileTest, RefusesOneSettingForManyValues) {
  const std::string days =
      "symbol,date,mid\nXYZ260515C95,2026-04-14,6\nXYZ260515C95,2026-04-15,7\n";
  const std::tuple<std::string, AssumptionTexts, const char*> cases[] = {
      {days, {.spot = "100"}, "one spot cannot serve both 2026-04-14"},
      {days, market_, "leave out --as-of"},
      {"type,strike,until,mid\nC,95,May,6\nC,95,June,7\n",
       {.spot = "100", .as_of = "2026-04-15", .expiry = "2026-05-15"},
       "--expiry cannot serve both"},
      {"type,strike,dte,bid,ask,bid,ask\nC,95,30,6,7,99,101\n", market_, "--column bid=#4"}};
  for (const auto& [bytes, flags, cause] : cases) {
    EXPECT_TRUE(Read(bytes, flags).listings.empty()) << bytes;
    EXPECT_THAT(said(), HasSubstr(cause));
  }
}

TEST_F(ChainFileTest, ComparesResultsWithTheVendors) {
  const Chain chain = Read("symbol,mid,IV\nXYZ260515C100,3.6,30\nXYZ260515C150,0.1,90\n", market_);
  const std::vector deltas = {0.5, 0.01};
  CompareWithVendor(chain, std::vector{0.301, 0.5}, deltas, messages_);
  EXPECT_THAT(said(), ::testing::EndsWith("vols differ from these by a median of 0.0010\n"));
  CompareWithVendor(chain, std::vector{0.4, 0.5}, deltas, messages_);
  EXPECT_THAT(said(), HasSubstr("0.1000; that is much"));
}

}  // namespace
}  // namespace theo::files
