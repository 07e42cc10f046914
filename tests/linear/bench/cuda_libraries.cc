#include <cublas_v2.h>
#include <cusolverDn.h>

#include <utility>

#include "absl/strings/str_cat.h"
#include "tests/bench/benchmarks.h"
#include "tests/bench/device_array.h"
#include "tests/bench/shared_library.h"
#include "tests/linear/bench/baseline.h"

namespace theo::bench {
namespace {

using linear::Matrix;

void Upload(double* to, std::span<const double> from) {
  Check(cudaMemcpy(to, from.data(), from.size_bytes(), cudaMemcpyHostToDevice), "cudaMemcpy");
}

// Both libraries read the rows as columns, so their transpose is A.
class Cublas final : public Blas {
 public:
  Cublas(const SharedLibrary& library, const Matrix& a)
      : library_(library),
        n_(a.size()),
        a_(a.values().size()),
        vectors_(std::vector<double>(kVectorCount * n_)) {
    Upload(a_.get(), a.values());
    Check(THEO_FIND(library_, cublasCreate_v2)(&handle_), "cublasCreate");
  }

  ~Cublas() override { destroy_(handle_); }

  void Set(Vector to, std::span<const double> values) override { Upload(at(to), values); }

  void Gemv(bool transpose, Vector from, Vector to) override {
    const double one = 1;
    const double zero = 0;
    Check(gemv_(handle_, transpose ? CUBLAS_OP_N : CUBLAS_OP_T, n_, n_, &one, a_.get(), n_,
                at(from), 1, &zero, at(to), 1),
          "cublasDgemv");
  }

  // One launch either way.
  void Axpby(double alpha, Vector x, double beta, Vector y) override {
    Check(beta == 1 ? axpy_(handle_, n_, &alpha, at(x), 1, at(y), 1)
                    : geam_(handle_, CUBLAS_OP_N, CUBLAS_OP_N, n_, 1, &alpha, at(x), n_, &beta,
                            at(y), n_, at(y), n_),
          "cuBLAS");
  }

  double Dot(Vector x, Vector y) override {
    double dot = 0;
    Check(dot_(handle_, n_, at(x), 1, at(y), 1, &dot), "cublasDdot");
    return dot;
  }

 private:
  double* at(Vector vector) const { return vectors_.get() + (vector * n_); }

  SharedLibrary library_;
  decltype(&cublasDestroy_v2) destroy_ = THEO_FIND(library_, cublasDestroy_v2);
  decltype(&cublasDgemv_v2) gemv_ = THEO_FIND(library_, cublasDgemv_v2);
  decltype(&cublasDaxpy_v2) axpy_ = THEO_FIND(library_, cublasDaxpy_v2);
  decltype(&cublasDgeam) geam_ = THEO_FIND(library_, cublasDgeam);
  decltype(&cublasDdot_v2) dot_ = THEO_FIND(library_, cublasDdot_v2);
  int n_;
  DeviceArray<double> a_;
  DeviceArray<double> vectors_;
  cublasHandle_t handle_ = nullptr;
};

class CudaLibraries final : public Baseline {
 public:
  CudaLibraries(SharedLibrary blas, SharedLibrary solver) : blas_(blas), solver_(solver) {
    Check(THEO_FIND(solver_, cusolverDnCreate)(&handle_), "cusolverDnCreate");
  }

  ~CudaLibraries() override { destroy_(handle_); }

  std::string version() const override {
    const auto of = [](auto property) {
      int major = 0;
      int minor = 0;
      property(MAJOR_VERSION, &major);
      property(MINOR_VERSION, &minor);
      return absl::StrCat(major, ".", minor);
    };
    return absl::StrCat("cuBLAS ", of(THEO_FIND(blas_, cublasGetProperty)), ", cuSOLVER ",
                        of(THEO_FIND(solver_, cusolverGetProperty)));
  }

  std::unique_ptr<Blas> Load(const Matrix& a) override {
    return std::make_unique<Cublas>(blas_, a);
  }

  // Its memory is allocated before the clock starts.
  Solution SolveByLu(const Matrix& a, std::span<const double> b) override {
    const auto getrf = THEO_FIND(solver_, cusolverDnDgetrf);
    const auto getrs = THEO_FIND(solver_, cusolverDnDgetrs);
    const int n = a.size();
    const DeviceArray<double> factors(a.values().size());
    const DeviceArray<double> x(n);
    const DeviceArray<int> pivots(n);
    const DeviceArray<int> info(1);
    int scratch_size = 0;
    Check(THEO_FIND(solver_, cusolverDnDgetrf_bufferSize)(handle_, n, n, factors.get(), n,
                                                          &scratch_size),
          "cuSOLVER");
    const DeviceArray<double> scratch(scratch_size);
    Check(cudaDeviceSynchronize(), "cudaMemset");

    Solution solution;
    solution.seconds = MedianSeconds(1, [&] {
      Upload(factors.get(), a.values());
      Upload(x.get(), b);
      Check(getrf(handle_, n, n, factors.get(), n, scratch.get(), pivots.get(), info.get()),
            "cusolverDnDgetrf");
      Check(
          getrs(handle_, CUBLAS_OP_T, n, 1, factors.get(), n, pivots.get(), x.get(), n, info.get()),
          "cusolverDnDgetrs");
      solution.x = x.Fetch();
    });
    return solution;
  }

 private:
  SharedLibrary blas_;
  SharedLibrary solver_;
  decltype(&cusolverDnDestroy) destroy_ = THEO_FIND(solver_, cusolverDnDestroy);
  cusolverDnHandle_t handle_ = nullptr;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Baseline>> OpenCudaLibraries() {
  const std::string blas_name = absl::StrCat("libcublas.so.", CUBLAS_VER_MAJOR);
  const std::string solver_name = absl::StrCat("libcusolver.so.", CUSOLVER_VER_MAJOR);
  const std::optional<SharedLibrary> blas = SharedLibrary::OfCuda(blas_name);
  const std::optional<SharedLibrary> solver = SharedLibrary::OfCuda(solver_name);
  if (!blas || !solver)
    return absl::NotFoundError(absl::StrCat(blas ? solver_name : blas_name, " cannot be loaded"));
  return std::make_unique<CudaLibraries>(*blas, *solver);
}

}  // namespace theo::bench
