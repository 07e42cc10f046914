// A case's first state. It is always worked out on the host, so every device starts from the same
// bits.
#pragma once

#include <stop_token>

#include "engine/gas/case.h"
#include "engine/gas/cells.h"

namespace theo::gas {

// Fills any cells that it is given. It refers to the case.
template <class Real>
Visitor<Real> Painter(const Case& problem, const std::stop_token& stop);

}  // namespace theo::gas
