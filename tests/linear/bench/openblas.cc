#include <algorithm>
#include <array>
#include <cstdlib>
#include <stdexcept>
#include <utility>

#include "absl/strings/str_cat.h"
#include "tests/bench/benchmarks.h"
#include "tests/bench/shared_library.h"
#include "tests/linear/bench/baseline.h"

namespace theo::bench {
namespace {

using linear::Matrix;

// They are declared here so that the build needs no OpenBLAS.
struct Functions {
  static constexpr int kRowMajor = 101;
  static constexpr int kNoTranspose = 111;
  static constexpr int kTranspose = 112;

  explicit Functions(const SharedLibrary& library) {
    const std::string prefix = library.Has("scipy_cblas_dgemv") ? "scipy_" : "";
    const auto find = [&]<class Function>(Function*& function, const char* name) {
      function = library.Find<Function>(prefix + name);
    };
    find(config, "openblas_get_config");
    find(set_threads, "openblas_set_num_threads");
    find(gemv, "cblas_dgemv");
    find(axpby, "cblas_daxpby");
    find(dot, "cblas_ddot");
    find(getrf, "dgetrf_");
    find(getrs, "dgetrs_");
  }

  const char* (*config)();
  void (*set_threads)(int);
  void (*gemv)(int order, int transpose, int m, int n, double alpha, const double* a, int lda,
               const double* x, int incx, double beta, double* y, int incy);
  void (*axpby)(int n, double alpha, const double* x, int incx, double beta, double* y, int incy);
  double (*dot)(int n, const double* x, int incx, const double* y, int incy);
  void (*getrf)(const int* m, const int* n, double* a, const int* lda, int* pivots, int* info);
  void (*getrs)(const char* transpose, const int* n, const int* nrhs, const double* a,
                const int* lda, const int* pivots, double* b, const int* ldb, int* info,
                size_t transpose_length);
};

class HostBlas final : public Blas {
 public:
  HostBlas(const Functions& call, const Matrix& a) : call_(call), a_(a), n_(a.size()) {
    vectors_.fill(std::vector<double>(n_));
  }

  void Set(Vector to, std::span<const double> values) override {
    std::ranges::copy(values, at(to));
  }

  void Gemv(bool transpose, Vector from, Vector to) override {
    call_.gemv(Functions::kRowMajor, transpose ? Functions::kTranspose : Functions::kNoTranspose,
               n_, n_, 1, a_.values().data(), n_, at(from), 1, 0, at(to), 1);
  }

  void Axpby(double alpha, Vector x, double beta, Vector y) override {
    call_.axpby(n_, alpha, at(x), 1, beta, at(y), 1);
  }

  double Dot(Vector x, Vector y) override { return call_.dot(n_, at(x), 1, at(y), 1); }

 private:
  double* at(Vector vector) { return vectors_[vector].data(); }

  const Functions& call_;
  const Matrix& a_;
  int n_;
  std::array<std::vector<double>, kVectorCount> vectors_;
};

class Openblas final : public Baseline {
 public:
  Openblas(const SharedLibrary& library, int threads) : call_(library) {
    call_.set_threads(threads);
  }

  // It names the kernels that were picked, which are slow ones on a processor newer than it knows.
  std::string version() const override { return call_.config(); }

  std::unique_ptr<Blas> Load(const Matrix& a) override {
    return std::make_unique<HostBlas>(call_, a);
  }

  // LAPACK reads the rows as columns, so it factors A' and solves with that transposed.
  Solution SolveByLu(const Matrix& a, std::span<const double> b) override {
    Matrix factors = Matrix::Zeros(a.size()).value();
    std::ranges::copy(a.values(), factors.values().begin());
    const int n = a.size();
    const int one = 1;
    std::vector<int> pivots(n);
    std::vector<double> x(b.begin(), b.end());
    const double seconds = MedianSeconds(1, [&] {
      int info = 0;
      call_.getrf(&n, &n, factors.values().data(), &n, pivots.data(), &info);
      if (info != 0) throw std::runtime_error(absl::StrCat("dgetrf returned ", info));
      call_.getrs("T", &n, &one, factors.values().data(), &n, pivots.data(), x.data(), &n, &info,
                  1);
    });
    return {std::move(x), seconds};
  }

 private:
  Functions call_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Baseline>> OpenOpenblas(int threads) {
  const char* named = std::getenv("THEO_OPENBLAS");
  const char* name = named != nullptr && *named != 0 ? named : "libopenblas.so.0";
  const std::optional<SharedLibrary> library = SharedLibrary::Open(name);
  if (!library) {
    return absl::NotFoundError(
        absl::StrCat(name, " cannot be loaded; install OpenBLAS, or name it in THEO_OPENBLAS"));
  }
  return std::make_unique<Openblas>(*library, threads);
}

}  // namespace theo::bench
