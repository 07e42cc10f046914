// Tests that run once with each --backend.
#pragma once

#include <gtest/gtest.h>

#include <filesystem>
#include <string>
#include <vector>

#include "tests/cli/run_theo.h"

namespace theo::testing {

class OnEachBackend : public ::testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (GetParam() == "cuda" && !std::filesystem::exists("/dev/nvidiactl")) {
      GTEST_SKIP() << "no GPU: there is no NVIDIA driver";
    }
  }

  static std::vector<std::string> WithBackend(std::vector<std::string> arguments) {
    arguments.insert(arguments.end(), {"--backend", GetParam()});
    return arguments;
  }

  static TheoOutcome Theo(const std::vector<std::string>& arguments,
                          const std::string& input = "") {
    return RunTheo(WithBackend(arguments), input);
  }
};

}  // namespace theo::testing

#define THEO_ON_EACH_BACKEND(suite)                                           \
  INSTANTIATE_TEST_SUITE_P(Backends, suite, ::testing::Values("cpu", "cuda"), \
                           [](const auto& test) { return test.param == "cpu" ? "Cpu" : "Cuda"; })
