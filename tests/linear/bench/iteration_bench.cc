#include <array>
#include <cmath>
#include <stdexcept>

#include "absl/strings/str_cat.h"
#include "engine/linear/cpu_device.h"
#include "tests/bench/card_copy.h"
#include "tests/linear/bench/parts.h"
#include "tests/linear/systems.h"

namespace theo::bench {
namespace {

using linear::Matrix;
using linear::Precision;

constexpr int kRuns = 7;

// The iteration whose residual is compared. Round-off parts the later ones.
constexpr int kCheckedIteration = 8;

struct Pace {
  double microseconds;  // Of an iteration.
  double checked_norm;
};

// One of the runs is a warm-up.
template <class Prepare, class Iterate>
double MedianMicroseconds(int iterations, Prepare prepare, Iterate iterate) {
  std::vector<double> seconds;
  for (int run = 0; run <= kRuns; ++run) {
    prepare();
    const double taken = MedianSeconds(1, iterate);
    if (run > 0) seconds.push_back(taken);
  }
  std::ranges::sort(seconds);
  return 1e6 * seconds[kRuns / 2] / iterations;
}

Pace OurPace(linear::Device& device, const Matrix& a, Precision precision, int iterations) {
  const std::vector<double> b = testing::Wavy(a.size());
  const std::vector<double> weights(a.size(), 1);
  const auto workspace = device.Load({a, 1, precision}, {}).value();
  linear::Log log{};
  const double microseconds = MedianMicroseconds(
      iterations,
      [&] {
        const absl::Status status = workspace->Begin({b, b, weights, 0});
        if (!status.ok()) throw std::runtime_error(status.ToString());
      },
      [&] { log = workspace->Run(std::array{linear::Step::kBicg}, iterations).value(); });
  if (log.scalars.iterations != iterations) throw std::runtime_error("BiCG halted early");
  return {microseconds, log.norms[kCheckedIteration]};
}

// The textbook's BiCG, with the test of the norm that any solver needs.
Pace TwoGemvPace(Blas& blas, int size, int iterations) {
  const std::vector<double> b = testing::Wavy(size);
  std::vector<double> norms(iterations);
  double first_rho = 0;
  const auto prepare = [&] {
    for (const auto vector : {Blas::kR, Blas::kShadowR, Blas::kP, Blas::kShadowP})
      blas.Set(vector, b);
    first_rho = blas.Dot(Blas::kShadowR, Blas::kR);
  };
  const auto iterate = [&] {
    double rho = first_rho;
    for (double& norm : norms) {
      blas.Gemv(false, Blas::kP, Blas::kQ);
      blas.Gemv(true, Blas::kShadowP, Blas::kShadowQ);
      const double alpha = rho / blas.Dot(Blas::kShadowP, Blas::kQ);
      blas.Axpby(alpha, Blas::kP, 1, Blas::kX);
      blas.Axpby(-alpha, Blas::kQ, 1, Blas::kR);
      blas.Axpby(-alpha, Blas::kShadowQ, 1, Blas::kShadowR);
      norm = std::sqrt(blas.Dot(Blas::kR, Blas::kR) / first_rho);
      const double next_rho = blas.Dot(Blas::kShadowR, Blas::kR);
      blas.Axpby(1, Blas::kR, next_rho / rho, Blas::kP);
      blas.Axpby(1, Blas::kShadowR, next_rho / rho, Blas::kShadowP);
      rho = next_rho;
    }
  };
  const double microseconds = MedianMicroseconds(iterations, prepare, iterate);
  return {microseconds, norms[kCheckedIteration]};
}

// No BiCG that calls gemv twice can be faster than this, wherever it keeps its scalars.
double TwoGemvAloneMicroseconds(Blas& blas, int iterations) {
  const auto wait = [&] { blas.Dot(Blas::kQ, Blas::kQ); };
  return MedianMicroseconds(iterations, wait, [&] {
    for (int iteration = 0; iteration < iterations; ++iteration) {
      blas.Gemv(false, Blas::kP, Blas::kQ);
      blas.Gemv(true, Blas::kShadowP, Blas::kShadowQ);
    }
    wait();
  });
}

Json Race(linear::Device& device, Baseline* baseline, const Matrix& a, int iterations) {
  const Pace ours = OurPace(device, a, Precision::kDouble, iterations);
  Json figures = {
      {"us", ours.microseconds},
      {"matrix_gb_per_second", MatrixBytes(a.size(), Precision::kDouble) / ours.microseconds / 1e3},
      {"mixed_us", OurPace(device, a, Precision::kMixed, iterations).microseconds}};
  if (baseline == nullptr) return figures;

  LetThreadsSleep();
  const std::unique_ptr<Blas> blas = baseline->Load(a);
  const Pace theirs = TwoGemvPace(*blas, a.size(), iterations);
  if (!(std::abs((ours.checked_norm / theirs.checked_norm) - 1) < 1e-6)) {
    throw std::runtime_error(absl::StrCat("our residual is ", ours.checked_norm, " where that of ",
                                          baseline->version(), " is ", theirs.checked_norm));
  }
  figures["two_gemv_bicg_us"] = theirs.microseconds;
  figures["over_two_gemv_bicg"] = theirs.microseconds / ours.microseconds;
  figures["two_gemv_alone_us"] = TwoGemvAloneMicroseconds(*blas, iterations);
  LetThreadsSleep();
  return figures;
}

// BiCG gains so little on it that no run comes near round-off.
Matrix SlowSystem(int size) { return testing::ShiftedRandom(size, 1.1); }

Json GpuRace(const Contenders& contenders, const Matrix& a, int iterations) {
  Json figures = Race(*contenders.gpu, contenders.cuda_libraries, a, iterations);
  figures["on_a_jobs_share_us"] =
      OurPace(*contenders.part_of_gpu, a, Precision::kDouble, iterations).microseconds;
  return figures;
}

}  // namespace

Json IterationFigures(const Contenders& contenders) {
  constexpr int kMany = linear::Log::kLength;
  constexpr int kFew = 12;
  const std::unique_ptr<linear::Device> cpu = linear::NewCpuDevice();
  const Matrix papers = SlowSystem(1024);
  Json figures = {{"cpu_1024", Race(*cpu, contenders.openblas, papers, kMany)},
                  {"cpu_8192", Race(*cpu, contenders.openblas, SlowSystem(8192), kFew)}};
  if (contenders.gpu == nullptr) return figures;

  Json small = GpuRace(contenders, papers, kMany);
  small["over_our_cpu"] = figures["cpu_1024"]["us"].get<double>() / small["us"].get<double>();
  figures["gpu_1024"] = small;

  Json large = GpuRace(contenders, SlowSystem(16384), kFew);
  const double copy = CopyBandwidth(*contenders.card).value() / 1e9;
  large["copy_gb_per_second"] = copy;
  large["share_of_copy_rate"] = large["matrix_gb_per_second"].get<double>() / copy;
  figures["gpu_16384"] = large;
  return figures;
}

}  // namespace theo::bench
