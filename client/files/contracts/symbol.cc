#include "client/files/contracts/symbol.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "client/files/table/text.h"
#include "re2/re2.h"

namespace theo::files {
namespace {

// `groups` has a letter for each group of the pattern: Root, Year, Month, Day, Type and striKe; L
// for OPRA's letter of month and type; P for its code of decimal places; Q for a coin's currency.
struct Form {
  Form(const char* letters, absl::string_view text, const char* usual_currency = nullptr)
      : groups(letters),
        pattern(absl::StrReplaceAll(text, {{"ROOT", R"(([A-Z][A-Z./]{0,5}\d?))"},
                                           {"COIN", "([A-Z]{2,8})"},
                                           {"STRIKE", R"((\d{1,8}(?:[.D]\d+)?))"}})),
        currency(usual_currency) {}

  absl::string_view groups;
  RE2 pattern;
  const char* currency;
};

const auto& Forms() {
  static const Form forms[] = {
      // The OCC's, and brokers' short forms of it.
      {"RYMDTK", R"((?:O:|[.+$-])?ROOT[ ._]*(\d\d)(\d\d)(\d\d)[ .]?([CP])[ .]?STRIKE)"},
      {"RMDYTK", R"(ROOT_(\d\d)(\d\d)(\d\d)([CP])STRIKE)"},
      // OPRA's: alone, in Cboe's old descriptions, and in the feed's own order.
      {"RYDLK", R"(ROOT(\d\d)(\d\d)([A-X])STRIKE(?:-\w+)?)"},
      {"RYDLK", R"(.*\(ROOT(\d\d)(\d\d)([A-X])STRIKE(?:-\w+)?\))"},
      {"RLDYPK", R"(ROOT *([A-X])(\d\d)(\d\d)([A-E])(\d{6}))"},
      // Deribit's and Bybit's, OKX's, and Binance's.
      {"RQDMYKT", R"(COIN(?:_(USD[CT]))?-(\d\d?)([A-Z]{3})(\d\d)-STRIKE-([CP]))", "USD"},
      {"RDMYKTQ", R"(COIN-(\d\d?)([A-Z]{3})(\d\d)-STRIKE-([CP])-(USD[CT]))", "USD"},
      {"RQYMDKT", R"(COIN-(USD[CT]?)(?:_UM)?-(\d\d)(\d\d)(\d\d)-STRIKE-([CP]))", "USD"},
      {"RYMDKT", R"(COIN-(\d\d)(\d\d)(\d\d)-STRIKE-([CP]))", "USDT"},
      // Schwab's, Bloomberg's and Barchart's.
      {"RMDYKT", R"(\$?ROOT (\d\d)/(\d\d)/20(\d\d) STRIKE ([CP]))"},
      {"RMDYTK", R"(ROOT US (\d\d?)/(\d\d?)/(\d\d) ([CP])STRIKE(?: EQUITY| INDEX)?)"},
      {"RYMDKT", R"(ROOT\|20(\d\d)(\d\d)(\d\d)\|STRIKE([CP]))"}};
  return forms;
}

int Month(absl::string_view text) {
  constexpr absl::string_view kMonths = "JAN FEB MAR APR MAY JUN JUL AUG SEP OCT NOV DEC";
  if (int number = 0; absl::SimpleAtoi(text, &number)) return number;
  const size_t at = kMonths.find(text);
  return at == absl::string_view::npos ? 0 : static_cast<int>(at / 4 + 1);
}

std::optional<Symbol> ReadAs(const Form& form, const std::string& text) {
  std::array<re2::StringPiece, 8> found;
  if (!form.pattern.Match(text, 0, text.size(), RE2::ANCHOR_BOTH, found.data(),
                          static_cast<int>(form.groups.size() + 1))) {
    return std::nullopt;
  }
  const auto part = [&](char letter) -> absl::string_view {
    const size_t at = form.groups.find(letter);
    if (at == absl::string_view::npos) return {};
    return {found[at + 1].data(), found[at + 1].size()};
  };
  int year = 0, day = 0;
  double strike = 0;
  if (!absl::SimpleAtoi(part('Y'), &year) || !absl::SimpleAtoi(part('D'), &day) ||
      !absl::SimpleAtod(absl::StrReplaceAll(part('K'), {{"D", "."}}), &strike)) {
    return std::nullopt;
  }
  // A to L are the months of calls, and M to X those of puts.
  const int letter = part('L').empty() ? -1 : part('L')[0] - 'A';
  const int month = letter < 0 ? Month(part('M')) : letter % 12 + 1;
  const bool call = letter < 0 ? part('T') == "C" : letter < 12;
  if (!part('P').empty()) strike /= std::pow(10, part('P')[0] - 'A' + 1);
  const bool padded =
      part('K').size() == 8 && !absl::StrContains(part('K'), '.') && form.currency == nullptr;
  if (padded) strike /= 1000;
  std::string root(part('R'));
  while (root.ends_with('.')) root.pop_back();
  if (form.currency != nullptr)
    absl::StrAppend(&root, "-", part('Q').empty() ? form.currency : part('Q'));
  const absl::CivilDay expiry(2000 + year, month, day);
  if (expiry.month() != month || expiry.day() != day || !(strike > 0)) return std::nullopt;
  return Symbol{root, expiry, call ? OptionType::kCall : OptionType::kPut, strike,
                padded || form.currency != nullptr};
}

}  // namespace

std::optional<Symbol> ReadSymbol(absl::string_view text) {
  constexpr size_t kShortest = 7;
  if (text.size() < kShortest) return std::nullopt;
  const std::string upper = absl::AsciiStrToUpper(Plain(text));
  for (const Form& form : Forms()) {
    if (std::optional<Symbol> symbol = ReadAs(form, upper)) return symbol;
  }
  return std::nullopt;
}

std::string RootNamed(absl::string_view name) {
  static const RE2 marks(R"(^(?:I:|[\^$_.]+)|(?:\.X|(?: US)? (?:INDEX|EQUITY))$)");
  std::string root = absl::AsciiStrToUpper(Plain(name));
  if (!std::ranges::all_of(root, absl::ascii_isalpha)) RE2::GlobalReplace(&root, marks, "");
  return root == "GSPC" ? "SPX" : root;
}

std::string TickerOf(absl::string_view name) {
  static const RE2 start(R"(^(?:[A-Z]+:)?\W*([A-Z]+|\d+)(?:[./-]([AB])(?:[^A-Z]|$))?)");
  std::string ticker, share_class;
  RE2::PartialMatch(absl::AsciiStrToUpper(name), start, &ticker, &share_class);
  return share_class.empty() ? RootNamed(ticker) : absl::StrCat(ticker, ".", share_class);
}

std::string FormatSymbol(const Symbol& symbol) {
  return absl::StrFormat("%s%02d%02d%02d%c%08.0f", symbol.root, symbol.expiry.year() % 100,
                         symbol.expiry.month(), symbol.expiry.day(),
                         symbol.type == OptionType::kCall ? 'C' : 'P', symbol.strike * 1000);
}

}  // namespace theo::files
