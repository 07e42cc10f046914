// Listed options' symbols.
#pragma once

#include <optional>
#include <string>

#include "absl/strings/string_view.h"
#include "absl/time/civil_time.h"
#include "client/files/contracts/terms.h"

namespace theo::files {

struct Symbol {
  std::string root;  // A coin's is a pair, such as BTC-USD, since BTC is also a fund's ticker.
  absl::CivilDay expiry;
  OptionType type;
  double strike;
  bool unit_is_sure = false;  // The strike is a coin's, or has the OCC's eight digits.
};

// Reads the forms that docs/chains.md lists.
std::optional<Symbol> ReadSymbol(absl::string_view text);

// An underlying's name without a vendor's marks: SPX for $SPX.X, I:SPX or SPX Index.
std::string RootNamed(absl::string_view name);

// What a root, a whole symbol or a description starts with: BRK.B for "BRK/B Apr17'26 250 CALL". It
// may be empty.
std::string TickerOf(absl::string_view name);

// The OCC's compact form.
std::string FormatSymbol(const Symbol& symbol);

}  // namespace theo::files
