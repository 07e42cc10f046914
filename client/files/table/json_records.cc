#include "client/files/table/json_records.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <sstream>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "client/files/table/status.h"
#include "client/files/table/text.h"
#include "re2/re2.h"

namespace theo::files {
namespace {

using Json = nlohmann::json;

constexpr int kMaxDepth = 32;
constexpr size_t kMaxColumns = 1000;

std::string Cell(const Json& value) {
  if (value.is_string()) return value.get<std::string>();
  return value.is_null() || value.is_structured() ? "" : value.dump();
}

bool IsFlat(const Json& value) {
  return value.is_structured() && !value.empty() &&
         std::none_of(value.begin(), value.end(), [](const Json& v) { return v.is_structured(); });
}

// Objects under keys such as symbols or strikes, which have digits where a field's name has few.
bool IsKeyedList(const Json& value) {
  if (!value.is_object() || value.empty()) return false;
  const auto& members = value.get_ref<const Json::object_t&>();
  return std::ranges::all_of(members, [](const auto& member) {
    return member.second.is_object() && HasDigit(member.first);
  });
}

bool HoldsRecords(const Json& value) {
  if (value.is_array() && !value.empty() && value[0].is_object()) return true;
  return value.is_structured() &&
         (IsKeyedList(value) || std::any_of(value.begin(), value.end(), HoldsRecords));
}

class Gatherer {
 public:
  explicit Gatherer(Vocabulary known) : known_(known) {}

  // `key` is the one that the value, or its list, lies under.
  void Walk(const Json& value, const std::string& key, bool listed) {
    if (value.is_array()) {
      for (const Json& item : value) Walk(item, key, /*listed=*/true);
    } else if (!value.is_object() || AddColumns(value)) {
      return;
    } else if (HoldsRecords(value) && !(listed && HoldsOnlyDetails(value))) {
      const size_t outer = around_.size();
      const bool keyed = IsKeyedList(value);
      if (!keyed) Flatten(value, "", "", /*outside=*/true, around_);
      for (const auto& [name, member] : value.items()) {
        if (keyed) around_.emplace_back("key", name);
        Walk(member, keyed ? key : name, keyed);
        if (keyed) around_.pop_back();
      }
      around_.resize(outer);
    } else if (listed) {
      AddRecord(value, key);
    }
  }

  absl::StatusOr<std::string> Csv() const {
    if (rows_.empty()) return Unreadable("the file is JSON, but holds no list of records");
    if (names_.size() > kMaxColumns)
      return Unreadable("the file's records have over ", kMaxColumns, " different fields");
    // Other lists, such as of dividends, have far fewer of the known fields.
    const size_t most_known = std::ranges::max(rows_, {}, &Row::known).known;
    std::string csv;
    const auto add_line = [&](const std::vector<std::string>& cells) {
      for (size_t i = 0; i < names_.size(); ++i) {
        const absl::string_view cell = i < cells.size() ? cells[i] : absl::string_view();
        if (cell.find_first_of(",\"\n\r") == absl::string_view::npos) {
          absl::StrAppend(&csv, cell, ",");
        } else {
          absl::StrAppend(&csv, "\"", absl::StrReplaceAll(cell, {{"\"", "\"\""}}), "\",");
        }
      }
      csv.back() = '\n';
    };
    if (names_.empty()) return Unreadable("the file's records have no fields");
    add_line(names_);
    absl::flat_hash_map<std::string, size_t> known_under;
    for (const Row& row : rows_) known_under[row.list] = std::max(known_under[row.list], row.known);
    for (const Row& row : rows_) {
      if (2 * known_under[row.list] >= most_known) add_line(row.cells);
    }
    return csv;
  }

 private:
  using Fields = std::vector<std::pair<std::string, std::string>>;

  struct Row {
    std::string list;
    std::vector<std::string> cells;
    size_t known = 0;
  };

  bool Knows(const std::string& name) {
    const auto [entry, is_new] = known_names_.try_emplace(name);
    if (is_new) entry->second = known_(NameColumn(name).key);
    return entry->second;
  }

  size_t KnownFields(const Json& object, bool nested) {
    size_t known = 0;
    if (!object.is_object()) return 0;
    for (const auto& [name, value] : object.items())
      known += !value.is_structured() ? Knows(name) : nested ? KnownFields(value, nested) : 0;
    return known;
  }

  bool HoldsContracts(const Json& value) {
    constexpr size_t kFewestFields = 3;
    return std::any_of(value.begin(), value.end(), [&](const Json& member) {
      return member.is_structured() &&
             (KnownFields(member, /*nested=*/true) >= kFewestFields || HoldsContracts(member));
    });
  }

  // A contract may have lists of its own, such as of its deliverables.
  bool HoldsOnlyDetails(const Json& object) {
    constexpr size_t kFewestFields = 5;
    if (KnownFields(object, /*nested=*/false) < kFewestFields) return false;
    return std::none_of(object.begin(), object.end(), [&](const Json& member) {
      return HoldsRecords(member) && HoldsContracts(member);
    });
  }

  // A nested field goes by its own name, unless that is taken or its whole path says more.
  void Flatten(const Json& object, const std::string& parent, const std::string& path, bool outside,
               Fields& fields) {
    for (const auto& [name, value] : object.items()) {
      if (value.is_structured() || (outside && value.is_null())) continue;
      const std::string full = path.empty() ? name : absl::StrCat(path, ".", name);
      const bool of_underlying = outside || absl::StartsWithIgnoreCase(parent, "underlying");
      if (of_underlying && Knows("underlying_" + name)) {
        fields.emplace_back("underlying_" + name, Cell(value));
      } else if (outside) {
        if (Knows(name) || Knows(full)) fields.emplace_back(Knows(full) ? full : name, Cell(value));
      } else {
        const bool taken = std::ranges::count(fields, name, &Fields::value_type::first) > 0;
        const bool short_name = !path.empty() && !of_underlying && !taken && !Knows(full);
        fields.emplace_back(short_name && Knows(name) ? name : full, Cell(value));
      }
      if (fields.size() > kMaxColumns) return;
    }
    for (const auto& [name, value] : object.items()) {
      if (!value.is_object() || HoldsRecords(value)) continue;
      Flatten(value, name, path.empty() ? name : absl::StrCat(path, ".", name), outside, fields);
    }
  }

  void AddRecord(const Json& record, const std::string& list) {
    Fields own;
    Flatten(record, "", "", /*outside=*/false, own);
    Row& row = rows_.emplace_back(Row{.list = list});
    const auto set = [&](const std::string& name, const std::string& cell) {
      const auto [entry, is_new] = places_.try_emplace(name, names_.size());
      if (is_new) names_.push_back(name);
      if (entry->second >= kMaxColumns) return;
      row.cells.resize(std::max(row.cells.size(), entry->second + 1));
      if (row.cells[entry->second].empty()) row.cells[entry->second] = cell;
    };
    for (const auto& [name, cell] : own) {
      set(name, cell);
      row.known += Knows(name);
    }
    for (auto field = around_.rbegin(); field != around_.rend(); ++field)
      set(field->first, field->second);
    if (IsOneOf(Keyword(list), "calls puts call put")) set("side", list);
  }

  // A list for each field; or pandas's maps from row labels, or its "columns" and "data".
  bool AddColumns(const Json& object) {
    std::vector<std::pair<std::string, Json>> labelled;
    const auto names = object.find("columns");
    const auto data = object.find("data");
    if (names != object.end() && data != object.end() && names->is_array() && IsFlat(*names)) {
      for (const Json& cells : *data) {
        Json record = Json::object();
        for (size_t i = 0; cells.is_array() && i < std::min(cells.size(), names->size()); ++i)
          record[Cell((*names)[i])] = cells[i];
        AddRecord(record, "data");
      }
      return true;
    }
    const auto is_column = [](const Json& value) {
      return IsFlat(value) && (value.is_array() || HasDigit(value.begin().key()));
    };
    size_t known = 0;
    for (const auto& [name, value] : object.items()) known += is_column(value) && Knows(name);
    if (known < 3) return false;
    absl::flat_hash_map<std::string, size_t> places;
    for (const auto& [name, column] : object.items()) {
      if (!is_column(column)) continue;
      for (const auto& [label, cell] : column.items()) {
        const auto [place, is_new] = places.try_emplace(label, labelled.size());
        if (is_new) labelled.emplace_back(label, Json::object());
        labelled[place->second].second[name] = cell;
      }
    }
    std::ranges::sort(labelled, [](const auto& a, const auto& b) {
      return std::pair(a.first.size(), a.first) < std::pair(b.first.size(), b.first);
    });
    for (const auto& [label, record] : labelled) AddRecord(record, "");
    return true;
  }

  Vocabulary known_;
  absl::flat_hash_map<std::string, bool> known_names_;
  Fields around_;
  std::vector<std::string> names_;
  absl::flat_hash_map<std::string, size_t> places_;
  std::vector<Row> rows_;
};

bool IsTooDeep(const Json& value, int depth) {
  if (!value.is_structured()) return false;
  return depth > kMaxDepth || std::any_of(value.begin(), value.end(), [&](const Json& member) {
           return IsTooDeep(member, depth + 1);
         });
}

}  // namespace

bool IsJson(absl::string_view text) {
  static const RE2 start(R"(^\s*(?:(?://|```).*\n\s*)*(?:\{\s*["}]|\[\s*[{\[\]]))");
  return RE2::PartialMatch({text.data(), std::min<size_t>(text.size(), 4096)}, start);
}

absl::StatusOr<std::string> JsonAsCsv(std::string text, Vocabulary known) {
  // Python writes these, though JSON has no such values.
  static const RE2 not_finite(R"(([:,\[]\s*)(?:NaN|-?Infinity)\b)");
  if (absl::StrContains(text, "NaN") || absl::StrContains(text, "Infinity"))
    RE2::GlobalReplace(&text, not_finite, "\\1null");
  static const RE2 remark(R"((?m)^[ \t]*(?://|```).*)");  // Or the fence of pasted Markdown.
  if (absl::StrContains(text, "//") || absl::StrContains(text, "```"))
    RE2::GlobalReplace(&text, remark, "");
  Gatherer gatherer(known);
  std::istringstream stream(std::move(text));
  while (!(stream >> std::ws).eof()) {
    Json document;
    try {
      stream >> document;
    } catch (const Json::exception& error) {
      const absl::string_view cause = error.what();
      return Unreadable("the file is not valid JSON:",
                        FitToWidth(cause.substr(cause.find(']') + 1), 160));
    }
    if (IsTooDeep(document, 0))
      return Unreadable("the file is nested over ", kMaxDepth, " levels deep");
    gatherer.Walk(document, "", /*listed=*/true);
  }
  return gatherer.Csv();
}

}  // namespace theo::files
