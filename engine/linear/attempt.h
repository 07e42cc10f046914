// What the methods share: one method's try at a system.
#pragma once

#include <cstdint>
#include <string>

#include "absl/strings/str_cat.h"
#include "engine/linear/estimate.h"
#include "engine/linear/solve.h"

namespace theo::linear {

struct Attempt {
  Method method;
  Estimate estimate;
  Outcome outcome = Outcome::kConverged;
  bool on_gpu = false;
};

// What a solve has to tell of all its attempts.
struct Journal {
  int64_t iterations = 0;
  int64_t restarts = 0;
  std::string note;

  void Say(const std::string& sentence) {
    absl::StrAppend(&note, note.empty() ? "" : " ", sentence);
  }
};

// A solve's inputs, and where it keeps its journal.
struct Context {
  const System& system;
  const Settings& settings;
  const Control& control;
  Journal& journal;

  bool Accepts(const Estimate& estimate) const {
    return estimate.relative_residual() <= settings.tolerance;
  }

  void Report(const Progress& progress) const {
    if (control.on_progress) control.on_progress(progress);
  }
};

inline constexpr const char* kOverflowNote = "x is beyond the range of a double.";

}  // namespace theo::linear
