#include "client/files/contracts/product.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "client/files/contracts/clock_terms.h"
#include "client/files/contracts/terms.h"
#include "client/files/table/source.h"
#include "client/files/table/status.h"
#include "client/files/table/table.h"
#include "client/files/table/text.h"

namespace theo::files {
namespace {

// docs/chains.md explains the columns.
constexpr char kBuiltIn[] = R"(
root,underlying,kind,style,settlement,overnight_since,calendar,unit
SPX,SPX,index,european,open,2021-11-21,XNYS,
SPXW SPXQ SPXPM,SPX,index,european,close,2021-11-21,XNYS,
XSP,,index,european,close,2022-12-11,XNYS,
VIX VIXW,VIX,future,european,open,2021-11-21,XNYS,
RUT,RUT,index,european,open,2026-02-08,XNYS,
RUTW RUTQ,RUT,index,european,close,2026-02-08,XNYS,
MRUT,,index,european,close,2026-02-08,XNYS,
NDX,NDX,index,european,open,,XNYS,
NDXP,NDX,index,european,close,,XNYS,
DJX,DJX,index,european,open,,XNYS,
DJXW,DJX,index,european,close,,XNYS,
OEX,OEX,index,american,close,,XNYS,
XEO,OEX,index,european,close,,XNYS,
CBTX,CBTX,index,european,open,,XNYS,
CBTXW,CBTX,index,european,close,,XNYS,
MBTX,MBTX,index,european,open,,XNYS,
MBTXW,MBTX,index,european,close,,XNYS,
NANOS XND NQX MXEA MXEF,,index,european,close,,XNYS,
NIFTY BANKNIFTY,,index,european,close,,XNSE,
*-USD,,future,european,08:00,,24/7,coin
*-USDC *-USDT,,future,european,08:00,,24/7,)";

constexpr absl::string_view kKeys =
    "root underlying kind style settlement overnightsince calendar unit";

absl::Status Set(absl::string_view key, const std::string& text, Product& product) {
  const std::string word = Keyword(text);
  if (key == "root") product.root = absl::AsciiStrToUpper(text);
  if (key == "underlying") product.underlying = absl::AsciiStrToUpper(text);
  if (key == "kind") {
    if (!IsOneOf(word, "stock index future"))
      return Unreadable(Quoted(text), " is none of stock, index and future");
    product.on_future = word == "future";
  } else if (key == "style") {
    THEO_ASSIGN_OR_RETURN(product.style, ReadStyle(text));
  } else if (key == "settlement") {
    product.settles_at_open = word == "open";
    if (IsOneOf(word, "open close")) return absl::OkStatus();
    THEO_ASSIGN_OR_RETURN(product.settles_at, ReadTimeOfDay(text));
  } else if (key == "calendar") {
    THEO_ASSIGN_OR_RETURN(product.calendar, ReadCalendar(text));
  } else if (key == "unit") {
    if (!IsOneOf(word, "currency coin"))
      return Unreadable(Quoted(text), " is neither currency nor coin");
    product.in_coin = word == "coin";
  } else if (key == "overnightsince") {
    THEO_ASSIGN_OR_RETURN(const Moment since, ReadMoment(text, DateOrder::kUnknown));
    product.overnight_since = since.day;
  } else if (!IsOneOf(key, kKeys)) {
    return Unreadable("a product has no such term");
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Products> Products::Load(const std::optional<std::string>& file,
                                        Messages& messages) {
  Products products;
  THEO_RETURN_IF_ERROR(products.Add(kBuiltIn, messages));
  for (Product& row : products.rows_) row.unit_is_sure = false;
  if (!file) return products;
  absl::StatusOr<std::string> bytes = ReadBytes(*file);
  const absl::Status added =
      bytes.ok() ? products.Add(*std::move(bytes), messages) : bytes.status();
  if (!added.ok()) return InFile(*file, added);
  return products;
}

absl::Status Products::Add(std::string bytes, Messages& messages) {
  const auto known = [](absl::string_view key) { return IsOneOf(key, kKeys); };
  THEO_ASSIGN_OR_RETURN(const Table table, Table::Parse(std::move(bytes), known, messages));
  for (size_t row = 0; row < table.row_count(); ++row) {
    THEO_RETURN_IF_ERROR(table.CheckShape(row));
    Product product{.unit_is_sure = true, .listed = true};
    for (size_t column = 0; column < table.columns().size(); ++column) {
      const std::string text = Plain(table.cell(row, column));
      if (text.empty()) continue;
      const absl::Status set = Set(table.columns()[column].key, text, product);
      if (!set.ok()) return Within(table.Place(row, column), set);
    }
    if (product.root.empty()) return Unreadable(table.Place(row), ": the root is missing");
    for (const absl::string_view root : absl::StrSplit(product.root, ' ', absl::SkipEmpty()))
      rows_.emplace_back(product).root = std::string(root);
  }
  return absl::OkStatus();
}

Product Products::Of(absl::string_view root) const {
  const auto find = [&](absl::string_view name) -> const Product* {
    for (const Product& row : std::views::reverse(rows_)) {
      if (row.root.starts_with('*') ? absl::EndsWith(name, row.root.substr(1)) : name == row.root)
        return &row;
    }
    return nullptr;
  };
  const Product* row = find(root);
  const bool adjusted = row == nullptr && root.size() > 1 && absl::ascii_isdigit(root.back()) &&
                        absl::ascii_isalpha(root[root.size() - 2]);
  Product product = row != nullptr ? *row : Product{.adjusted = adjusted};
  product.root = std::string(root);
  if (product.underlying.empty())
    product.underlying = product.root.substr(0, root.size() - adjusted);
  return product;
}

std::vector<std::string> Products::RootsOf(absl::string_view underlying) const {
  std::vector<std::string> roots;
  for (const Product& row : rows_) {
    if (!underlying.empty() && row.underlying == underlying) roots.push_back(row.root);
  }
  return roots;
}

std::string Products::RootOn(const std::string& underlying, absl::CivilDay expiry,
                             std::optional<bool> settles_at_open) const {
  // The third Friday; or the Saturday after it, as once was usual.
  const absl::CivilDay first(expiry.year(), expiry.month(), 1);
  const auto past_third_friday =
      expiry - (absl::NextWeekday(first - 1, absl::Weekday::friday) + 14);
  const bool monthly = settles_at_open.value_or(past_third_friday == 0 || past_third_friday == 1);
  if (monthly || !Of(underlying).settles_at_open) return underlying;
  const auto other = std::ranges::find_if(rows_, [&](const Product& row) {
    return row.underlying == underlying && !row.settles_at_open;
  });
  return other == rows_.end() ? underlying : other->root;
}

}  // namespace theo::files
