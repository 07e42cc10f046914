// Devices, cases and readers for the gas tests.
#pragma once

#include <gtest/gtest.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "engine/gas/case.h"
#include "engine/gas/device.h"
#include "engine/gas/run.h"
#include "tests/gas/must.h"

namespace theo::testing {

// "cpu", "cuda", "emulated" or "emulated_eager". A card's budget of 0 is its default.
absl::StatusOr<std::unique_ptr<gas::Device>> OpenGas(const std::string& backend,
                                                     int64_t memory_bytes = 0);

// Skips where the backend is absent.
class GasBackendTest : public ::testing::TestWithParam<std::string> {
 protected:
  void SetUp() override;
  gas::Device& device() const { return *device_; }

 private:
  std::shared_ptr<gas::Device> device_;
};

#define THEO_GAS_BACKENDS(suite, ...)                                       \
  INSTANTIATE_TEST_SUITE_P(Backends, suite, ::testing::Values(__VA_ARGS__), \
                           [](const auto& backend) { return backend.param; })

// A case, and a volume that holds it.
struct Simulation {
  Simulation(gas::Device& device, gas::Case given, const gas::VolumeOptions& options = {});
  Simulation(gas::Case given, std::unique_ptr<gas::Volume> made);

  // From wherever the last run ended. It must not turn unphysical.
  Simulation& Finish();

  std::vector<double> Read(gas::Field field) const;
  std::vector<std::byte> State() const;

  gas::Case problem;
  std::unique_ptr<gas::Volume> volume;
  gas::Clock clock;
};

// Gas at rest, of unit density and pressure, in a closed unit cube.
gas::Case StillGas(const std::array<int64_t, 3>& cells, gas::Precision precision);

// Every cell type, two gammas and a blast, with the given edges, for that many steps.
gas::Case Everything(const std::array<int64_t, 3>& cells, gas::Precision precision,
                     gas::EdgeType edges, bool all_physics, int steps);

void SetEdges(gas::Case& problem, gas::EdgeType type);

// A function's values at the cells' centres.
std::vector<double> Sample(const gas::Grid& grid,
                           const std::function<double(const gas::Vector&)>& function);

inline gas::Field VelocityField(int axis) {
  return static_cast<gas::Field>(static_cast<int>(gas::Field::kVelocityX) + axis);
}

double LargestDifference(const std::vector<double>& a, const std::vector<double>& b);
double LargestDifference(const std::vector<double>& values, double value);

}  // namespace theo::testing
