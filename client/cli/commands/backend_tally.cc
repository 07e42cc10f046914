#include "client/cli/commands/backend_tally.h"

#include <array>

#include "absl/strings/str_cat.h"

namespace theo::cli {

bool BackendTally::Add(const v1::SolveReport& report) {
  const std::array before = {cpu_, cuda_, degraded_};
  const bool mixed = report.backend() == v1::BACKEND_MIXED;
  cpu_ |= mixed || report.backend() == v1::BACKEND_CPU;
  cuda_ |= mixed || report.backend() == v1::BACKEND_CUDA;
  degraded_ |= report.degraded();
  return before != std::array{cpu_, cuda_, degraded_};
}

std::string BackendTally::Describe() const {
  if (!cpu_ && !cuda_ && !degraded_) return "";
  return absl::StrCat("priced on ",
                      !cuda_ ? "cpu"
                      : cpu_ ? "cuda and cpu"
                             : "cuda",
                      degraded_ ? "; the daemon is degraded: its GPU has failed" : "");
}

}  // namespace theo::cli
