// The rules that stand in Python too, from the cases that both languages are tested on.
#include <gmock/gmock.h>
#include <google/protobuf/text_format.h>
#include <google/protobuf/util/message_differencer.h>
#include <gtest/gtest.h>

#include <set>
#include <sstream>

#include "absl/strings/str_split.h"
#include "client/files/contracts/contract_table.h"
#include "client/files/contracts/symbol.h"
#include "client/files/table/source.h"
#include "client/process/flag_name.h"
#include "proto/amendment.h"
#include "tests/support/paths.h"

namespace theo::files {
namespace {

using Words = std::vector<std::string>;

// Without the first, which is a header.
std::vector<Words> Cases(const std::string& name, const char* between, char within) {
  std::vector<Words> cases;
  const std::string text = ReadBytes(testing::ProjectFile("tests/data/rules/" + name)).value();
  for (const absl::string_view one : absl::StrSplit(text, between, absl::SkipEmpty()))
    cases.push_back(absl::StrSplit(one, within, absl::SkipEmpty()));
  cases.erase(cases.begin());
  return cases;
}

template <class Message>
Message Parsed(const std::string& text) {
  Message message;
  EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(text, &message)) << text;
  return message;
}

Book Read(const std::string& table, const AssumptionTexts& texts, std::ostream& said) {
  Messages messages(said, process::FlagName);
  return ReadContractTable(table, Needs::kVolsAndAnyPositions, ReadAssumptions(texts, {}).value(),
                           messages)
      .value()
      .book;
}

TEST(SharedRules, EveryFieldOfAnAmendmentIsFolded) {
  std::set<const google::protobuf::FieldDescriptor*> covered;
  for (const Words& lines : Cases("amendments.txt", "\n\n", '\n')) {
    auto inputs = Parsed<v1::Registration>(lines.at(0));
    auto amendment = Parsed<v1::Amendment>(lines.at(1));
    std::vector<const google::protobuf::FieldDescriptor*> fields;
    v1::Amendment::GetReflection()->ListFields(amendment, &fields);
    covered.insert(fields.begin(), fields.end());
    internal::Fold(amendment, inputs);
    EXPECT_TRUE(google::protobuf::util::MessageDifferencer::Equals(
        inputs, Parsed<v1::Registration>(lines.at(2))))
        << lines[1] << " gave " << inputs.ShortDebugString();
  }
  EXPECT_EQ(covered.size(), v1::Amendment::descriptor()->field_count());
}

TEST(SharedRules, DatesBecomeYears) {
  for (const Words& row : Cases("dates.csv", "\n", ',')) {
    const bool expiry = row.at(1) == "expiry";
    AssumptionTexts texts = {.as_of = row[0], .expiry = expiry ? row.at(2) : "2030-01-18"};
    if (!expiry) texts.dividends = {row.at(2) + ":1"};
    std::ostringstream said;
    const Book book = Read("type,spot,strike,rate,vol\nput,1,1,0,0.2\n", texts, said);
    const double years = expiry ? book.options[0].years : *book.schedules[0].at(0).years;
    EXPECT_NEAR(years * 365 * 24, std::stod(row.at(3)), 1e-9) << row[0] << " to " << row[2];
  }
}

TEST(SharedRules, ADividendStaysOnItsSideOfTheExpiry) {
  for (const Words& row : Cases("order.csv", "\n", ',')) {
    std::ostringstream said;
    const Book by_flags =
        Read("type,spot,strike,rate,vol\nput,1,1,0,0.2\n",
             {.as_of = row[0], .expiry = row.at(1), .dividends = {row.at(2) + ":1"}}, said);
    const Book by_cells = Read("type,spot,strike,rate,vol,expiry,dividends\nput,1,1,0,0.2," +
                                   row[1] + "," + row[2] + ":1\n",
                               {.as_of = row[0]}, said);
    for (const Book& book : {by_flags, by_cells}) {
      const Option& option = book.options.at(0);
      EXPECT_NEAR(option.years * 365 * 24, std::stod(row.at(3)), 1e-9) << row[1] << ", " << row[2];
      EXPECT_NEAR(*book.schedules[option.schedule].at(0).years * 365 * 24, std::stod(row.at(4)),
                  1e-9)
          << row[1] << ", " << row[2];
    }
  }
}

TEST(SharedRules, ANameStartsWithItsTicker) {
  for (const Words& row : Cases("underlyings.csv", "\n", ','))
    EXPECT_EQ(TickerOf(row[0]), row.at(1));
}

TEST(SharedRules, PillarsKeepTheirOrder) {
  std::ostringstream said;
  const Book book =
      Read("type,spot,strike,years,vol\nput,1,1,1,0.2\n",
           {.rate_curve = "2026-06-19:4%|2026-06-19T16:30:5%", .as_of = "2026-01-15"}, said);
  EXPECT_THAT(book.rate_curve.years, ::testing::ElementsAre(3719 / 8760.0, 3719.5 / 8760));
}

TEST(SharedRules, AnInputWithADefaultIsFoundUnderItsOtherNames) {
  for (const Words& row : Cases("columns.csv", "\n", ',')) {
    std::ostringstream said;
    Read("type,spot,strike,years,rate,vol,position," + row.at(1) + "\nput,1,1,1,0,0.2,1,0\n", {},
         said);
    EXPECT_THAT(said.str(), ::testing::HasSubstr("\"" + row[1] + "\" as " + row[0]));
  }
}

}  // namespace
}  // namespace theo::files
