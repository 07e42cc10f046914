// A volume that lies in the host's memory, whatever sweeps it.
#pragma once

#include <functional>
#include <memory>
#include <stop_token>

#include "absl/status/statusor.h"
#include "engine/gas/case.h"
#include "engine/gas/device.h"
#include "engine/gas/layout.h"
#include "engine/gas/volume.h"

namespace theo::gas {

// Does a sweep of one layer or more, whose planes are on the host.
template <class Real>
using Sweeper = std::function<absl::StatusOr<Verdict>(const Sweep<Real>&, const std::stop_token&)>;

template <class Real>
absl::StatusOr<std::unique_ptr<Volume>> NewHostVolume(const Case& problem, const Layout& layout,
                                                      const VolumeOptions& options,
                                                      Sweeper<Real> sweeper,
                                                      const std::stop_token& stop);

}  // namespace theo::gas
