// `theo solve`, on a real daemon.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>
#include <numeric>
#include <random>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "tests/cli/backends.h"
#include "tests/cli/terminal.h"
#include "tests/support/daemon.h"

namespace theo::testing {
namespace {

using nlohmann::json;
using ::testing::AnyOf;
using ::testing::ContainsRegex;
using ::testing::DoubleNear;
using ::testing::HasSubstr;
using ::testing::Pointwise;
using Vector = std::vector<double>;

// |A 1 - A x| / |A 1| for one of the shared matrices, read without the code under test.
double TrueResidual(const std::filesystem::path& path, const Vector& x) {
  std::ifstream file(path);
  std::string banner;
  std::getline(file, banner);
  std::string line;
  while (std::getline(file, line) && line.starts_with('%')) {
  }
  const size_t size = std::stoul(line);
  std::vector<long double> b(size);
  std::vector<long double> residual(size);
  const auto add = [&](size_t row, size_t column, long double value) {
    b.at(row) += value;
    residual.at(row) += value * (1 - x.at(column));
  };
  double value = 0;
  if (absl::StrContains(banner, "array")) {
    for (size_t i = 0; file >> value; ++i) add(i % size, i / size, value);
  }
  for (size_t row = 0, column = 0; file >> row >> column >> value;) {
    add(row - 1, column - 1, value);
    if (absl::StrContains(banner, "symmetric") && row != column) add(column - 1, row - 1, value);
  }
  const auto norm = [](const auto& v) {
    return std::sqrt(std::inner_product(v.begin(), v.end(), v.begin(), 0.0L));
  };
  return static_cast<double>(norm(residual) / norm(b));
}

// Its eigenvalues surround zero, so BiCG wanders for as long as it is let.
std::string RandomMatrix(int size) {
  std::mt19937 random(1);
  std::string csv;
  for (int i = 1; i <= size * size; ++i) {
    absl::StrAppend(&csv, static_cast<int>(random() % 19) - 9, i % size == 0 ? "\n" : ",");
  }
  return csv;
}

class Solve : public OnEachBackend {
 protected:
  const ScratchFolder folder_;
};

TEST_P(Solve, EachMethodFindsTheRodsTemperatures) {
  const std::vector<std::string> choices[] = {
      {"--method", "auto"},
      {"--method", "lu"},
      {"--method", "bicg"},
      {"--method", "bicgstab", "--preconditioner", "jacobi"},
      {"--method", "bicg", "--precision", "mixed"}};
  for (std::vector<std::string> call : choices) {
    const std::string method = call[1];
    call.insert(call.begin(), {"solve", Example("heat.mtx"), Example("heat_rhs.csv"), "--json"});
    const TheoOutcome run = Theo(call);
    ASSERT_EQ(run.status, 0) << run.err;
    const json result = json::parse(run.out);
    EXPECT_EQ(result["status"], "converged");
    EXPECT_LE(result["relative_residual"].get<double>(), 1e-10);
    EXPECT_THAT(result["x"].get<Vector>(),
                Pointwise(DoubleNear(1e-7), {10, 20, 30, 40, 50, 60, 70, 80}));
    if (method == "auto") continue;
    EXPECT_EQ(result["method"], method);
    EXPECT_EQ(result["backend"], method == "lu" ? "cpu" : GetParam());
    EXPECT_EQ(result["iterations"] == 0, method == "lu");
  }
}

TEST_P(Solve, AwkwardSystemsGetTheRightAnswerOrANamedFailure) {
  const std::tuple<const char*, const char*, Vector> systems[] = {
      {"4,1\n2,3", "0\n0", {0, 0}},
      {"4,0\n0,4", "8\n12", {2, 3}},
      {"0,1\n1,0", "1\n0", {0, 1}},
      {"4,1\n2,3", "5e-20\n5e-20", {1e-20, 1e-20}},
      {"1e-12,1\n-1,0.7", "1\n0", {0.7, 1}}};
  for (const auto& [a, b, x] : systems) {
    for (const std::string method : {"auto", "bicg", "bicgstab"}) {
      SCOPED_TRACE(method + " " + a);
      const TheoOutcome run =
          Theo({"solve", "-", folder_.Write("b", b), "--json", "--method", method}, a);
      const json result = json::parse(run.out);
      if (method != "auto" && run.status == 1) {
        EXPECT_THAT(result["status"].get<std::string>(),
                    AnyOf("breakdown", "divergence", "iteration_limit", "inaccurate"));
      } else {
        EXPECT_EQ(run.status, 0);
        EXPECT_THAT(result["x"].get<Vector>(), Pointwise(DoubleNear(1e-9 * x[1]), x));
      }
    }
  }
}

TEST_P(Solve, TheSharedMatricesReachTheirTrueResidual) {
  const std::pair<std::string, const char*> solves[] = {{"494_bus", "auto"},  {"jpwh_991", "auto"},
                                                        {"west0479", "auto"}, {"full", "auto"},
                                                        {"494_bus", "bicg"},  {"jpwh_991", "bicg"}};
  for (const auto& [name, method] : solves) {
    const auto file = SharedFile("matrices/" + name + ".mtx");
    if (!file) GTEST_SKIP() << "the shared matrices are absent";
    const TheoOutcome run = Theo({"solve", *file, "--method", method});
    ASSERT_EQ(run.status, 0) << name << run.err;
    Vector x;
    for (const Row& row : run.rows) x.push_back(row.Number("x"));
    EXPECT_LE(TrueResidual(*file, x), 1e-10) << name << " " << method;
  }
}

TEST_P(Solve, BicgFailsByNameOnWest0479) {
  const auto file = SharedFile("matrices/west0479.mtx");
  if (!file) GTEST_SKIP() << "the shared matrices are absent";
  const TheoOutcome run = Theo({"solve", *file, "--method", "bicg", "--json"});
  EXPECT_EQ(run.status, 1);
  const json result = json::parse(run.out);
  EXPECT_THAT(result["status"].get<std::string>(),
              AnyOf("breakdown", "divergence", "iteration_limit"));
  EXPECT_GT(result["relative_residual"].get<double>(), 1e-10);
  EXPECT_FALSE(result.contains("x"));
}

TEST_P(Solve, CtrlCStopsItAndLeavesNothingBehind) {
  const ScratchFolder temporary;
  const std::string x = folder_.path() / "x.mtx";
  Terminal terminal;
  Process solve(terminal.Showing(TheoCommand(
                    WithBackend({"solve", "-", "--method", "bicgstab", "--tolerance", "1e-300",
                                 "--max-iterations", "1000000000", "--out", x}))),
                RandomMatrix(700), {"TMPDIR=" + temporary.path().string()});
  ASSERT_TRUE(Eventually([&] { return absl::StrContains(terminal.Text(), "residual"); }))
      << terminal.Text();
  solve.Signal(SIGINT);
  EXPECT_EQ(solve.Wait(std::chrono::seconds(30)), 128 + SIGINT);
  EXPECT_THAT(
      terminal.Text(),
      ContainsRegex("theo: bicgstab: iteration [0-9]+, residual [0-9].*Ktheo: interrupted"));
  EXPECT_TRUE(std::filesystem::is_empty(folder_.path()));
  EXPECT_TRUE(std::filesystem::is_empty(temporary.path()));
}

THEO_ON_EACH_BACKEND(Solve);

TEST(SolveFiles, XGoesToTheNamedFileAndNotToTheOutput) {
  const ScratchFolder folder;
  const std::string x = folder.path() / "x.mtx";
  const TheoOutcome run =
      RunTheo({"solve", "-", folder.Write("b", "8\n12"), "--out", x}, "4,0\n0,4");
  EXPECT_EQ(run.status, 0);
  EXPECT_EQ(run.out, "");
  EXPECT_THAT(run.err, HasSubstr("converged"));
  EXPECT_EQ(Contents(x), "%%MatrixMarket matrix array real general\n2 1\n2\n3\n");
}

TEST(SolveFiles, AFailedSolveExitsWith1AndKeepsAnEarlierX) {
  const ScratchFolder folder;
  const std::string x = folder.Write("x.mtx", "earlier");
  const std::tuple<const char*, const char*, const char*> solves[] = {
      {"1,2\n2,4", "auto", "singular"},
      {"1,nan\n2,4", "auto", "not_finite"},
      {"1,2\n3,5", "bicg", "iteration_limit"}};
  for (const auto& [a, method, reason] : solves) {
    const TheoOutcome run = RunTheo({"solve", "-", folder.Write("b", "1\n1"), "--out", x, "--json",
                                     "--method", method, "--max-iterations", "1"},
                                    a);
    EXPECT_EQ(run.status, 1);
    EXPECT_EQ(json::parse(run.out)["status"], reason);
    EXPECT_THAT(run.err, HasSubstr(absl::StrCat("failed (", reason, ")")));
    EXPECT_EQ(Contents(x), "earlier");
  }
}

TEST(SolveFiles, WhatCannotRunIsRefusedWithItsCause) {
  const ScratchFolder folder;
  const std::string a = folder.Write("a.csv", "1,2\n3,4\n");
  const Daemon small({"--max-matrix-size", "1"});
  const Daemon pricing({"--services", "pricing"});
  const std::pair<std::vector<std::string>, const char*> calls[] = {
      {{"solve", folder.path() / "absent.mtx"}, "absent.mtx: cannot open"},
      {{"solve", "-"}, "standard input: the file is empty"},
      {{"solve", a, a}, "b must be one column or row"},
      {{"solve", a, "--out", a}, "would replace the input"},
      {{"solve", a, "--out", folder.path() / "absent/x.mtx"}, "cannot write"},
      {{"solve", a, "--server", small.address()}, "--max-matrix-size"},
      {{"solve", a, "--server", pricing.address()}, "--services"},
      {{"solve", folder.Write("late.csv", RandomMatrix(400) + "1\n")}, "late.csv: line 401"}};
  for (const auto& [arguments, cause] : calls) {
    const TheoOutcome run = RunTheo(arguments);
    EXPECT_EQ(run.status, 1) << cause;
    EXPECT_THAT(run.err, HasSubstr(cause));
    EXPECT_EQ(run.out, "");
  }
}

}  // namespace
}  // namespace theo::testing
