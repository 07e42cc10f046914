// How reading reports failure.
#pragma once

#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"

namespace theo::cli {

// Text that has no reading. In a cell, it fails that row alone.
template <typename... Pieces>
absl::Status Unreadable(const Pieces&... pieces) {
  return absl::InvalidArgumentError(absl::StrCat(pieces...));
}

// A question that only the user can settle, such as whether days or months come first. It stops
// the whole file, since the rows that do not raise it may be misread too.
template <typename... Pieces>
absl::Status Unsettled(const Pieces&... pieces) {
  return absl::FailedPreconditionError(absl::StrCat(pieces...));
}

inline bool IsUnsettled(const absl::Status& status) { return absl::IsFailedPrecondition(status); }

inline absl::Status Within(absl::string_view place, const absl::Status& status) {
  return {status.code(), absl::StrCat(place, ": ", status.message())};
}

}  // namespace theo::cli

#define THEO_RETURN_IF_ERROR(expression)                                                \
  do {                                                                                  \
    if (absl::Status theo_status = (expression); !theo_status.ok()) return theo_status; \
  } while (false)

#define THEO_JOIN_TOKENS(a, b) a##b
#define THEO_ON_LINE(name, line) THEO_JOIN_TOKENS(name, line)

// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define THEO_ASSIGN_OR_RETURN(target, expression)                                             \
  auto THEO_ON_LINE(result_, __LINE__) = (expression);                                        \
  if (!THEO_ON_LINE(result_, __LINE__).ok()) return THEO_ON_LINE(result_, __LINE__).status(); \
  target = *std::move(THEO_ON_LINE(result_, __LINE__))
// NOLINTEND(bugprone-macro-parentheses)
