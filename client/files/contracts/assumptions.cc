#include "client/files/contracts/assumptions.h"

#include "absl/strings/str_join.h"
#include "client/files/table/encoding.h"
#include "client/files/table/setting.h"
#include "client/files/table/status.h"
#include "client/files/table/text.h"

namespace theo::files {
namespace {

absl::StatusOr<DecimalMark> ReadDecimalMark(absl::string_view text) {
  if (text == "point") return DecimalMark::kPoint;
  if (text == "comma") return DecimalMark::kComma;
  return Unreadable(Quoted(text), " is neither point nor comma");
}

absl::StatusOr<DateOrder> ReadDateOrder(absl::string_view text) {
  if (text == "dmy") return DateOrder::kDayFirst;
  if (text == "mdy") return DateOrder::kMonthFirst;
  if (text == "ymd") return DateOrder::kYearFirst;
  return Unreadable(Quoted(text), " is none of dmy, mdy and ymd");
}

absl::StatusOr<std::string> ReadZoneName(absl::string_view text) {
  THEO_RETURN_IF_ERROR(LoadZone(text).status());
  return std::string(text);
}

absl::StatusOr<std::string> ReadEncoding(const std::string& name) {
  THEO_RETURN_IF_ERROR(CheckEncoding(name));
  return name;
}

absl::StatusOr<ColumnChoice> ReadColumnChoice(absl::string_view text) {
  const size_t mark = text.find('=');
  if (mark == 0 || mark == absl::string_view::npos || mark + 1 == text.size())
    return Unreadable(Quoted(text), " is not NAME=HEADER, such as strike=K");
  return ColumnChoice{Plain(text.substr(0, mark)), Plain(text.substr(mark + 1))};
}

// Keeps the first error.
class TextReader {
 public:
  template <typename Reader, typename Target>
  void Read(absl::string_view setting, const AssumptionTexts::Text& text, Reader reader,
            Target& target) {
    if (!text) return;
    auto value = reader(*text);
    if (value.ok()) {
      target = *std::move(value);
    } else {
      status_.Update(Within(setting, value.status()));
    }
  }

  const absl::Status& status() const { return status_; }

 private:
  absl::Status status_;
};

// Before the time zone, which takes the place of a calendar's.
void ReadModel(const AssumptionTexts& texts, const Notation& notation, TextReader& reader,
               Assumptions& out) {
  const auto events = [&](absl::string_view text) { return ReadEvents(text, notation); };
  const auto curve = [&](absl::string_view text) { return ReadVarianceCurve(text, notation); };
  Calendar::Pointer calendar;
  reader.Read(Setting("calendar"), texts.calendar, ReadCalendar, calendar);
  if (calendar != nullptr) out.clock = market::MarketHours::Of(calendar);
  reader.Read(Setting("closed_weight"), texts.closed_weight, ReadClosedWeight, out.closed_weight);
  reader.Read(Setting("variance_curve"), texts.variance_curve, curve, out.variance_curve);
  if (!texts.events.empty())
    reader.Read(Setting("event"), absl::StrJoin(texts.events, "|"), events, out.events);
  reader.Read(Setting("market_kind"), texts.market_kind, ReadMarketKind, out.market_kind);
}

}  // namespace

absl::StatusOr<Assumptions> ReadAssumptions(const AssumptionTexts& texts, absl::Time now) {
  Assumptions out{.forward_rates = texts.forward_rates,
                  .has_time_zone = texts.time_zone.has_value(),
                  .root = texts.root,
                  .products = texts.products,
                  .percent_columns = texts.percent_columns,
                  .price_column = texts.price_column};
  TextReader reader;
  reader.Read(Setting("encoding"), texts.encoding, ReadEncoding, out.table.encoding);
  for (const std::string& text : texts.columns)
    reader.Read(Setting("column"), text, ReadColumnChoice, out.table.columns.emplace_back());
  if (texts.price_column) out.table.columns.push_back({"price", *texts.price_column});
  reader.Read(Setting("decimal"), texts.decimal, ReadDecimalMark, out.decimal);
  reader.Read(Setting("date_order"), texts.date_order, ReadDateOrder, out.date_order);

  // A file's decimal commas do not make a spot of 1.125 a thousand times greater.
  const Notation notation{.date_order = out.date_order.value_or(DateOrder::kUnknown)};
  const auto amount = [&](absl::string_view text) -> absl::StatusOr<double> {
    absl::StatusOr<double> value = ReadPositiveAmount(text, notation);
    if (!IsUnsettled(value.status())) return value;
    return Unreadable(Quoted(text), " is ambiguous; write it with a decimal point and no comma");
  };
  const auto rate = [&](absl::string_view text) {
    return ReadFraction(text, notation, kRateRange);
  };
  const auto curve = [&](absl::string_view text) { return ReadCurve(text, notation); };
  const auto dividends = [&](absl::string_view text) { return ReadDividends(text, notation); };
  const auto moment = [&](absl::string_view text) -> absl::StatusOr<Moment> {
    if (Keyword(text) == "now") return MomentAt(now, absl::UTCTimeZone());
    return ReadMoment(text, notation.date_order);
  };

  ReadModel(texts, notation, reader, out);
  reader.Read(Setting("spot"), texts.spot, amount, out.spot);
  reader.Read(Setting("future"), texts.future, amount, out.future);
  reader.Read(Setting("multiplier"), texts.multiplier, amount, out.multiplier);
  reader.Read(Setting("rate"), texts.rate, rate, out.rate);
  reader.Read(Setting("yield"), texts.yield, rate, out.yield);
  reader.Read(Setting("rate_curve"), texts.rate_curve, curve, out.rate_curve);
  reader.Read(Setting("yield_curve"), texts.yield_curve, curve, out.yield_curve);
  reader.Read(Setting("dividend"), absl::StrJoin(texts.dividends, "|"), dividends, out.dividends);
  reader.Read(Setting("style"), texts.style, ReadStyle, out.style);
  reader.Read(Setting("type"), texts.type, ReadType, out.type);
  reader.Read(Setting("as_of"), texts.as_of, moment, out.as_of);
  reader.Read(Setting("expiry"), texts.expiry, moment, out.expiry);
  reader.Read(Setting("expiry_time"), texts.expiry_time, ReadTimeOfDay, out.expiry_time);
  reader.Read(Setting("time_zone"), texts.time_zone, ReadZoneName, out.clock.zone_name);
  THEO_RETURN_IF_ERROR(reader.status());
  if (out.market_kind.value_or(MarketKind::kSpot) != MarketKind::kSpot &&
      (out.yield || !out.yield_curve.empty() || !out.dividends.empty()))
    return Unreadable(Setting("market_kind"), ": a future has no yield or dividends");
  return out;
}

}  // namespace theo::files
