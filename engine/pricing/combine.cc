#include "engine/pricing/combine.h"

#include <bit>
#include <cstdint>

#include "engine/pricing/poser.h"

namespace theo::pricing {
namespace {

constexpr double kPoint = 0.01;
constexpr auto kOk = static_cast<int32_t>(OptionStatus::kOk);

bool AllOk(std::span<const int32_t> statuses, std::span<const double> values) {
  int32_t other = 0;
  for (const int32_t status : statuses) other |= status ^ kOk;
  // Only the exponent of a NaN or an infinity carries into the sign bit.
  uint64_t carries = 0;
  for (const double value : values)
    carries |= (std::bit_cast<uint64_t>(value) << 1 >> 1) + (uint64_t{1} << 52);
  return other == 0 && carries >> 63 == 0;
}

void Void(const Valuations& out, size_t index) {
  Valuations::ForEachColumn([&](auto column) {
    if (!(out.*column).empty()) (out.*column)[index] = numerics::kNan;
  });
}

}  // namespace

bool Combine(const numerics::BatchView& solved, int first_problem, const Columns& columns,
             size_t first_option, size_t count, const Valuations& out) {
  const size_t stride = ProblemsPerOption(columns);
  const auto fill = [&](std::span<double> column, auto value_of) {
    if (column.empty()) return;
    // The usual stride is spelled out, so that the loop vectorises.
    for (size_t i = 0; stride == 1 && i < count; ++i)
      column[first_option + i] = value_of(first_problem + i);
    for (size_t i = 0; stride > 1 && i < count; ++i)
      column[first_option + i] = value_of(first_problem + i * stride);
  };
  const auto slope = [&](size_t down, double Problem::* input) {
    return kPoint * (solved.values[down + 1] - solved.values[down]) /
           (solved.problems[down + 1].*input - solved.problems[down].*input);
  };
  fill(out.prices, [&](size_t row) { return solved.values[row]; });
  fill(out.deltas, [&](size_t row) { return solved.deltas[row]; });
  fill(out.gammas, [&](size_t row) { return solved.gammas[row]; });
  fill(out.thetas_per_day,
       [&](size_t row) { return solved.thetas_per_year[row] * (1 / kDaysPerYear); });
  fill(out.vegas_per_point, [&](size_t row) { return slope(row + 1, &Problem::vol); });
  fill(out.rhos_per_point, [&](size_t row) { return slope(row + stride - 2, &Problem::rate); });

  if (AllOk(out.statuses.subspan(first_option, count),
            {solved.values + first_problem, count * stride}))
    return true;
  for (size_t i = 0; i < count; ++i) {
    int32_t status = out.statuses[first_option + i];
    for (size_t k = 0; k < stride && status == kOk; ++k) {
      status =
          static_cast<int32_t>(numerics::StatusOf(solved.values[first_problem + i * stride + k]));
    }
    if (status == kOk) continue;
    out.statuses[first_option + i] = status;
    Void(out, first_option + i);
  }
  return false;
}

void Total(const Valuations& options, std::span<const double> positions, const Valuations& totals) {
  for (size_t scenario = 0; scenario < totals.statuses.size(); ++scenario) {
    const size_t first = scenario * positions.size();
    int32_t& status = totals.statuses[scenario] = kOk;
    for (size_t i = 0; i < positions.size() && status == kOk; ++i) {
      if (positions[i] != 0) status = options.statuses[first + i];
    }
    Valuations::ForEachColumn([&](auto column) {
      if ((totals.*column).empty()) return;
      double sum = 0;
      for (size_t i = 0; i < positions.size(); ++i) {
        if (positions[i] != 0) sum += positions[i] * (options.*column)[first + i];
      }
      (totals.*column)[scenario] = sum;
    });
    if (status != kOk) Void(totals, scenario);
  }
}

}  // namespace theo::pricing
