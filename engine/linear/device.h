// What a processor must supply to run the solver.
#pragma once

#include <string>

namespace theo::linear {

// One solve may use it at a time.
class Device {
 public:
  virtual ~Device() = default;

  virtual std::string name() const = 0;
};

}  // namespace theo::linear
