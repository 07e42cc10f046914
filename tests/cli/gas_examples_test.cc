// Each gas case of docs/examples shows the physics that it claims.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "absl/strings/str_replace.h"
#include "tests/cli/backends.h"

namespace theo::testing {
namespace {

class GasExample : public OnEachBackend {
 protected:
  static std::vector<Row> Profile(const std::string& gas_case) {
    const TheoOutcome run = RunTheo(WithBackend({"gas", "-", "--profile"}), gas_case);
    EXPECT_EQ(run.status, 0) << run.err;
    EXPECT_EQ(run.header, "x,density,velocity,pressure");
    return run.rows;
  }

  // The x of the first and of the last cell where a column lies in (low, high). NaN if none does.
  static std::pair<double, double> Span(const std::vector<Row>& rows, const char* column,
                                        double low, double high = INFINITY) {
    std::pair<double, double> span = {NAN, NAN};
    for (const Row& row : rows) {
      if (!(row.Number(column) > low && row.Number(column) < high)) continue;
      span = {std::fmin(span.first, row.Number("x")), row.Number("x")};
    }
    return span;
  }
};

// The exact solution, as in Toro's Riemann Solvers, test 1.
TEST_P(GasExample, SodsTubeHasItsStarStatesAndItsShock) {
  const std::vector<Row> rows = Profile(Contents(Example("sod.json")));
  ASSERT_EQ(rows.size(), 400);
  EXPECT_EQ(rows[0].Number("x"), 0.00125);
  for (const auto& [cell, density] : {std::pair(235, 0.42632), std::pair(310, 0.26557)}) {
    EXPECT_NEAR(rows[cell].Number("density"), density, 0.005);
    EXPECT_NEAR(rows[cell].Number("velocity"), 0.92745, 0.005);
    EXPECT_NEAR(rows[cell].Number("pressure"), 0.30313, 0.002);
  }
  EXPECT_NEAR(Span(rows, "pressure", 0.2).second, 0.8504, 0.005);
}

TEST_P(GasExample, TheBubbleIsPiercedAndHastensTheShock) {
  const std::vector<Row> rows = Profile(Contents(Example("bubble.json")));
  // Through air alone the shock would be at 0.3 + 1.22 sqrt(1.4) 1.2.
  EXPECT_GT(Span(rows, "pressure", 1.2).second, 2.032 + 0.03);
  // Had it only drifted, the bubble would start at 0.35 + 0.3947 (1.2 - 0.035) and be 0.4 long.
  const auto [start, end] = Span(rows, "density", 0, 1);
  EXPECT_GT(start, 0.81 + 0.2);
  EXPECT_LT(end - start, 0.3);
}

TEST_P(GasExample, TheCylinderHasItsBowShockAndThePitotPressure) {
  const std::vector<Row> rows = Profile(Contents(Example("supersonic.json")));
  const auto solid = std::ranges::find(rows, "", [](const Row& row) { return row.at("density"); });
  ASSERT_NE(solid, rows.end());
  EXPECT_NEAR(solid->Number("x"), 0.55, 0.0125);
  // Rayleigh's formula at Mach 3.
  EXPECT_NEAR(std::prev(solid)->Number("pressure"), 12.06, 0.05 * 12.06);
  // Billig's fit to experiments puts the shock 0.386 exp(4.67 / 9) radii before the cylinder.
  EXPECT_NEAR(0.55 - Span(rows, "pressure", 5.7).first, 0.162, 0.05);
}

TEST_P(GasExample, TheBlastIsSymmetricAndOutrunsAnInertOne) {
  const std::string blast = Contents(Example("blast.json"));
  const auto [left, right] = Span(Profile(blast), "pressure", 2);
  EXPECT_NEAR(left + right, 1, 1e-9);
  // From the ball's edge at the Chapman-Jouguet speed, sqrt(1.4 + 12) + sqrt(12).
  EXPECT_NEAR(right - 0.5, 0.1 + 7.12 * 0.045, 0.05);
  const std::string inert = absl::StrReplaceAll(blast, {{"\"rate\": 3000", "\"rate\": 0"}});
  EXPECT_LT(Span(Profile(inert), "pressure", 2).second, right - 0.06);
}

THEO_ON_EACH_BACKEND(GasExample);

}  // namespace
}  // namespace theo::testing
