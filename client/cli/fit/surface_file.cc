#include "client/cli/fit/surface_file.h"

#include <nlohmann/json.hpp>
#include <utility>

#include "client/files/contracts/clock_terms.h"
#include "client/files/contracts/terms.h"
#include "client/files/table/encoding.h"
#include "client/files/table/file.h"
#include "client/files/table/source.h"
#include "client/files/table/status.h"
#include "client/files/table/text.h"

namespace theo::cli {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kVersion = 1;

// Keeps the first error.
class KeyReader {
 public:
  template <typename Value>
  Value Get(const Json& object, const char* key) {
    try {
      return object.at(key).get<Value>();
    } catch (const Json::exception&) {
      Fail(key, object.contains(key) ? "has a value of the wrong kind" : "is missing");
      return {};
    }
  }

  const Json::array_t& List(const Json& object, const char* key) {
    static const Json::array_t kNone;
    if (object.contains(key) && object[key].is_array())
      return object[key].get_ref<const Json::array_t&>();
    Fail(key, "must be a list");
    return kNone;
  }

  void Fail(const char* key, absl::string_view why) {
    status_.Update(files::Unreadable(files::Quoted(key), " ", why));
  }

  const absl::Status& status() const { return status_; }

 private:
  absl::Status status_;
};

Dividend ReadDividend(const Json& entry, KeyReader& read) {
  Dividend dividend{.years = read.Get<double>(entry, "years")};
  if (entry.contains("fraction")) {
    dividend.fraction = read.Get<double>(entry, "fraction");
    if (!(*dividend.fraction >= 0 && *dividend.fraction < 1))
      read.Fail("fraction", "must be from 0 to under 1");
  } else {
    dividend.cash = read.Get<double>(entry, "cash");
    if (*dividend.cash < 0) read.Fail("cash", "must be 0 or more");
  }
  return dividend;
}

market::MarketHours ReadHours(const Json& root, KeyReader& read) {
  market::MarketHours hours;
  if (root.contains("time_zone")) {
    hours.zone_name = read.Get<std::string>(root, "time_zone");
    if (!market::LoadZone(hours.zone_name).ok())
      read.Fail("time_zone", "must be a zone, such as Asia/Kolkata");
  }
  if (root.contains("close")) {
    const absl::StatusOr<absl::Duration> close =
        files::ReadTimeOfDay(read.Get<std::string>(root, "close"));
    if (!close.ok()) read.Fail("close", "must be a time of day, such as 16:00");
    hours.close = close.value_or(hours.close);
  }
  return hours;
}

Market ReadClock(const Json& root, absl::Time as_of, KeyReader& read) {
  Market clock = {.valuation_time = as_of};
  if (root.contains("calendar")) {
    const Json& entry = root["calendar"];
    const absl::StatusOr<Calendar::Pointer> calendar =
        entry.is_string() ? Calendar::Named(entry.get<std::string>())
                          : Calendar::Parse(entry.dump());
    if (!calendar.ok())
      read.Fail("calendar", absl::StrCat("is unusable: ", calendar.status().message()));
    clock.calendar = calendar.value_or(nullptr);
  }
  if (root.contains("closed_weight")) clock.closed_weight = read.Get<double>(root, "closed_weight");
  if (root.contains("variance_curve")) {
    Curve curve;
    for (const Json& pillar : read.List(root, "variance_curve")) {
      curve.years.push_back(read.Get<double>(pillar, "years"));
      curve.forward_rates.push_back(read.Get<double>(pillar, "weight"));
    }
    clock.variance_curve = std::move(curve);
  }
  for (const Json& event : read.List(root, "events")) {
    clock.events.push_back(
        {.years = read.Get<double>(event, "years"), .move = read.Get<double>(event, "move")});
  }
  return clock;
}

void WriteClock(const Market& clock, Json& root) {
  if (const Calendar::Pointer& calendar = clock.calendar) {
    root["calendar"] =
        calendar->built_in() ? Json(calendar->name()) : Json::parse(calendar->text());
  }
  if (clock.closed_weight) root["closed_weight"] = *clock.closed_weight;
  if (const std::optional<Curve>& curve = clock.variance_curve) {
    for (size_t i = 0; i < curve->years.size(); ++i)
      root["variance_curve"].push_back(
          {{"years", curve->years[i]}, {"weight", curve->forward_rates[i]}});
  }
  root["events"] = Json::array();
  for (const VarianceEvent& event : clock.events)
    root["events"].push_back({{"years", *event.years}, {"move", event.move}});
}

absl::StatusOr<StoredSurface> ParseSurface(const Json& root) {
  if (!root.contains("version") || !root.contains("expiries"))
    return files::Unreadable("this is no surface; `theo fit --out` writes one");
  KeyReader read;
  if (read.Get<double>(root, "version") != kVersion)
    read.Fail("version", absl::StrCat("must be ", kVersion, ", the one that this theo reads"));
  absl::Time as_of;
  if (!absl::ParseTime(absl::RFC3339_full, read.Get<std::string>(root, "as_of"), &as_of, nullptr) ||
      as_of == absl::InfiniteFuture() || as_of == absl::InfinitePast()) {
    read.Fail("as_of", "must be an instant, such as 2026-04-15T20:00:00Z");
  }
  const absl::StatusOr<ExerciseStyle> style =
      files::ReadStyle(read.Get<std::string>(root, "style"));
  if (!style.ok()) read.Fail("style", "must be european or american");
  const absl::StatusOr<MarketKind> kind =
      files::ReadMarketKind(read.Get<std::string>(root, "market_kind"));
  if (!kind.ok()) read.Fail("market_kind", "must be spot, future, margined or coin");
  std::string underlying = read.Get<std::string>(root, "underlying");
  std::vector<std::string> roots;
  if (root.contains("roots")) roots = read.Get<std::vector<std::string>>(root, "roots");
  market::MarketHours hours = ReadHours(root, read);

  Surface surface = {ReadClock(root, as_of, read), read.Get<bool>(root, "on_futures")};
  surface.market.spot = read.Get<double>(root, "spot");
  for (const Json& entry : read.List(root, "dividends"))
    surface.market.dividends.push_back(ReadDividend(entry, read));
  THEO_RETURN_IF_ERROR(read.status());
  std::vector<absl::CivilDay> dates;
  for (const Json& entry : read.List(root, "expiries")) {
    if (!absl::ParseCivilTime(read.Get<std::string>(entry, "date"), &dates.emplace_back()))
      read.Fail("date", "must be a date, such as 2026-05-15");
    const auto number = [&](const char* key) { return read.Get<double>(entry, key); };
    const auto list = [&](const char* key) { return read.Get<std::vector<double>>(entry, key); };
    surface.smiles.push_back({number("years"), number("spot"), number("rate"), number("yield"),
                              list("knots"), list("weights")});
    if (!read.status().ok())
      return files::Within(absl::StrCat("expiry ", dates.size()), read.status());
  }
  THEO_RETURN_IF_ERROR(read.status());
  THEO_ASSIGN_OR_RETURN(fit::SurfaceReader reader, fit::SurfaceReader::Make(std::move(surface)));
  return StoredSurface{std::move(underlying), std::move(roots), *style,           *kind,
                       std::move(hours),      std::move(dates), std::move(reader)};
}

absl::StatusOr<StoredSurface> ReadSurfaceFile(const std::string& path, files::Messages& messages) {
  THEO_ASSIGN_OR_RETURN(std::string bytes, files::ReadBytes(path));
  THEO_ASSIGN_OR_RETURN(const std::string text, files::DecodeText(std::move(bytes), messages));
  // Deeper values mean nothing, and copying them could overflow the stack.
  const auto shallow = [](int depth, Json::parse_event_t, const Json&) { return depth <= 4; };
  const Json root = Json::parse(text, shallow, /*allow_exceptions=*/false);
  if (root.is_discarded())
    return files::Unreadable("this is not JSON; `theo fit --out` writes a surface");
  return ParseSurface(root);
}

}  // namespace

absl::Status SaveSurface(const StoredSurface& stored, const std::vector<ExpiryFit>& qualities,
                         const std::string& path) {
  const Surface& surface = stored.reader.surface();
  Json root = {
      {"version", kVersion},
      {"underlying", stored.underlying},
      {"roots", stored.roots},
      {"as_of", absl::FormatTime("%Y-%m-%dT%H:%M:%E*SZ", stored.as_of(), absl::UTCTimeZone())},
      {"time_zone", stored.hours.zone_name},
      {"close",
       absl::FormatTime("%H:%M:%S", absl::UnixEpoch() + stored.hours.close, absl::UTCTimeZone())},
      {"style", std::string(files::Name(stored.style))},
      {"market_kind", std::string(files::Name(stored.market_kind))},
      {"spot", *surface.market.spot},
      {"on_futures", surface.on_futures},
      {"dividends", Json::array()}};
  for (const Dividend& dividend : stored.reader.dividends()) {
    if (*dividend.years <= 0) continue;
    root["dividends"].push_back({{"years", *dividend.years},
                                 {dividend.cash ? "cash" : "fraction",
                                  dividend.cash ? *dividend.cash : *dividend.fraction}});
  }
  WriteClock(surface.market, root);
  for (size_t i = 0; i < surface.smiles.size(); ++i) {
    const Smile& expiry = surface.smiles[i];
    const ExpiryFit& quality = qualities[i];
    root["expiries"].push_back({{"date", absl::FormatCivilTime(stored.dates[i])},
                                {"years", expiry.years},
                                {"spot", expiry.spot},
                                {"rate", expiry.rate},
                                {"yield", expiry.dividend_yield},
                                {"report",
                                 {{"forward", quality.forward},
                                  {"level", quality.level},
                                  {"skew", quality.skew},
                                  {"curvature", quality.curvature},
                                  {"pairs", quality.pairs},
                                  {"quotes", quality.quotes},
                                  {"inside", quality.inside},
                                  {"set_aside", quality.set_aside},
                                  {"leans", quality.leans}}},
                                {"knots", expiry.knots},
                                {"weights", expiry.weights}});
  }
  THEO_ASSIGN_OR_RETURN(files::PendingFile file, files::PendingFile::Create(path));
  THEO_RETURN_IF_ERROR(
      file.Append(root.dump(2, ' ', false, Json::error_handler_t::replace) + "\n"));
  return file.Commit();
}

absl::StatusOr<StoredSurface> LoadSurface(const std::string& path, files::Messages& messages) {
  absl::StatusOr<StoredSurface> stored = ReadSurfaceFile(path, messages);
  if (!stored.ok()) return files::InFile(path, stored.status());
  return stored;
}

}  // namespace theo::cli
