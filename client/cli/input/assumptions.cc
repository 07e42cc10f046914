#include "client/cli/input/assumptions.h"

#include "absl/strings/str_join.h"
#include "client/cli/table/status.h"
#include "client/cli/table/text.h"

namespace theo::cli {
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

// Keeps the first error.
class FlagReader {
 public:
  template <typename Reader, typename Target>
  void Read(absl::string_view flag, const AssumptionFlags::Text& text, Reader reader,
            Target& target) {
    if (!text) return;
    auto value = reader(*text);
    if (value.ok()) {
      target = *std::move(value);
    } else {
      status_.Update(Within(flag, value.status()));
    }
  }

  const absl::Status& status() const { return status_; }

 private:
  absl::Status status_;
};

}  // namespace

absl::StatusOr<Assumptions> ReadAssumptions(const AssumptionFlags& flags, absl::Time now) {
  Assumptions out{.forward_rates = flags.forward_rates,
                  .percent_columns = flags.percent_columns,
                  .price_column = flags.price_column};
  FlagReader reader;
  reader.Read("--decimal", flags.decimal, ReadDecimalMark, out.decimal);
  reader.Read("--date-order", flags.date_order, ReadDateOrder, out.date_order);

  // A file's decimal commas do not make --spot 1.125 a thousand times greater.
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

  reader.Read("--spot", flags.spot, amount, out.spot);
  reader.Read("--future", flags.future, amount, out.future);
  reader.Read("--rate", flags.rate, rate, out.rate);
  reader.Read("--yield", flags.yield, rate, out.yield);
  reader.Read("--rate-curve", flags.rate_curve, curve, out.rate_curve);
  reader.Read("--yield-curve", flags.yield_curve, curve, out.yield_curve);
  reader.Read("--dividend", absl::StrJoin(flags.dividends, "|"), dividends, out.dividends);
  reader.Read("--style", flags.style, ReadStyle, out.style);
  reader.Read("--type", flags.type, ReadType, out.type);
  reader.Read("--as-of", flags.as_of, moment, out.as_of);
  reader.Read("--expiry", flags.expiry, moment, out.expiry);
  reader.Read("--expiry-time", flags.expiry_time, ReadTimeOfDay, out.expiry_time);
  reader.Read("--time-zone", flags.time_zone, ReadZoneName, out.clock.zone_name);
  THEO_RETURN_IF_ERROR(reader.status());
  return out;
}

}  // namespace theo::cli
