// Teams of GPU threads. team.h describes the interface.
#pragma once

#include <array>
#include <bit>
#include <cstdint>

#include "cuda_kernels/pricing/team.h"

namespace theo::cuda {

template <int kSize>
class TeamBase {
 public:
  static constexpr int kLanes = kSize;
  template <class T>
  using Lanes = T;

  template <class Function, class... Arguments>
  THEO_TEAM static auto Each(Function function, Arguments&&... arguments) {
    return function(arguments...);
  }

  THEO_TEAM static int lane() { return static_cast<int>(threadIdx.x % kSize); }
  THEO_TEAM static int IndexInBlock() { return static_cast<int>(threadIdx.x / kSize); }
};

// More than a warp: the whole block, trading values through shared memory.
template <int kSize>
class DeviceTeam : public TeamBase<kSize> {
 public:
  using TeamBase<kSize>::lane;

  template <class T>
  THEO_TEAM T FromBelow(const T& x, int distance) {
    return Broadcast(x, lane() >= distance ? lane() - distance : lane());
  }

  template <class T>
  THEO_TEAM T FromAbove(const T& x, int distance) {
    return Broadcast(x, lane() + distance < kSize ? lane() + distance : lane());
  }

  // Two buffers by turns need one barrier a trade: a lane can write a buffer again only after the
  // barrier of the next trade, which every lane reaches after it has read this one.
  template <class T>
  THEO_TEAM T Broadcast(const T& x, int source) {
    constexpr size_t kBytes = sizeof(T);
    auto words = std::bit_cast<std::array<double, kBytes / sizeof(double)>>(x);
    static_assert(words.size() <= kMaxWords);
    turn_ ^= 1;
    Buffer& buffer = buffers()[turn_];
#pragma unroll
    for (unsigned i = 0; i < words.size(); ++i) buffer[i][lane()] = words[i];
    __syncthreads();
#pragma unroll
    for (unsigned i = 0; i < words.size(); ++i) words[i] = buffer[i][source];
    return std::bit_cast<T>(words);
  }

  THEO_TEAM static bool Any(bool x) { return __syncthreads_or(x) != 0; }

 private:
  static constexpr unsigned kMaxWords = 3;
  using Buffer = double[kMaxWords][kSize];

  THEO_TEAM static Buffer* buffers() {
    __shared__ Buffer storage[2];
    return storage;
  }

  int turn_ = 0;
};

// A warp, trading values by shuffle.
template <>
class DeviceTeam<32> : public TeamBase<32> {
 public:
  template <class T>
  THEO_TEAM static T FromBelow(const T& x, int distance) {
    return ByWords(x, [distance](uint32_t word) { return __shfl_up_sync(kAll, word, distance); });
  }

  template <class T>
  THEO_TEAM static T FromAbove(const T& x, int distance) {
    return ByWords(x, [distance](uint32_t word) { return __shfl_down_sync(kAll, word, distance); });
  }

  template <class T>
  THEO_TEAM static T Broadcast(const T& x, int source) {
    return ByWords(x, [source](uint32_t word) { return __shfl_sync(kAll, word, source); });
  }

  // By way of a shuffle, which tells the compiler that the lanes agree on all that follows from it.
  // Otherwise it guards every later shuffle against divergence.
  THEO_TEAM static int IndexInBlock() { return Broadcast(TeamBase::IndexInBlock(), 0); }

  THEO_TEAM static bool Any(bool x) { return __any_sync(kAll, x) != 0; }

 private:
  static constexpr unsigned kAll = ~0U;

  template <class T, class Shuffle>
  THEO_TEAM static T ByWords(const T& x, Shuffle shuffle) {
    auto words = std::bit_cast<std::array<uint32_t, sizeof(T) / sizeof(uint32_t)>>(x);
#pragma unroll
    for (uint32_t& word : words) word = shuffle(word);
    return std::bit_cast<T>(words);
  }
};

// A lone thread.
template <>
class DeviceTeam<1> : public TeamBase<1> {};

}  // namespace theo::cuda
