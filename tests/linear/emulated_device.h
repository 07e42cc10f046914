// The GPU's layout and product, run on the host one thread after another.
#pragma once

#include <memory>

#include "engine/linear/device.h"

namespace theo::testing {

std::unique_ptr<linear::Device> NewEmulatedLinearDevice();

}  // namespace theo::testing
