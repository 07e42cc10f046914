#include "client/files/contracts/contract_table.h"
#include "client/process/flag_name.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <sstream>

namespace theo::files {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

class ContractTableTest : public ::testing::Test {
 protected:
  // No options where the file is refused; said() then ends with the cause.
  Book Read(const std::string& bytes, const AssumptionTexts& flags = {},
            Needs needs = Needs::kVols) {
    const Assumptions assumptions = ReadAssumptions(flags, absl::UnixEpoch()).value();
    auto input = ReadContractTable(bytes, needs, assumptions, messages_);
    if (input.ok()) return input->book;
    messages_.Say(input.status().message());
    return {};
  }

  template <typename Value>
  static std::vector<Value> All(const Book& book, Value Option::* field) {
    std::vector<Value> values;
    values.reserve(book.options.size());
    for (const Option& option : book.options) values.push_back(option.*field);
    return values;
  }

  std::string said() const { return said_.str(); }

  const std::string header_ = "type,spot,strike,years,rate,vol\n";
  const std::string dated_ = "type,spot,strike,rate,vol,expiry,dividends\n";

 private:
  std::ostringstream said_;
  Messages messages_{said_, process::FlagName};
};

TEST_F(ContractTableTest, ASideGivesUnsignedPositionsTheirSign) {
  const auto positions = [&](const char* name, const char* first, const char* second) {
    const std::string bytes = absl::StrCat("strike,years,vol,spot,Qty,", name, "\n1,1,0.2,1,",
                                           first, "\n1,1,0.2,1,", second);
    return All(Read(bytes, {.rate = "0", .type = "put"}, Needs::kBook), &Option::position);
  };
  EXPECT_THAT(positions("quantity-direction", "2,Long", "3,Short"), ElementsAre(2, -3));
  EXPECT_THAT(positions("Action", "2,BUY_TO_OPEN", "3,SELL_TO_OPEN"), ElementsAre(2, -3));
  EXPECT_THAT(positions("Side", "2,Sell", "-3,Cover"), ElementsAre(2, -3));
  positions("Side", "2,Buy", "3,Written");
  EXPECT_THAT(said(), HasSubstr(R"("Written" is neither long nor short)"));
  EXPECT_THAT(positions("Side", "2,put", "3,put"), ElementsAre(2, 3));
  EXPECT_THAT(positions("tenor", "2,long", "3,short"), ElementsAre(2, 3));
}

TEST_F(ContractTableTest, ABookSaysItsUnitAndFindsItsTickers) {
  const std::string bytes =
      "id,type,strike,years,vol,qty,lot_size\nXYZ260515C95,call,95,1,0.2,2,75\n"
      "XYZ260515P95,put,95,1,0.2,2,75\nXYZ,stock,,,,2,75\n";
  const Book book = Read(bytes, {.spot = "100", .rate = "0"}, Needs::kBook);
  EXPECT_THAT(book.underlyings, ElementsAre("", "XYZ"));
  EXPECT_THAT(All(book, &Option::position), ElementsAre(2, 2, 2));
  EXPECT_THAT(said(), HasSubstr("for contracts, add --multiplier 100"));
  EXPECT_THAT(All(Read(bytes, {.spot = "100", .multiplier = "100", .rate = "0"}, Needs::kBook),
                  &Option::position),
              ElementsAre(200, 200, 2));
}

TEST_F(ContractTableTest, OneSpotForTwoUnderlyingsIsNamed) {
  const std::string bytes =
      "underlying,type,strike,years,rate,vol\nA,put,1,1,0,0.2\nB,put,1,1,0,0.2\n";
  EXPECT_EQ(Read(bytes, {.spot = "1"}).options.size(), 2);
  EXPECT_THAT(said(), HasSubstr(R"(--spot stands for both "A" and "B")"));
  EXPECT_TRUE(Read(bytes, {.spot = "1"}, Needs::kBook).options.empty());
}

TEST_F(ContractTableTest, ReadsTheSameInEveryNotation) {
  for (const char* bytes :
       {"type,spot,strike,years,rate,vol\ncall,1250,1125,1.125,0.042,0.25\n",
        "Type;Spot;Strike;Years;Rate;Vol\nC;1.250;1.125,00;1,125;4,2%;0,25\n",
        "type,spot,strike,years,rate,vol\nCALL,\"$1,250\",\"1,125\",1.125,4.2 %,0.25\n",
        "Put/Call,S,K,T,r (bp),Volatility (%)\nCall,1250,1125,1.125,420,25\n",
        "type,spot,strike,Maturity (days),rate,sigma\ncall,1250,1125,410.625,0.042,0.25\n"}) {
    const Book book = Read(bytes);
    ASSERT_EQ(book.options.size(), 1) << said();
    const Option& o = book.options[0];
    EXPECT_EQ(o.status, kOk) << said();
    EXPECT_EQ(o.type, OptionType::kCall);
    EXPECT_EQ(o.style, ExerciseStyle::kEuropean);
    EXPECT_THAT((std::vector{o.spot, o.strike, o.years, o.rate, o.yield, o.vol}),
                ElementsAre(1250, 1125, 1.125, 0.042, 0, 0.25))
        << bytes;
  }
}

TEST_F(ContractTableTest, ABadCellFailsItsRowAlone) {
  const Book book = Read(
      "type,style,spot,strike,years,rate,yield,vol,dividends\n"
      "straddle,e,100,100,1,0.05,0,0.2,\nput,asian,100,100,1,0.05,0,0.2,\n"
      "put,e,nan,100,1,0.05,0,0.2,\nput,e,100,-5,1,0.05,0,0.2,\nput,e,100,100,inf,0.05,0,0.2,\n"
      "put,e,100,100,1,,0,0.2,\nput,e,100,100,1,0.05,x,0.2,\nput,e,100,100,1,0.05,0,-0.2,\n"
      "put,e,100,100,1,0.05,0,0.2,0.5\nput,e,1,000,100,1,0.05,0,0.2,1:1\nput,e,100,100,1,0.05,0,0."
      "2,\n");
  EXPECT_THAT(All(book, &Option::status),
              ElementsAre("invalid_type", "invalid_style", "invalid_spot", "invalid_strike",
                          "invalid_expiry", "invalid_rate", "invalid_yield", "invalid_vol",
                          "invalid_dividends", "malformed_row", "ok"));
  EXPECT_THAT(said(), HasSubstr("line 5, column 4 (\"strike\"): \"-5\" is not above 0"));
}

TEST_F(ContractTableTest, NamesEveryMissingColumn) {
  EXPECT_TRUE(Read("type,spot,years,vol\nput,1,1,0.2\n").options.empty());
  EXPECT_THAT(said(), HasSubstr("no column \"strike\" or \"rate\""));
}

TEST_F(ContractTableTest, RefusesTwoColumnsOfOneName) {
  EXPECT_TRUE(Read("vol," + header_ + "0.3,put,1,1,1,0,0.2\n").options.empty());
  EXPECT_THAT(said(), HasSubstr("columns 1 and 7 both hold the vol"));
}

TEST_F(ContractTableTest, PointsOutAMisspeltColumn) {
  Read("yeild," + header_ + "0.03,put,1,1,1,0,0.2\n");
  EXPECT_THAT(said(), HasSubstr("not used: \"yeild\""));
}

TEST_F(ContractTableTest, OneVolOf25FailsItsRowAndOneOf5IsRead) {
  const Book book =
      Read(header_ + "put,1,1,1,0,0.2\nput,1,1,1,0,25\nput,1,1,1,0,5\nput,1,1,1,0,0.3\n");
  EXPECT_THAT(All(book, &Option::status), ElementsAre("ok", "invalid_vol", "ok", "ok"));
  EXPECT_EQ(book.options[2].vol, 5);
  EXPECT_THAT(said(), HasSubstr("line 3, column 6 (\"vol\"): \"25\" is ambiguous"));
}

TEST_F(ContractTableTest, AColumnOfBarePercentagesStopsTheFileUntilAFlagSaysSo) {
  const std::string bytes = header_ + "put,1,1,1,0.5,8\nput,1,1,1,4,25\n";
  EXPECT_TRUE(Read(bytes, {.percent_columns = {"rate"}}).options.empty());
  EXPECT_THAT(said(), AllOf(HasSubstr("line 3, column 6"), HasSubstr("--percent vol")));
  EXPECT_TRUE(Read(bytes, {.percent_columns = {"vol"}}).options.empty());
  const Book book = Read(bytes, {.percent_columns = {"vol", "rate"}});
  EXPECT_THAT(All(book, &Option::vol), ElementsAre(0.08, 0.25));
  EXPECT_THAT(All(book, &Option::rate), ElementsAre(0.005, 0.04));
}

TEST_F(ContractTableTest, AnAmbiguousMarkStopsTheFileUntilAFlagSaysSo) {
  const std::string bytes = "type;spot;strike;years;rate;vol\nput;1.250;1200;1;5%;20%\n";
  EXPECT_TRUE(Read(bytes).options.empty());
  EXPECT_THAT(said(), AllOf(HasSubstr("line 2, column 2"), HasSubstr("--decimal")));
  EXPECT_THAT(All(Read(bytes, {.decimal = "comma"}), &Option::spot), ElementsAre(1250));
}

TEST_F(ContractTableTest, OtherRowsSettleTheOrderOfADate) {
  const std::string first = dated_ + "put,1,1,0,0.2,02/03/2026,\n";
  const AssumptionTexts flags{.as_of = "2026-01-01"};
  EXPECT_EQ(Read(first + "put,1,1,0,0.2,13/03/2026,\n", flags).options[0].years, 60.0 / 365);
  EXPECT_EQ(Read(first + "put,1,1,0,0.2,03/13/2026,\n", flags).options[0].years, 33.0 / 365);
  EXPECT_TRUE(Read(first, flags).options.empty());
  EXPECT_THAT(said(), AllOf(HasSubstr("line 2, column 6"), HasSubstr("--date-order")));
}

TEST_F(ContractTableTest, DatesAloneCountWholeDaysAcrossAClockChange) {
  const Book book =
      Read(dated_ + "put,1,1,0,0.2,2026-07-01,2026-04-01:0.1\n", {.as_of = "2026-01-01"});
  EXPECT_EQ(book.options[0].years, 181.0 / 365);
  EXPECT_EQ(book.schedules[book.options[0].schedule][0].years, 90.0 / 365);
}

TEST_F(ContractTableTest, FromAnInstantADateExpiresAtTheCloseAndGoesExAtTheOpen) {
  const Book book =
      Read(dated_ + "put,1,1,0,0.2,2026-07-01,2026-07-01:0.1\n", {.as_of = "2026-07-01T12:00Z"});
  EXPECT_DOUBLE_EQ(book.options[0].years, 8.0 / 24 / 365);
  EXPECT_DOUBLE_EQ(*book.schedules[1][0].years, 1.5 / 24 / 365);
  EXPECT_THAT(said(), HasSubstr("16:00 America/New_York"));
}

TEST_F(ContractTableTest, DatesNeedAValuationTime) {
  EXPECT_TRUE(Read(dated_ + "put,1,1,0,0.2,2026-07-01,\n").options.empty());
  EXPECT_THAT(said(), HasSubstr("--as-of"));
}

TEST_F(ContractTableTest, FlagsStandInForColumns) {
  const Book book = Read("strike,vol,spot\n95,0.2,1\n", {.spot = "100",
                                                         .rate_curve = "0.5:4%|1:5%",
                                                         .style = "american",
                                                         .type = "call",
                                                         .as_of = "2026-01-01",
                                                         .expiry = "2027-01-01",
                                                         .dividends = {"0.5:2%"}});
  ASSERT_EQ(book.options.size(), 1) << said();
  EXPECT_EQ(book.options[0].spot, 100);
  EXPECT_EQ(book.options[0].years, 1);
  EXPECT_EQ(book.options[0].style, ExerciseStyle::kAmerican);
  EXPECT_THAT(book.rate_curve.rates, ElementsAre(0.04, 0.05));
  EXPECT_GT(book.schedules[book.options[0].schedule].at(0).fraction, 0);
}

TEST_F(ContractTableTest, PositionsTakeTheirMultiplier) {
  const Book book = Read("qty,multiplier," + header_ + "(3),100,put,1,1,1,0,0.2\n", {},
                         Needs::kVolsAndAnyPositions);
  EXPECT_THAT(All(book, &Option::position), ElementsAre(-300));
}

TEST(Assumptions, AnErrorNamesItsFlag) {
  const std::pair<AssumptionTexts, const char*> cases[] = {
      {{.spot = "-1"}, "--spot"},
      {{.spot = "1,234"}, "--spot"},
      {{.rate = "4.2"}, "--rate"},
      {{.as_of = "01/02/2026"}, "--as-of"},
      {{.time_zone = "Mars/Base"}, "--time-zone"},
      {{.dividends = {"0.77"}}, "--dividend"}};
  for (const auto& [flags, name] : cases) {
    EXPECT_THAT(SpellSettings(ReadAssumptions(flags, {}).status().message(), process::FlagName),
                HasSubstr(name));
  }
}

}  // namespace
}  // namespace theo::files
