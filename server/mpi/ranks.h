// MPI, and groups of its processes.
//
// Return codes are not read: MPI's default handler ends every rank on an error of its own.
#pragma once

#include <mpi.h>

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace theo::mpi {

// MPI may be called while this lives.
class Library {
 public:
  Library();
  Library(const Library&) = delete;
  Library& operator=(const Library&) = delete;
  ~Library();

  // Whether several threads may call MPI, one at a time.
  static bool AllowsThreads();
};

// A communicator. Every rank must call a method that communicates, in the same order.
class Ranks {
 public:
  static Ranks World();

  Ranks(Ranks&& other) noexcept : comm_(std::exchange(other.comm_, MPI_COMM_NULL)) {}
  Ranks& operator=(Ranks&&) = delete;
  ~Ranks();

  MPI_Comm comm() const { return comm_; }
  int rank() const;
  int size() const;
  bool is_root() const { return rank() == 0; }

  // The first `count` ranks. Empty in the others.
  std::optional<Ranks> First(int count) const;

  // Those that share this rank's memory.
  Ranks OnThisHost() const;

  // The value of the rank `from`.
  template <class T>
  T Broadcast(T value, int from = 0) const {
    static_assert(std::is_trivially_copyable_v<T>);
    MPI_Bcast(&value, sizeof(T), MPI_BYTE, from, comm_);
    return value;
  }
  template <class Sequence>
  Sequence BroadcastSequence(Sequence values, int from = 0) const {
    values.resize(Broadcast(values.size(), from));
    const auto bytes = std::as_writable_bytes(std::span(values));
    MPI_Bcast(bytes.data(), static_cast<int>(bytes.size()), MPI_BYTE, from, comm_);
    return values;
  }

  // Every rank's value.
  template <class T>
  std::vector<T> Gather(const T& value) const {
    static_assert(std::is_trivially_copyable_v<T>);
    std::vector<T> values(size());
    MPI_Allgather(&value, sizeof(T), MPI_BYTE, values.data(), sizeof(T), MPI_BYTE, comm_);
    return values;
  }

  // Every rank's value, or the same error in all. That is the error of the first rank that has one
  // other than ABORTED, which only says that another failed. It names the rank, unless all have
  // failed alike.
  template <class T>
  absl::StatusOr<std::vector<T>> Pool(const absl::StatusOr<T>& own) const {
    struct Entry {
      absl::StatusCode code;
      T value;
    };
    std::vector<absl::StatusCode> codes;
    std::vector<T> values;
    for (const Entry& entry : Gather(Entry{own.status().code(), own.value_or(T{})})) {
      codes.push_back(entry.code);
      values.push_back(entry.value);
    }
    if (absl::Status error = ShareError(codes, own.status()); !error.ok()) return error;
    return values;
  }
  absl::Status Agree(const absl::Status& own) const { return ShareError(Gather(own.code()), own); }

 private:
  explicit Ranks(MPI_Comm comm) : comm_(comm) {}

  absl::Status ShareError(std::span<const absl::StatusCode> codes, const absl::Status& own) const;

  MPI_Comm comm_;
};

}  // namespace theo::mpi
