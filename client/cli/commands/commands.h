// The commands that price, and `health`. An error means that the job could not run; rows that fail
// are results.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "client/cli/commands/daemon.h"
#include "client/cli/input/assumptions.h"
#include "client/cli/table/messages.h"
#include "client/cli/table/writer.h"
#include "theo/options.h"
#include "theo/v1/valuation.pb.h"

namespace theo::cli {

// What every command on a file is given.
struct Job {
  std::string file;
  Assumptions assumptions;
  DaemonChoice daemon;
  v1::Settings settings;
  bool greeks = false;
  Layout layout = Layout::kCsv;
};

// No list is empty. Scenarios run through spots first, then vols, then days.
struct Ladder {
  size_t size() const { return spot_shifts.size() * vol_shifts.size() * day_shifts.size(); }

  std::vector<double> spot_shifts = {0};
  std::vector<double> vol_shifts = {0};
  std::vector<double> day_shifts = {0};
};

struct WatchOptions {
  bool replay = false;  // Wait for each tick's prices before reading the next.
  bool solve_every_tick = false;
  bool follow_clock = false;  // Needs assumptions.as_of.
  std::optional<double> slice_age_seconds;
};

absl::Status RunPrice(const Job& job, Messages& messages);
absl::Status RunImpliedVol(const Job& job, Messages& messages);
absl::Status RunScenario(const Job& job, const Ladder& ladder, bool totals, Messages& messages);
absl::Status RunChain(const Job& job, Messages& messages);
absl::Status RunWatch(const Job& job, const WatchOptions& options, Messages& messages);
absl::Status RunHealth(const ConnectOptions& server);

}  // namespace theo::cli
