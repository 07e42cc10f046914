// Which backends have answered.
#pragma once

#include <string>

#include "theo/v1/valuation.pb.h"

namespace theo::cli {

class BackendTally {
 public:
  // Returns whether that changes the description.
  bool Add(const v1::SolveReport& report);

  // "priced on cpu". Empty where nothing needed solving.
  std::string Describe() const;

 private:
  bool cpu_ = false;
  bool cuda_ = false;
  bool degraded_ = false;
};

}  // namespace theo::cli
