// The client's end of theo-echo.
#pragma once

#include <cstddef>
#include <memory>
#include <string>

#include "client/probe/session.h"

namespace theo::bench {

// Always spins. Sends `request_bytes` for each arrival, and expects `reply_bytes` back for each.
// Up to `arrivals_per_message` that wait together share a message.
std::unique_ptr<probe::Session> MakeEchoSession(const std::string& address,
                                                std::size_t request_bytes, std::size_t reply_bytes,
                                                std::size_t arrivals_per_message);

}  // namespace theo::bench
