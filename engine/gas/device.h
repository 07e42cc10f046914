// Something that can hold a volume and step it.
#pragma once

#include <memory>
#include <optional>
#include <stop_token>
#include <string>

#include "absl/status/statusor.h"
#include "engine/gas/case.h"
#include "engine/gas/slab.h"
#include "engine/gas/volume.h"

namespace theo::gas {

// What a volume allocates. The case's own `fields` are not counted.
struct Footprint {
  double host_bytes = 0;
  double device_bytes = 0;
  bool streamed = false;  // It lies on the host, and passes through the card in each step.
};

struct VolumeOptions {
  // A slab of these layers, and not the whole. Its verdicts are of its own cells.
  std::optional<Layers> layers;
  // For a slab that has any. It must outlive the volume.
  Neighbours* neighbours = nullptr;
  // Without painting, WriteState must fill every cell before any other use.
  bool paint = true;
};

// Work on the host runs in the caller's oneTBB arena.
class Device {
 public:
  virtual ~Device() = default;

  // "cpu", or the card's name.
  virtual std::string name() const = 0;

  // Allocates nothing. RESOURCE_EXHAUSTED if not even a few layers fit the card.
  virtual absl::StatusOr<Footprint> Needs(const Case& problem,
                                          const VolumeOptions& options) const = 0;

  // The volume keeps no reference to the case.
  virtual absl::StatusOr<std::unique_ptr<Volume>> NewVolume(const Case& problem,
                                                            const VolumeOptions& options,
                                                            const std::stop_token& stop) = 0;
};

std::unique_ptr<Device> NewCpuDevice();

}  // namespace theo::gas
