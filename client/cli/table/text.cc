#include "client/cli/table/text.h"

#include <iconv.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <optional>
#include <string_view>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "client/cli/table/status.h"

namespace theo::cli {
namespace {

using namespace std::string_view_literals;

struct Signature {
  std::string_view start;
  const char* meaning;
};

constexpr Signature kByteOrderMarks[] = {{"\xEF\xBB\xBF", "UTF-8"},
                                         {"\xFF\xFE\0\0"sv, "UTF-32LE"},
                                         {"\0\0\xFE\xFF"sv, "UTF-32BE"},
                                         {"\xFF\xFE", "UTF-16LE"},
                                         {"\xFE\xFF", "UTF-16BE"}};

constexpr Signature kBinaryFormats[] = {
    {"PK\x03\x04", "a workbook or a zip archive; save it as CSV"},
    {"\xD0\xCF\x11\xE0", "an Excel workbook; save it as CSV"},
    {"\x1F\x8B", "compressed; unpack it with gunzip"},
    {"%PDF-", "a PDF document, not a table"}};

bool IsAscii(absl::string_view text) {
  return std::ranges::all_of(text, [](char c) { return absl::ascii_isascii(c); });
}

// Empty where the bytes are not valid in `from`.
std::optional<std::string> Convert(std::string& bytes, const char* from, const char* to) {
  iconv_t converter = iconv_open(to, from);
  if (reinterpret_cast<intptr_t>(converter) == -1) return std::nullopt;
  std::string converted;
  char* in = bytes.data();
  size_t in_left = bytes.size();
  bool valid = true;
  while (valid && in_left > 0) {
    char block[1 << 16];
    char* out = block;
    size_t out_left = sizeof block;
    valid = iconv(converter, &in, &in_left, &out, &out_left) != SIZE_MAX || errno == E2BIG;
    converted.append(block, out);
  }
  iconv_close(converter);
  if (!valid) return std::nullopt;
  return converted;
}

// Removes a byte-order mark. Without one, UTF-16 shows as a zero beside most ASCII characters.
const char* TakeEncoding(std::string& bytes) {
  for (const auto& [mark, encoding] : kByteOrderMarks) {
    if (!bytes.starts_with(mark)) continue;
    bytes.erase(0, mark.size());
    return encoding;
  }
  const size_t sample = std::min<size_t>(bytes.size(), 1024);
  size_t zeros[2] = {0, 0};
  for (size_t i = 0; i < sample; ++i) zeros[i % 2] += bytes[i] == '\0';
  if (zeros[1] > sample / 4 && zeros[0] < sample / 16) return "UTF-16LE";
  if (zeros[0] > sample / 4 && zeros[1] < sample / 16) return "UTF-16BE";
  return "UTF-8";
}

absl::StatusOr<std::string> ToUtf8(std::string bytes, Messages& messages) {
  const char* encoding = TakeEncoding(bytes);
  if (encoding != "UTF-8"sv) {
    if (auto text = Convert(bytes, encoding, "UTF-8")) return *std::move(text);
    return Unreadable("the file starts as ", encoding, " but is damaged or cut short");
  }
  // Only a conversion to UTF-16 rejects every sequence that Unicode forbids.
  if (IsAscii(bytes) || Convert(bytes, "UTF-8", "UTF-16LE")) return bytes;
  for (const char* legacy : {"WINDOWS-1252", "ISO-8859-1"}) {
    if (auto text = Convert(bytes, legacy, "UTF-8")) {
      messages.Say("the file is not UTF-8; reading it as ", legacy);
      return *std::move(text);
    }
  }
  return Unreadable("the file's encoding is unknown; save it as UTF-8");
}

// "\r\r\n" is what a CSV writer leaves in a Windows text stream.
void UnifyLineEnds(std::string& text) {
  size_t kept = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '\r') {
      if (text.compare(i, 3, "\r\r\n") == 0) ++i;
      if (text.compare(i, 2, "\r\n") == 0) ++i;
      text[i] = '\n';
    }
    text[kept++] = text[i];
  }
  text.resize(kept);
}

struct Character {
  char32_t code;
  absl::string_view bytes;
};

// Takes the first character off text that is not empty. Invalid UTF-8 gives some code, safely.
Character TakeCharacter(absl::string_view& text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  const size_t wanted = lead < 0xC0 ? 1 : lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
  char32_t code = wanted == 1 ? lead : lead & (0x7F >> wanted);
  size_t size = 1;
  for (; size < std::min(wanted, text.size()) && (text[size] & 0xC0) == 0x80; ++size) {
    code = code << 6 | (text[size] & 0x3F);
  }
  const Character character{code, text.substr(0, size)};
  text.remove_prefix(size);
  return character;
}

bool IsInvisible(char32_t c) { return c == 0xFEFF || (c >= 0x200B && c <= 0x200F); }

// Zero where there is none.
char AsciiTwin(char32_t c) {
  if (c >= 0xFF01 && c <= 0xFF5E) return static_cast<char>(c - 0xFF01 + '!');
  if (c == 0xA0 || c == 0x202F || c == 0x3000 || (c >= 0x2000 && c <= 0x200A)) return ' ';
  if (c == 0x2212 || (c >= 0x2010 && c <= 0x2015)) return '-';
  if (c == 0x2019) return '\'';
  return 0;
}

std::string WithoutTypography(absl::string_view text) {
  std::string plain;
  while (!text.empty()) {
    const auto [code, bytes] = TakeCharacter(text);
    if (const char twin = AsciiTwin(code)) {
      plain += twin;
    } else if (!IsInvisible(code)) {
      absl::StrAppend(&plain, bytes);
    }
  }
  return plain;
}

std::string WithoutTextMarks(absl::string_view text) {
  text = absl::StripAsciiWhitespace(text);
  if (text.size() >= 3 && absl::StartsWith(text, "=\"") && text.back() == '"') {
    text = text.substr(2, text.size() - 3);
  }
  return std::string(absl::StripAsciiWhitespace(absl::StripPrefix(text, "'")));
}

// The main blocks only: wcwidth() knows more, but needs a locale that may not be installed.
size_t Width(char32_t c) {
  if (IsInvisible(c) || (c >= 0x300 && c <= 0x36F)) return 0;
  const bool wide = (c >= 0x2E80 && c <= 0xD7A3) || (c >= 0xFF01 && c <= 0xFF60) || c >= 0x1F300;
  return wide ? 2 : 1;
}

}  // namespace

absl::StatusOr<std::string> DecodeText(std::string bytes, Messages& messages) {
  for (const auto& [start, format] : kBinaryFormats) {
    if (bytes.starts_with(start)) return Unreadable("the file is ", format);
  }
  THEO_ASSIGN_OR_RETURN(std::string text, ToUtf8(std::move(bytes), messages));
  if (text.ends_with('\x1A')) text.pop_back();  // DOS marks the end of a file so.
  if (absl::StrContains(text, '\0')) {
    const size_t zeros = std::ranges::count(text, '\0');
    if (zeros > text.size() / 10)
      return Unreadable("the file is not text: it is full of zero bytes");
    // A few are damage, and spoil only their own cells.
    absl::StrReplaceAll({{absl::string_view("\0", 1), "\uFFFD"}}, &text);
  }
  if (absl::StrContains(text, '\r')) UnifyLineEnds(text);
  return text;
}

std::string Plain(absl::string_view cell) {
  return IsAscii(cell) ? WithoutTextMarks(cell) : WithoutTextMarks(WithoutTypography(cell));
}

std::string Keyword(absl::string_view cell) {
  std::string word = Plain(cell);
  std::erase_if(word, [](char c) { return absl::ascii_isascii(c) && !absl::ascii_isalnum(c); });
  absl::AsciiStrToLower(&word);
  return word;
}

bool IsOneOf(absl::string_view word, absl::string_view words) {
  for (const absl::string_view candidate : absl::StrSplit(words, ' ')) {
    if (candidate == word) return true;
  }
  return false;
}

bool HasDigit(absl::string_view text) {
  return std::ranges::any_of(Plain(text), [](char c) { return absl::ascii_isdigit(c); });
}

std::string Printable(absl::string_view text) {
  std::string shown;
  while (!text.empty()) {
    const auto [code, bytes] = TakeCharacter(text);
    if (code < 0x20 || (code >= 0x7F && code < 0xA0)) {
      absl::StrAppendFormat(&shown, "\\x%02x", static_cast<unsigned>(code));
    } else {
      absl::StrAppend(&shown, bytes);
    }
  }
  return shown;
}

std::string Quoted(absl::string_view text) {
  const absl::string_view shown = FitToWidth(text, 48);
  return absl::StrCat("\"", shown, shown.size() < text.size() ? "...\"" : "\"");
}

size_t DisplayWidth(absl::string_view text) {
  size_t width = 0;
  while (!text.empty()) width += Width(TakeCharacter(text).code);
  return width;
}

absl::string_view FitToWidth(absl::string_view text, size_t width) {
  size_t size = 0;
  size_t used = 0;
  for (absl::string_view rest = text; !rest.empty();) {
    const Character character = TakeCharacter(rest);
    used += Width(character.code);
    if (used > width) break;
    size += character.bytes.size();
  }
  return text.substr(0, size);
}

}  // namespace theo::cli
