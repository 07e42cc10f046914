// Early returns for absl::Status, which Abseil itself does not publish.
#pragma once

#include <utility>

#include "absl/status/status.h"

#define THEO_RETURN_IF_ERROR(expression)                                                \
  do {                                                                                  \
    if (absl::Status theo_status = (expression); !theo_status.ok()) return theo_status; \
  } while (false)

#define THEO_JOIN_TOKENS(a, b) a##b
#define THEO_ASSIGN_OR_RETURN_AT(line, target, expression)                                       \
  auto THEO_JOIN_TOKENS(theo_result, line) = (expression);                                       \
  if (!THEO_JOIN_TOKENS(theo_result, line).ok())                                                 \
    return THEO_JOIN_TOKENS(theo_result, line).status();                                         \
  target = *std::move(THEO_JOIN_TOKENS(theo_result, line)) /* NOLINT(bugprone-macro-parentheses) \
                                                            */

// THEO_ASSIGN_OR_RETURN(const auto x, StatusOrX());
#define THEO_ASSIGN_OR_RETURN(target, expression) \
  THEO_ASSIGN_OR_RETURN_AT(__LINE__, target, expression)
