// The CUDA runtime behind Status and RAII.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <memory>
#include <type_traits>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace theo::cuda {

// OK, or an error that names `action` and the runtime's reason.
absl::Status ToStatus(cudaError_t error, const char* action);

// Makes the card current on this thread, with every kernel loaded. Call it before any other CUDA
// function, and before other threads read the environment.
absl::StatusOr<cudaDeviceProp> SelectCard(int ordinal);

struct StreamDeleter {
  void operator()(cudaStream_t stream) const { cudaStreamDestroy(stream); }
};
using Stream = std::unique_ptr<std::remove_pointer_t<cudaStream_t>, StreamDeleter>;

// A stream that never waits for the default one.
absl::StatusOr<Stream> NewStream(bool urgent);

// Zeroed, pinned host memory that the device reaches at the same address.
absl::StatusOr<std::shared_ptr<std::byte>> NewMappedMemory(size_t bytes);

}  // namespace theo::cuda
