// The GPU's memory as a benchmark uses it, where an error is an exception.
#pragma once

#include <cuda_runtime_api.h>

#include <algorithm>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

namespace theo::bench {

inline void Check(int error, const char* action) {
  if (error != 0)
    throw std::runtime_error(std::string(action) + " failed with error " + std::to_string(error));
}

template <class T>
class DeviceArray {
 public:
  // Starts as all ones, which as a real number is a NaN.
  explicit DeviceArray(size_t count) : count_(count) {
    void* memory = nullptr;
    Check(cudaMalloc(&memory, std::max<size_t>(count, 1) * sizeof(T)), "cudaMalloc");
    memory_.reset(memory);
    Check(cudaMemset(memory, 0xff, count * sizeof(T)), "cudaMemset");
  }

  explicit DeviceArray(const std::vector<T>& values) : DeviceArray(values.size()) {
    Check(cudaMemcpy(get(), values.data(), count_ * sizeof(T), cudaMemcpyDefault), "cudaMemcpy");
  }

  T* get() const { return static_cast<T*>(memory_.get()); }

  std::vector<T> Fetch() const {
    std::vector<T> values(count_);
    Check(cudaMemcpy(values.data(), get(), count_ * sizeof(T), cudaMemcpyDefault), "cudaMemcpy");
    return values;
  }

 private:
  size_t count_;
  std::unique_ptr<void, decltype(&cudaFree)> memory_{nullptr, cudaFree};
};

}  // namespace theo::bench
