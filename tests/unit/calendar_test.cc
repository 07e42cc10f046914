#include "theo/engine/calendar.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "absl/strings/str_replace.h"
#include "engine/pricing/market/variance_clock.h"
#include "tests/support/files.h"
#include "tests/support/paths.h"

namespace theo::testing {
namespace {

using ::testing::HasSubstr;

std::string Utc(absl::Time time) {
  return absl::FormatTime("%m-%d %H:%M", time, absl::UTCTimeZone());
}

std::string Describe(const Calendar& calendar, int year, int month, int day) {
  const Calendar::Day times = calendar.On(absl::CivilDay(year, month, day)).value();
  return Utc(times.ex_time) + ", " + Utc(times.open) + ", " + Utc(times.close);
}

std::string StoredText() { return Contents(ProjectFile("tests/data/formats/v1/calendar.json")); }

TEST(Calendar, KnowsHolidaysHalfDaysAndNightSessions) {
  const auto named = [](const char* name) { return Calendar::Named(name).value(); };
  EXPECT_EQ(Describe(*named("XNYS"), 2025, 1, 10), "01-08 22:30, 01-10 14:30, 01-10 21:00");
  EXPECT_EQ(Describe(*named("xnas"), 2025, 11, 28), "11-26 22:30, 11-28 14:30, 11-28 18:00");
  EXPECT_EQ(Describe(*named("XCBO"), 2025, 12, 24), "12-23 22:45, 12-24 14:30, 12-24 18:15");
  EXPECT_EQ(Describe(*named("CMES"), 2026, 3, 3), "03-02 23:00, 03-02 23:00, 03-03 22:00");
  EXPECT_EQ(Describe(*named("XEUR"), 2026, 4, 7), "04-02 21:30, 04-07 06:00, 04-07 20:00");
  EXPECT_EQ(Describe(*named("XNSE"), 2027, 1, 27), "01-25 11:30, 01-27 03:45, 01-27 10:00");
  EXPECT_EQ(Describe(*named("24/7"), 2026, 3, 7), "03-07 00:00, 03-07 00:00, 03-08 00:00");
  EXPECT_THAT(std::string(named("XNYS")->On(absl::CivilDay(2050, 1, 3)).status().message()),
              HasSubstr("2050-01-03, lies beyond the calendar XNYS"));
  EXPECT_THAT(std::string(Calendar::Named("NYSE").status().message()), HasSubstr("XNYS, XCBO"));
}

TEST(Calendar, AYearOfEachIsAboutAYearOfTradingTime) {
  const int64_t now =
      absl::ToUnixNanos(absl::FromCivil(absl::CivilDay(2025, 6, 1), absl::UTCTimeZone()));
  for (const char* name : {"XNYS", "XCBO", "CMES", "XEUR", "XNSE"}) {
    const market::VarianceClock clock(Calendar::Named(name).value(), 0.1, now, {}, {});
    EXPECT_NEAR(clock.TradingYears(1), 1, 0.025) << name;
  }
  const market::VarianceClock always(Calendar::Named("24/7").value(), 0.1, now, {}, {});
  EXPECT_NEAR(always.TradingYears(0.0123), 0.0123, 1e-15);
}

TEST(Calendar, TheFileOfVersion1KeepsItsMeaning) {
  const Calendar::Pointer calendar = Calendar::Parse(StoredText()).value();
  EXPECT_EQ(Describe(*calendar, 2026, 2, 23), "02-19 13:00, 02-23 07:00, 02-23 09:00");
  EXPECT_EQ(calendar->open_time_a_year(), absl::Hours(1250));
}

TEST(Calendar, AFaultInAFileIsNamed) {
  const char* const cases[][3] = {{"\"version\": 1", "\"version\": 2", "\"version\": 1"},
                                  {"holidays", "holiday", "the key \"holiday\""},
                                  {"10:00-15:00", "10-15", "is not OPEN-CLOSE"},
                                  {"2026-02-22", "2026-02-30", "is not a date"},
                                  {"2026-02-22", "2026-02-23", "among both"},
                                  {"Asia/Riyadh", "Asia/Nowhere", "time zone"},
                                  {"Asia/Riyadh", "../zone", "must be a name"},
                                  {"2026-12-31", "2025-12-31", "must follow"},
                                  {"\"sun\"", "7", "weekdays must hold text"},
                                  {"250", "0", "days_a_year"},
                                  {"02-23\": \"10:00", "02-24\": \"14:00", "opens before"},
                                  {"}\n}", "}", "not JSON"}};
  for (const auto& [from, to, cause] : cases) {
    const auto parsed = Calendar::Parse(absl::StrReplaceAll(StoredText(), {{from, to}}));
    EXPECT_THAT(std::string(parsed.status().message()), HasSubstr(cause));
  }
}

}  // namespace
}  // namespace theo::testing
