#pragma once

#include <variant>

#include "server/config.h"

namespace theo::server {

// The settings; or, having printed help or an error, the status to exit with.
std::variant<Config, int> ParseFlags(int argc, const char* const* argv);

}  // namespace theo::server
