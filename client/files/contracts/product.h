// What an option's root says of it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/time/civil_time.h"
#include "absl/time/time.h"
#include "client/files/table/messages.h"
#include "theo/engine/calendar.h"
#include "theo/engine/market.h"

namespace theo::files {

// By default, the options of a US stock.
struct Product {
  bool always_open() const { return calendar != nullptr && calendar->name() == "24/7"; }

  std::string root;
  std::string underlying;
  bool on_future = false;  // Each expiry has a future of its own.
  ExerciseStyle style = ExerciseStyle::kAmerican;
  bool in_coin = false;             // Quotes are fractions of the underlying.
  bool unit_is_sure = false;        // Else the quotes may show another.
  std::vector<std::string> series;  // In a chain: the table's roots of the same underlying.

  Calendar::Pointer calendar;  // Null: New York's, or else the one that the user names.
  // From this day on, it is also quoted in Cboe's global hours.
  std::optional<absl::CivilDay> overnight_since;
  // A date expires at `settles_at`, or else at that day's open or close.
  bool settles_at_open = false;
  std::optional<absl::Duration> settles_at;

  bool listed = false;    // The table has its root.
  bool adjusted = false;  // After a split or merger: it may deliver other than 100 shares.
};

class Products {
 public:
  // The built-in table, under the rows of the user's `file` if one is named.
  static absl::StatusOr<Products> Load(const std::optional<std::string>& file, Messages& messages);

  Product Of(absl::string_view root) const;
  std::vector<std::string> RootsOf(absl::string_view underlying) const;

  // The root of an expiry, where a file gives only the underlying: an index whose monthly options
  // settle at the open has another root for the rest. Unless the file says, the day tells which.
  std::string RootOn(const std::string& underlying, absl::CivilDay expiry,
                     std::optional<bool> settles_at_open) const;

 private:
  absl::Status Add(std::string bytes, Messages& messages);

  std::vector<Product> rows_;  // The last of a root holds.
};

}  // namespace theo::files
