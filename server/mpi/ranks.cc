#include "server/mpi/ranks.h"

#include <algorithm>

#include "absl/strings/str_cat.h"

namespace theo::mpi {

Library::Library() {
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &provided);
}

Library::~Library() { MPI_Finalize(); }

bool Library::AllowsThreads() {
  int provided = 0;
  MPI_Query_thread(&provided);
  return provided >= MPI_THREAD_SERIALIZED;
}

Ranks Ranks::World() {
  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  return Ranks(comm);
}

Ranks::~Ranks() {
  if (comm_ != MPI_COMM_NULL) MPI_Comm_free(&comm_);
}

int Ranks::rank() const {
  int rank = 0;
  MPI_Comm_rank(comm_, &rank);
  return rank;
}

int Ranks::size() const {
  int size = 0;
  MPI_Comm_size(comm_, &size);
  return size;
}

std::optional<Ranks> Ranks::First(int count) const {
  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Comm_split(comm_, rank() < count ? 0 : MPI_UNDEFINED, rank(), &comm);
  if (comm == MPI_COMM_NULL) return std::nullopt;
  return Ranks(comm);
}

Ranks Ranks::OnThisHost() const {
  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Comm_split_type(comm_, MPI_COMM_TYPE_SHARED, rank(), MPI_INFO_NULL, &comm);
  return Ranks(comm);
}

absl::Status Ranks::ShareError(std::span<const absl::StatusCode> codes,
                               const absl::Status& own) const {
  const auto blame = [](absl::StatusCode code) {
    return code == absl::StatusCode::kOk ? 0 : code == absl::StatusCode::kAborted ? 1 : 2;
  };
  const auto first = std::ranges::max_element(codes, {}, blame);
  if (*first == absl::StatusCode::kOk) return absl::OkStatus();
  const auto culprit = static_cast<int>(first - codes.begin());
  const std::string message = BroadcastSequence(std::string(own.message()), culprit);
  const bool alike = std::ranges::count(Gather<char>(own.message() == message), 0) == 0;
  return {*first, alike ? message : absl::StrCat("rank ", culprit, ": ", message)};
}

}  // namespace theo::mpi
