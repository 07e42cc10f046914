// All that the gas solver asks of a GPU. Tests put an emulated one behind it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "cuda_kernels/gas/launch.h"
#include "engine/gas/device.h"

namespace theo::cuda {

class GasCard {
 public:
  // Work on a lane is done in order, at some time before its Wait returns.
  enum Lane { kCompute, kUpload, kDownload, kLaneCount };

  // Pinned buffers: two for each direction, and one for positions.
  enum Chunk { kUploadChunks = 0, kDownloadChunks = 2, kPositionChunk = 4, kChunkCount };

  virtual ~GasCard() = default;

  virtual std::string name() const = 0;
  virtual int multiprocessors() const = 0;
  virtual int64_t memory_bytes() const = 0;  // The most that a volume may allocate.
  virtual std::span<std::byte> chunk(int index) = 0;

  // Usable on every lane at once. It must not outlive the card.
  virtual absl::StatusOr<std::shared_ptr<std::byte>> Allocate(size_t bytes) = 0;

  // Between a chunk and the card's memory.
  virtual absl::Status Copy(Lane lane, void* to, const void* from, size_t bytes) = 0;

  // On the compute lane.
  virtual absl::Status Start(const Launch<float>& launch) = 0;
  virtual absl::Status Start(const Launch<double>& launch) = 0;

  virtual absl::Status Wait(Lane lane) = 0;

  // Leaves no work behind that could touch a chunk or freed memory, as after an error.
  void Drain() {
    for (const Lane lane : {kCompute, kUpload, kDownload}) Wait(lane).IgnoreError();
  }
};

// A volume is resident if it fits the card's budget, and streamed otherwise.
std::unique_ptr<gas::Device> NewCardDevice(std::unique_ptr<GasCard> card);

}  // namespace theo::cuda
