// Scalar arithmetic that compiles for host and device. Nothing here branches, so a loop over
// these functions vectorises.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>

#ifdef __CUDACC__
#define THEO_INLINE __host__ __device__ __forceinline__
#define THEO_OUTLINE __host__ __device__ __noinline__ inline
#else
#define THEO_INLINE inline __attribute__((always_inline))
#define THEO_OUTLINE inline
#endif

// An array stays in GPU registers only if every loop over it is unrolled.
#ifdef __CUDA_ARCH__
#define THEO_UNROLL _Pragma("unroll")
#define THEO_KEEP_LOOP _Pragma("unroll 1")
#else
#define THEO_UNROLL
#define THEO_KEEP_LOOP
#endif

namespace theo {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
inline constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

// The device has one instruction for these, except in double, where its max spends more on NaNs.
template <class T>
  requires std::is_arithmetic_v<T>
THEO_INLINE T Max(T a, T b) {
#ifdef __CUDA_ARCH__
  if constexpr (!std::is_same_v<T, double>) return max(a, b);
#endif
  return a > b ? a : b;
}

template <class T>
  requires std::is_arithmetic_v<T>
THEO_INLINE T Min(T a, T b) {
#ifdef __CUDA_ARCH__
  if constexpr (!std::is_same_v<T, double>) return min(a, b);
#endif
  return a < b ? a : b;
}

template <class T>
THEO_INLINE T Clamp(T x, T low, T high) {
  return Min(Max(x, low), high);
}

// Nor is it infinite, or NaN.
THEO_INLINE bool IsPositive(double x) { return x > 0 && x < kInfinity; }

// In float on the device this is one instruction, good to an ulp.
template <class Real>
  requires std::is_floating_point_v<Real>
THEO_INLINE Real Reciprocal(Real x) {
#ifdef __CUDA_ARCH__
  if constexpr (std::is_same_v<Real, float>) {
    float y;
    asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(y) : "f"(x));
    return y;
  }
#endif
  return 1 / x;
}

namespace internal {

// 1/k! + x/(k+1)! + ... + x^(last-k)/last!, by Horner's rule.
template <class Real, int kFrom, int kLast, int64_t kFactorial>
THEO_INLINE Real TaylorTail(Real x) {
  constexpr Real kTerm = Real{1} / static_cast<Real>(kFactorial);
  if constexpr (kFrom == kLast) {
    return kTerm;
  } else {
    return kTerm + x * TaylorTail<Real, kFrom + 1, kLast, kFactorial*(kFrom + 1)>(x);
  }
}

}  // namespace internal

// exp(x) - 1 for |x| < 80, to a few ulps. The C library's is a call, which stops vectorisation.
template <class Real>
THEO_INLINE Real Expm1(Real x) {
  constexpr bool kSingle = std::is_same_v<Real, float>;
  using Bits = std::conditional_t<kSingle, uint32_t, uint64_t>;
  constexpr int kFractionBits = std::numeric_limits<Real>::digits - 1;
  // Adding this rounds to a whole number, and leaves that number in the low bits.
  constexpr auto kRounder = static_cast<Real>(Bits{3} << (kFractionBits - 1));
  constexpr auto kLn2High = static_cast<Real>(0.693145751953125);
  constexpr auto kLn2Low = static_cast<Real>(1.42860682030941723212e-6);

  const Real rounded = x * static_cast<Real>(1.4426950408889634) + kRounder;
  const Real n = rounded - kRounder;
  const Real r = (x - n * kLn2High) - n * kLn2Low;
  const auto two_to_n = std::bit_cast<Real>((std::bit_cast<Bits>(rounded) << kFractionBits) +
                                            std::bit_cast<Bits>(Real{1}));
  const Real near_zero = r + r * r * internal::TaylorTail<Real, 2, kSingle ? 7 : 13, 2>(r);
  return two_to_n * near_zero + (two_to_n - 1);
}

template <class Real>
THEO_INLINE Real Sinh(Real x) {
  const Real grown = Expm1(x);
  return (grown + grown * Reciprocal(grown + 1)) / 2;
}

}  // namespace theo
