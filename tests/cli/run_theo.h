// Runs the program `theo` and reads its CSV.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "tests/support/files.h"
#include "tests/support/process.h"

namespace theo::testing {

// Of two columns of one name, it holds the later.
struct Row : std::map<std::string, std::string> {
  // NaN for an empty cell.
  double Number(const std::string& column) const;
};

std::vector<Row> ReadRows(const std::string& csv);

struct TheoOutcome : Outcome {
  std::vector<std::string> Column(const std::string& name) const;

  std::string header;
  std::vector<Row> rows;
};

std::vector<std::string> TheoCommand(std::vector<std::string> arguments);

TheoOutcome RunTheo(const std::vector<std::string>& arguments, const std::string& input = "",
                    const std::vector<std::string>& environment = {});

// The path of a file in docs/examples.
std::string Example(const std::string& name);

// Black-Scholes-Merton, for a row with the columns type, spot, strike, years, rate and perhaps
// yield.
double ClosedForm(const Row& row, double vol);

// max(spot, strike), the scale of the accuracy bars.
double Scale(const Row& row);

}  // namespace theo::testing
