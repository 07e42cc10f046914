// What Solve does whatever the device: refusals, choices, fallbacks and stops.
#include <tbb/task_arena.h>

#include <functional>
#include <limits>
#include <memory>
#include <string>
#include <utility>

#include "engine/linear/cpu_device.h"
#include "hwy/targets.h"
#include "tests/linear/solver_test.h"

namespace theo::linear {
namespace {

using ::testing::HasSubstr;
using testing::MatrixOf;
using testing::ShiftedRandom;
using testing::Times;
using testing::Wavy;

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr std::array kMethods = {Method::kAuto, Method::kBicg, Method::kBicgstab, Method::kLu};

void ExpectRefusal(const absl::Status& status, const std::string& words) {
  EXPECT_TRUE(absl::IsInvalidArgument(status)) << status;
  EXPECT_THAT(std::string(status.message()), HasSubstr(words));
}

// The CPU under another name, whose logs pass through `meddle`.
class FakeGpu final : public Device {
 public:
  using Meddle = std::function<absl::StatusOr<Log>(Log)>;

  explicit FakeGpu(Meddle meddle = [](Log log) { return log; }) : meddle_(std::move(meddle)) {}

  std::string name() const override { return "fake GPU"; }
  double StepSeconds(int /*size*/, Precision /*precision*/) const override { return 1e-6; }

  absl::StatusOr<std::unique_ptr<Workspace>> Load(const Operand& operand,
                                                  const std::stop_token& stop) override {
    return std::make_unique<Meddled>(cpu_->Load(operand, stop).value(), meddle_);
  }

 private:
  class Meddled final : public Workspace {
   public:
    Meddled(std::unique_ptr<Workspace> real, Meddle meddle)
        : real_(std::move(real)), meddle_(std::move(meddle)) {}

    absl::Status Begin(const Cycle& cycle) override { return real_->Begin(cycle); }
    absl::StatusOr<Log> Run(std::span<const Step> steps, int iterations) override {
      return meddle_(real_->Run(steps, iterations).value());
    }
    absl::StatusOr<std::vector<double>> BestIterate() override { return real_->BestIterate(); }

   private:
    std::unique_ptr<Workspace> real_;
    Meddle meddle_;
  };

  std::unique_ptr<Device> cpu_ = NewCpuDevice();
  Meddle meddle_;
};

TEST(MatrixTest, RefusesWhatLiesOutside) {
  ExpectRefusal(Matrix::Zeros(0).status(), "0 rows");
  ExpectRefusal(Matrix::Zeros(int64_t{1} << 32).status(), "4294967296 rows");
  Matrix a = Matrix::Zeros(2).value();
  const std::vector<double> two = {1, 2};
  for (const int64_t offset : {int64_t{-1}, int64_t{3}, std::numeric_limits<int64_t>::max()})
    ExpectRefusal(a.Write(offset, two), "do not fit");
  ExpectRefusal(a.Add(2, 0, 1), "row 2, column 0");
  ExpectRefusal(a.Add(0, -1, 1), "row 0, column -1");
  ASSERT_TRUE(a.Write(2, two).ok());
  ASSERT_TRUE(a.Add(1, 0, 4).ok());
  EXPECT_THAT(std::vector(a.values().begin(), a.values().end()),
              ::testing::ElementsAre(0, 0, 5, 2));
}

TEST(SolveTest, RefusesBadArguments) {
  const Matrix a = MatrixOf({{1}});
  const std::vector<double> b = {1};
  for (const double tolerance : {0.0, -1.0, 1.0, kNan, kInfinity})
    ExpectRefusal(Solve(a, b, {.tolerance = tolerance}, nullptr).status(), "tolerance is");
  ExpectRefusal(Solve(a, b, {.max_iterations = -1}, nullptr).status(), "max_iterations is -1");
  ExpectRefusal(Solve(a, Wavy(2), {}, nullptr).status(), "b has 2 values");
}

TEST(SolveTest, NamesTheValueThatIsNotFinite) {
  for (const Method method : kMethods) {
    for (const double bad : {kNan, -kInfinity}) {
      Matrix a = ShiftedRandom(19, 3);
      std::vector<double> b = Wavy(a.size());
      b[4] = bad;
      Result result = Solve(a, b, {.method = method}, nullptr).value();
      EXPECT_EQ(result.outcome, Outcome::kNotFinite);
      EXPECT_THAT(result.note, ::testing::ContainsRegex("b has .* in row 5 "));

      a.row(17)[18] = bad;
      result = Solve(a, std::vector<double>(a.size()), {.method = method}, nullptr).value();
      EXPECT_EQ(result.outcome, Outcome::kNotFinite);
      EXPECT_THAT(result.note, HasSubstr("row 18, column 19"));
      EXPECT_EQ(result.x, std::vector<double>(a.size()));
    }
  }
}

TEST(SolveTest, AnXBeyondTheRangeOfADoubleIsNotFinite) {
  for (const Method method : kMethods) {
    const Result result =
        CheckedSolve(MatrixOf({{1e-300}}), std::vector{1e300}, {.method = method});
    EXPECT_EQ(result.outcome, Outcome::kNotFinite) << Name(method);
  }
}

TEST(SolveTest, NoMethodSolvesAnInconsistentSystem) {
  Matrix large = ShiftedRandom(250, 3);
  std::ranges::copy(large.row(3), large.row(200).begin());
  std::vector<Matrix> matrices;
  matrices.push_back(MatrixOf({{0}}));
  matrices.push_back(MatrixOf({{1, 2}, {2, 4}}));
  matrices.push_back(MatrixOf({{1, 2, 3}, {4, 5, 6}, {7, 8, 9}}));
  matrices.push_back(std::move(large));
  for (const Matrix& a : matrices) {
    for (const Method method : kMethods) {
      for (const Precision precision : {Precision::kDouble, Precision::kMixed}) {
        SCOPED_TRACE(::testing::Message() << a.size() << " " << Name(method));
        const Settings settings = {.method = method, .precision = precision, .max_iterations = 200};
        const Result result = Solve(a, Wavy(a.size()), settings, nullptr).value();
        EXPECT_NE(result.outcome, Outcome::kConverged);
        EXPECT_GT(result.relative_residual, 1e-3);
        if (method == Method::kAuto || method == Method::kLu) {
          EXPECT_EQ(result.outcome, Outcome::kSingular);
        }
      }
    }
  }
}

// LU's x gives products of 2^-450 that cancel exactly in the first row, where b is 2^-939.
TEST(SolveTest, IsNotFooledByProductsThatSwallowB) {
  const Matrix a = MatrixOf({{0x1.8p+502, 0x1.cp-108}, {0x1.8p-37, 0x1.cp-782}});
  for (const Method method : kMethods) {
    const Result result =
        Solve(a, std::vector{0x1.8p-939, -0x1p-988}, {.method = method}, nullptr).value();
    if (result.outcome != Outcome::kConverged) continue;
    // With so small a residual, the first row's products must be near b.
    EXPECT_LT(std::abs(a.row(0)[0] * result.x[0]), 0x1p-880) << Name(method);
  }
}

// Wilkinson's matrix is well conditioned, but elimination doubles its last column in every step.
// At the larger size the first BiCG gets far, but not all the way, on the time that many threads
// allow.
TEST(SolveTest, AutoIteratesWhereLuIsUnstable) {
  for (const int size : {60, 80, 100, 200, 500}) {
    Matrix a = Matrix::Zeros(size).value();
    for (int row = 0; row < size; ++row) {
      std::ranges::fill(a.row(row).first(row), -1);
      a.row(row)[row] = a.row(row).back() = 1;
    }
    for (const int threads : {1, 16}) {
      SCOPED_TRACE(::testing::Message() << size << " " << threads);
      const Result result =
          tbb::task_arena(threads).execute([&] { return CheckedSolve(a, Wavy(size), {}); });
      EXPECT_EQ(result.outcome, Outcome::kConverged) << result.note;
      if (size < 200) continue;  // Refinement may mend LU there.
      EXPECT_EQ(result.method, Method::kBicg);
      EXPECT_THAT(result.note, HasSubstr("LU was unstable"));
    }
  }
}

TEST(SolveTest, AutoDoesNotIterateOnWhatRoundOffExplains) {
  const Matrix a = ShiftedRandom(50, 3);
  const Result result = CheckedSolve(a, Wavy(a.size()), {.tolerance = 1e-19});
  EXPECT_EQ(result.outcome, Outcome::kInaccurate);
  EXPECT_EQ(result.iterations, 0);
}

TEST(SolveTest, WarnsThatAnXOfANearlySingularMatrixIsOneOfMany) {
  const Matrix a = MatrixOf({{1, 1}, {1, 1 + 0x1p-52}});
  const Result result = CheckedSolve(a, std::vector{1.0, 1.0}, {});
  EXPECT_EQ(result.outcome, Outcome::kConverged);
  EXPECT_THAT(result.note, HasSubstr("other x may fit as well"));
}

// The sizes lie about the widths of a leaf, a panel and a tile. With no shift, rows must be
// swapped.
TEST(SolveTest, LuSolvesAtAwkwardSizes) {
  for (const int size : {1, 2, 15, 17, 191, 192, 193, 385, 801}) {
    const Matrix a = ShiftedRandom(size, 0);
    const std::vector<double> x = Wavy(size);
    const Result result = CheckedSolve(a, Times(a, x), {.method = Method::kLu});
    ExpectSolution(result, x, 1e-9);
    EXPECT_LT(result.relative_residual, 1e-12) << size;
    const Result mixed =
        CheckedSolve(a, Times(a, x), {.method = Method::kLu, .precision = Precision::kMixed});
    ExpectSolution(mixed, x, 1e-7);
    EXPECT_EQ(mixed.note, "");
  }
}

TEST(SolveTest, EveryInstructionSetSolves) {
  const Matrix a = ShiftedRandom(301, 3);
  const std::vector<double> x = Wavy(a.size());
  const std::vector<double> b = Times(a, x);
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    if (target == HWY_SSSE3) continue;
    SCOPED_TRACE(hwy::TargetName(target));
    hwy::SetSupportedTargetsForTest(target);
    for (const Method method : {Method::kBicg, Method::kBicgstab, Method::kLu}) {
      for (const Precision precision : {Precision::kDouble, Precision::kMixed}) {
        const Result result = CheckedSolve(a, b, {.method = method, .precision = precision});
        ExpectSolution(result, x, 1e-9);
        EXPECT_LE(result.iterations, 32);
      }
    }
    // 1 - 3 fl(1/3) is 2^-54, and a plain sum in double would make it 0.
    const Result third = Solve(MatrixOf({{3}}), std::vector{1.0}, {}, nullptr).value();
    EXPECT_EQ(third.relative_residual, 0x1p-54);
  }
  hwy::SetSupportedTargetsForTest(0);
}

TEST(SolveTest, AutoTakesLuForASmallSystemAndSaysSo) {
  const Matrix a = ShiftedRandom(20, 3);
  const Result result = CheckedSolve(a, RowSums(a), {});
  EXPECT_EQ(result.method, Method::kLu);
  EXPECT_EQ(result.iterations, 0);
  EXPECT_THAT(result.note, HasSubstr("LU was chosen"));
}

TEST(SolveTest, AutoIteratesWhereThatIsCheaper) {
  const Matrix a = ShiftedRandom(1200, 4);
  const Result result = tbb::task_arena(2).execute([&] { return CheckedSolve(a, RowSums(a), {}); });
  EXPECT_EQ(result.outcome, Outcome::kConverged);
  EXPECT_EQ(result.method, Method::kBicg);
  EXPECT_EQ(result.note, "");
}

TEST(SolveTest, AutoFallsBackToLuAndSaysSo) {
  const Matrix a = ShiftedRandom(400, 0);
  FakeGpu gpu;
  std::vector<Method> reported;
  const auto record = [&](const Progress& progress) { reported.push_back(progress.method); };
  const Result result = CheckedSolve(a, RowSums(a), {}, &gpu, {.on_progress = record});
  EXPECT_EQ(result.outcome, Outcome::kConverged);
  EXPECT_EQ(result.method, Method::kLu);
  EXPECT_FALSE(result.on_gpu);
  EXPECT_THAT(result.note, HasSubstr("so LU took over"));
  ASSERT_FALSE(reported.empty());
  EXPECT_EQ(reported.front(), Method::kBicg);
  EXPECT_EQ(reported.back(), Method::kLu);
}

TEST(SolveTest, ASmallSystemStaysOnTheCpuUnlessForced) {
  const Matrix a = ShiftedRandom(20, 3);
  FakeGpu gpu;
  EXPECT_FALSE(CheckedSolve(a, RowSums(a), {.method = Method::kBicg}, &gpu, {}).on_gpu);
  EXPECT_TRUE(CheckedSolve(a, RowSums(a), {.method = Method::kBicg}, &gpu).on_gpu);
}

TEST(SolveTest, MovesToTheCpuAfterAFaultAndSaysSo) {
  const Matrix a = ShiftedRandom(100, 2);
  int runs = 0;
  FakeGpu gpu([&](Log log) -> absl::StatusOr<Log> {
    if (++runs == 2) return absl::InternalError("it fell off the bus");
    return log;
  });
  const Result result = CheckedSolve(a, RowSums(a), {.method = Method::kBicg}, &gpu);
  EXPECT_EQ(result.outcome, Outcome::kConverged);
  EXPECT_FALSE(result.on_gpu);
  EXPECT_EQ(result.note, "The solve moved from the fake GPU to the CPU: it fell off the bus.");
}

TEST(SolveTest, DoesNotBelieveADeviceThatClaimsSuccess) {
  const Matrix a = ShiftedRandom(100, 0);
  FakeGpu gpu([](Log log) {
    log.norms.fill(0);
    log.scalars.halt = Halt::kReachedTarget;
    return log;
  });
  const Result result = CheckedSolve(a, RowSums(a), {.method = Method::kBicg}, &gpu);
  EXPECT_NE(result.outcome, Outcome::kConverged);
  EXPECT_GT(result.relative_residual, 0.1);
}

TEST(SolveTest, NamesADivergenceThatNoRestartCures) {
  FakeGpu gpu([](Log log) {
    log.scalars.halt = Halt::kDivergence;
    return log;
  });
  const Matrix a = ShiftedRandom(100, 0);
  const Result result = CheckedSolve(a, Wavy(a.size()), {.method = Method::kBicg}, &gpu);
  EXPECT_EQ(result.outcome, Outcome::kDivergence);
  EXPECT_GE(result.restarts, 2);
}

TEST(SolveTest, StopsBeforeItBegins) {
  const Matrix a = ShiftedRandom(50, 3);
  std::stop_source source;
  source.request_stop();
  for (const Method method : kMethods) {
    const auto result =
        Solve(a, RowSums(a), {.method = method}, nullptr, {.stop = source.get_token()});
    EXPECT_TRUE(absl::IsCancelled(result.status())) << Name(method);
  }
}

TEST(SolveTest, StopsInLu) {
  const Matrix a = ShiftedRandom(500, 0);
  for (const Method method : {Method::kAuto, Method::kLu}) {
    std::stop_source source;
    const auto stop = [&](const Progress& progress) {
      if (progress.method == Method::kLu) source.request_stop();
    };
    const auto result = Solve(a, RowSums(a), {.method = method}, nullptr,
                              {.stop = source.get_token(), .on_progress = stop});
    EXPECT_TRUE(absl::IsCancelled(result.status())) << Name(method);
  }
}

TEST(SolveTest, HostBytesCountsEachCopyOfTheMatrix) {
  constexpr int kSize = 16384;
  const auto copies = [](const Settings& settings) {
    return HostBytes(kSize, settings) / (8.0 * kSize * kSize);
  };
  for (const auto& [settings, least] : std::vector<std::pair<Settings, double>>{
           {{.method = Method::kBicg}, 1},
           {{.method = Method::kBicg, .precision = Precision::kMixed}, 1.5},
           {{.method = Method::kLu}, 2},
           {{.precision = Precision::kMixed}, 2}}) {
    EXPECT_GT(copies(settings), least);
    EXPECT_LT(copies(settings), least + 0.4);
  }
}

}  // namespace
}  // namespace theo::linear
