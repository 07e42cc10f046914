#pragma once

#include <nlohmann/json.hpp>

namespace theo::bench {

// theo-gas-mpi's weak scaling beside that of independent runs and of threads in lockstep, and what
// balancing wins back from a rank that shares its core.
nlohmann::ordered_json GasMpi();

}  // namespace theo::bench
