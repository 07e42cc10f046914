#include "cuda_kernels/runtime/handles.h"

#include <cstdlib>
#include <cstring>

#include "absl/strings/str_cat.h"

namespace theo::cuda {

absl::Status ToStatus(cudaError_t error, const char* action) {
  if (error == cudaSuccess) return absl::OkStatus();
  return absl::InternalError(absl::StrCat(action, ": ", cudaGetErrorString(error), " (CUDA error ",
                                          static_cast<int>(error), ")"));
}

absl::StatusOr<cudaDeviceProp> SelectCard(int ordinal) {
  // A kernel loaded lazily stalls its first launch, and streams beyond the default 8 hardware
  // queues would wait for one another.
  setenv("CUDA_MODULE_LOADING", "EAGER", 0);
  setenv("CUDA_DEVICE_MAX_CONNECTIONS", "32", 0);

  int driver = 0;
  if (cudaDriverGetVersion(&driver) != cudaSuccess || driver == 0) {
    return absl::UnavailableError("no NVIDIA driver is installed");
  }
  int count = 0;
  if (const cudaError_t error = cudaGetDeviceCount(&count); error != cudaSuccess) {
    return ToStatus(error, "looking for a GPU");
  }
  if (ordinal >= count) {
    return absl::NotFoundError(absl::StrCat("there is no GPU ", ordinal, ": found ", count));
  }
  cudaDeviceProp card{};
  absl::Status status =
      ToStatus(cudaGetDeviceProperties(&card, ordinal), "reading the GPU's properties");
  if (status.ok() && card.major < 8) {
    return absl::UnavailableError(absl::StrCat(card.name, " has compute capability ", card.major,
                                               ".", card.minor, "; 8.0 or later is needed"));
  }
  if (status.ok()) status = ToStatus(cudaSetDevice(ordinal), "opening the GPU");
  if (!status.ok()) return status;
  return card;
}

absl::StatusOr<Stream> NewStream(bool urgent) {
  int least = 0;
  int greatest = 0;
  cudaStream_t stream = nullptr;
  cudaError_t error = cudaDeviceGetStreamPriorityRange(&least, &greatest);
  if (error == cudaSuccess) {
    error = cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, urgent ? greatest : least);
  }
  if (error != cudaSuccess) return ToStatus(error, "creating a stream");
  return Stream(stream);
}

absl::StatusOr<std::shared_ptr<std::byte>> NewMappedMemory(size_t bytes) {
  void* memory = nullptr;
  const cudaError_t error = cudaHostAlloc(&memory, bytes, cudaHostAllocMapped);
  if (error != cudaSuccess) return ToStatus(error, "pinning memory");
  std::memset(memory, 0, bytes);
  return std::shared_ptr<std::byte>(static_cast<std::byte*>(memory), cudaFreeHost);
}

}  // namespace theo::cuda
