// Options for tests and benchmarks: from the tables in tests/data, and drawn at random.
#pragma once

#include <cstdint>
#include <ostream>
#include <random>
#include <string_view>
#include <vector>

#include "tests/reference/option.h"

namespace theo::reference {
std::ostream& operator<<(std::ostream& out, const Option& option);
}  // namespace theo::reference

namespace theo::testing {

using reference::Option;
using reference::Values;

struct Table {
  std::vector<Option> options;
  std::vector<Values> expected;  // NaN where the table has no value.
  std::vector<double> errors;    // How far each expected price can be trusted.
};

// Such as "accuracy_set.csv".
Table ReadTable(std::string_view name);

// The same numbers for a seed with any standard library.
class Draw {
 public:
  explicit Draw(uint64_t seed) : engine_(seed) {}

  double Uniform(double low, double high) {
    return low + (high - low) * static_cast<double>(engine_() >> 11) * 0x1p-53;
  }
  double LogUniform(double low, double high) {
    return std::exp(Uniform(std::log(low), std::log(high)));
  }
  bool Chance(double probability) { return Uniform(0, 1) < probability; }

  // From the domain of accuracy_set.csv.
  Option Ordinary();

  // Of the kinds in hard_cases.csv: any vol up to 500%, drift far above vol, negative rates,
  // dividends near or above the spot, and dividends that are moments away.
  Option Hard();

 private:
  std::mt19937_64 engine_;
};

template <class Make>
std::vector<Option> Many(int count, Make make) {
  std::vector<Option> options;
  options.reserve(count);
  for (int i = 0; i < count; ++i) options.push_back(make());
  return options;
}

}  // namespace theo::testing
