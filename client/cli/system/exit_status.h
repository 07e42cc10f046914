// What the programs return, beside 0 for a job that ran.
#pragma once

namespace theo::cli {

inline constexpr int kFailed = 1;  // The job could not run, or a solve failed.
inline constexpr int kWrongCall = 2;

}  // namespace theo::cli
