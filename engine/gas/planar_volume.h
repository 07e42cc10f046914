// What every device's volume has in common: all but keeping its planes and sweeping them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <stop_token>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "engine/gas/case.h"
#include "engine/gas/cells.h"
#include "engine/gas/device.h"
#include "engine/gas/layout.h"
#include "engine/gas/volume.h"

namespace theo::gas {

template <class Real>
class PlanarVolume : public Volume {
 public:
  // The last stage of making a volume: takes the neighbours and paints, as the options say.
  absl::Status Prepare(const Case& problem, const VolumeOptions& options,
                       const std::stop_token& stop);

  void Accept() final { std::swap(sweep_.source, sweep_.target); }
  absl::Status ReadField(Field field, int64_t first_cell, std::span<std::byte> values) final;
  absl::Status ReadState(int64_t first_cell, std::span<std::byte> state) final;
  absl::Status WriteState(int64_t first_cell, std::span<const std::byte> state) final;

 protected:
  // `storage` has Layout::StorageBytes, on whichever device.
  PlanarVolume(const Case& problem, const Layout& layout, std::byte* storage);

  // These show the present state to the visitor in pieces, and stop at its first error. In Read,
  // only the parts named need be right.
  virtual absl::Status Read(Cells cells, unsigned parts, const Visitor<Real>& visitor) = 0;
  virtual absl::Status Write(Cells cells, const Visitor<Real>& visitor) = 0;

  // Neither does anything in a volume with no neighbour.
  absl::Status SendEdges();
  absl::Status ReceiveGhosts();

  const Layout& layout() const { return layout_; }

  // From the present state to the next, over all layers.
  Sweep<Real> SweepOf(double time_step) const {
    Sweep<Real> sweep = sweep_;
    sweep.time_step = static_cast<Real>(time_step);
    return sweep;
  }
  const Planes<Real>& present() const { return sweep_.source; }

 private:
  absl::StatusOr<Cells> CellsFor(int64_t first_cell, size_t bytes, size_t bytes_per_cell) const;

  Grid grid_;
  double gas_constant_;
  Layout layout_;
  Sweep<Real> sweep_;
  Neighbours* neighbours_ = nullptr;
};

extern template class PlanarVolume<float>;
extern template class PlanarVolume<double>;

}  // namespace theo::gas
