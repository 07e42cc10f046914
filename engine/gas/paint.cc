#include "engine/gas/paint.h"

#include <algorithm>
#include <array>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "engine/gas/cell_codec.h"
#include "engine/gas/parallel.h"
#include "engine/gas/shapes.h"
#include "engine/gas/state_rules.h"

namespace theo::gas {
namespace {

struct Content {
  State state;
  CellType type = CellType::kGas;
};

void Override(Field field, double value, Content& content) {
  State& state = content.state;
  if (field == Field::kCellType) {
    content.type = static_cast<CellType>(static_cast<int>(value));
    return;
  }
  const std::array members{&state.density,     &state.velocity[0], &state.velocity[1],
                           &state.velocity[2], &state.pressure,    &state.gamma,
                           &state.reactant};
  *members[static_cast<int>(field)] = value;
}

template <class Real>
class Canvas {
 public:
  Canvas(const Case& problem, std::stop_token stop)
      : problem_(problem), order_(OrderAxes(problem.grid)), stop_(std::move(stop)) {
    State at_rest = problem.background;
    at_rest.velocity = {};
    contents_.push_back({problem.background});
    for (const Region& region : problem.regions) {
      contents_.push_back({IsObstacle(region.type) ? at_rest : region.state, region.type});
      bounds_.push_back(BoundingCells(problem.grid, region));
    }
    for (const auto& [state, type] : contents_)
      colours_.push_back(Encode<Real>(state, type, order_));
  }

  absl::Status operator()(const Planes<Real>& planes, Cells cells) const {
    const std::optional<int64_t> wrong =
        FindInPieces(cells, [&](Cells piece) { return Paint(planes, piece); });
    if (stop_.stop_requested()) return Stopped();
    if (!wrong) return absl::OkStatus();
    return absl::InvalidArgumentError(
        absl::StrCat("fields: the pressure in ", CellName(problem_.grid, *wrong),
                     " is lost beside the kinetic energy at this precision"));
  }

 private:
  static constexpr int64_t kStroke = 1024;

  // Returns the first cell that its fields leave with no usable state.
  std::optional<int64_t> Paint(const Planes<Real>& planes, Cells cells) const {
    const int64_t row = problem_.grid.cells[order_[0]];
    std::array<int, kStroke> buffer;
    for (int64_t first = cells.first; first < cells.end && !stop_.stop_requested();) {
      const int64_t count = std::min({kStroke, cells.end - first, row - first % row});
      const std::span<int> picks(buffer.data(), count);
      Pick(first, picks);
      if (problem_.fields.empty()) {
        for (int part = 0; part < kCellParts; ++part) {
          std::transform(picks.begin(), picks.end(), planes.At(part, first),
                         [&](int pick) { return colours_[pick][part]; });
        }
      } else {
        for (int64_t cell = first; cell < first + count; ++cell) {
          Content content = contents_[picks[cell - first]];
          for (const auto& [field, values] : problem_.fields)
            Override(field, values[cell], content);
          if (!IsObstacle(content.type) && EnergyComplaint(content.state, problem_.precision)) {
            return cell;
          }
          planes.Store(cell, Encode<Real>(content.state, content.type, order_));
        }
      }
      first += count;
    }
    return std::nullopt;
  }

  // Finds the content of each cell of a stroke along one row.
  void Pick(int64_t first_cell, std::span<int> picks) const {
    const Grid& grid = problem_.grid;
    const std::array<int64_t, 3> at = CellAt(grid, first_cell);
    const auto [along, second, third] = order_;
    Vector point{CellCentre(grid, 0, at[0]), CellCentre(grid, 1, at[1]),
                 CellCentre(grid, 2, at[2])};
    std::fill(picks.begin(), picks.end(), 0);
    for (size_t region = 0; region < bounds_.size(); ++region) {
      const Extent& bounds = bounds_[region];
      const auto misses = [&](int axis) {
        return at[axis] < bounds[axis].first || at[axis] >= bounds[axis].end;
      };
      if (misses(second) || misses(third)) continue;
      const int64_t end = std::min<int64_t>(bounds[along].end, at[along] + std::ssize(picks));
      for (int64_t i = std::max<int64_t>(bounds[along].first, at[along]); i < end; ++i) {
        point[along] = CellCentre(grid, along, i);
        if (Contains(problem_.regions[region], point)) {
          picks[i - at[along]] = static_cast<int>(region) + 1;
        }
      }
    }
  }

  const Case& problem_;
  AxisOrder order_;
  std::stop_token stop_;
  std::vector<Content> contents_;    // The background's, then each region's.
  std::vector<Cell<Real>> colours_;  // The same, encoded.
  std::vector<Extent> bounds_;       // Each region's.
};

}  // namespace

template <class Real>
Visitor<Real> Painter(const Case& problem, const std::stop_token& stop) {
  return Canvas<Real>(problem, stop);
}

template Visitor<float> Painter(const Case&, const std::stop_token&);
template Visitor<double> Painter(const Case&, const std::stop_token&);

}  // namespace theo::gas
