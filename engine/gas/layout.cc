#include "engine/gas/layout.h"

#include <algorithm>

#include "absl/strings/str_format.h"
#include "engine/gas/cell_codec.h"

namespace theo::gas {
namespace {

template <class Real>
Constants<Real> ConstantsOf(const Case& problem, const AxisOrder& order) {
  const auto real = [](double value) { return static_cast<Real>(value); };
  Triple<Real> inverse_spacing{};
  double stiffness = 0;
  for (int axis = 0; axis < 3; ++axis) {
    const int64_t cells = problem.grid.cells[order[axis]];
    if (cells == 1) continue;
    const double inverse = static_cast<double>(cells) / problem.grid.size[order[axis]];
    inverse_spacing[axis] = real(inverse);
    stiffness += 2 * inverse * inverse;
  }
  const Physics& physics = problem.physics;
  return {.inverse_spacing = inverse_spacing,
          .inverse_gas_constant = real(1 / physics.gas_constant),
          .viscosity = real(physics.viscosity),
          .conductivity = real(physics.conductivity),
          .diffusivity = real(physics.diffusivity),
          .reaction_rate = real(physics.reaction.rate),
          .activation_temperature = real(physics.reaction.activation_temperature),
          .heat_release = real(physics.reaction.heat_release),
          .viscous_rate = real(stiffness * physics.viscosity * 4 / 3),
          .conductive_rate = real(stiffness * physics.conductivity / physics.gas_constant),
          .diffusive_rate = real(stiffness * physics.diffusivity)};
}

}  // namespace

double Layout::PlaneBytes(int64_t count) const {
  const int64_t pitch =
      precision == Precision::kFloat ? PitchFor<float>(count) : PitchFor<double>(count);
  return static_cast<double>(pitch) * StateBytesPerCell(precision);
}

absl::StatusOr<Layout> LayOut(const Case& problem, const VolumeOptions& options) {
  const int64_t count = LayerCount(problem.grid);
  const Layers layers = options.layers.value_or(Layers{0, count});
  const auto leaves_room = [](int64_t rest) { return rest == 0 || rest >= kGhostLayers; };
  if (!leaves_room(layers.first) || !leaves_room(count - layers.end) ||
      layers.count() < std::min<int64_t>(kGhostLayers, count)) {
    return absl::InvalidArgumentError(
        absl::StrFormat("layers [%d, %d) are no slab of %d: every slab needs %d or more",
                        layers.first, layers.end, count, kGhostLayers));
  }
  return Layout{problem.precision,
                CellsPerLayer(problem.grid),
                {static_cast<int>(layers.first), static_cast<int>(layers.end)},
                {HasNeighbour(problem, layers, kLow), HasNeighbour(problem, layers, kHigh)}};
}

template <class Real>
Sweep<Real> NewSweep(const Case& problem, const Layout& layout) {
  const AxisOrder order = OrderAxes(problem.grid);
  const Physics& physics = problem.physics;
  Sweep<Real> sweep{};
  sweep.viscous = physics.viscosity > 0 || physics.conductivity > 0 || physics.diffusivity > 0;
  sweep.constants = ConstantsOf<Real>(problem, order);
  sweep.fixed[kFixedWall] = Encode<Real>({.density = 1, .pressure = 1}, CellType::kWall, order);

  const auto fix = [&](int edge_index) {
    const Edge& edge = problem.edges[edge_index];
    if (edge.type != EdgeType::kInflow) return edge.type == EdgeType::kReflecting ? kFixedWall : 0;
    const Cell<Real> cell = Encode<Real>(edge.state, CellType::kConstantGas, order);
    sweep.fixed[1 + edge_index] = cell;
    sweep.inflow_rate = Max(sweep.inflow_rate, WaveRate<3, true>(cell, sweep.constants));
    return 1 + edge_index;
  };
  int64_t stride = 1;
  for (int axis = 0; axis < 3; ++axis) {
    const auto cells = static_cast<int>(problem.grid.cells[order[axis]]);
    sweep.extent[axis] = {0, cells};
    sweep.axes[axis] = {cells, stride};
    stride *= cells;
    if (cells == 1) continue;
    sweep.rank = axis + 1;
    const int low = 2 * order[axis];
    if (problem.edges[low].type == EdgeType::kPeriodic) sweep.axes[axis].ends = Axis::kWrap;
    sweep.axes[axis].fixed_low = fix(low);
    sweep.axes[axis].fixed_high = fix(low + 1);
  }
  Axis& layer_axis = sweep.axes[sweep.rank - 1];
  if (layer_axis.ends == Axis::kWrap && layout.has_neighbour[kLow]) layer_axis.ends = Axis::kStored;
  return Over(layout.layers, sweep);
}

template Sweep<float> NewSweep(const Case&, const Layout&);
template Sweep<double> NewSweep(const Case&, const Layout&);

}  // namespace theo::gas
