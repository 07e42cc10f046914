// Any bytes as each kind of request, from validation to the problems that a backend would be given.
#include <google/protobuf/stubs/logging.h>

#include <chrono>
#include <cmath>
#include <cstdint>
#include <cstdlib>

#include "engine/pricing/job.h"
#include "server/rpc/chain_inputs.h"
#include "server/rpc/decode.h"
#include "server/rpc/encode.h"

namespace theo::rpc {
namespace {

// Low enough to reach, and for a request to fit one batch.
constexpr Limits kLimits = {.max_options = 256, .max_dividends = 8, .max_pillars = 8};

void Require(bool holds) {
  if (!holds) std::abort();
}

// A kernel trusts its problem: a NaN or a stray index there could stall or fault the device.
void CheckProblems(const pricing::Batch& batch) {
  const int64_t events = pricing::Batch::kMaxEvents - batch.event_room();
  for (const numerics::Problem& problem : batch.problems()) {
    if (problem.scheme == numerics::Scheme::kSkip) continue;
    Require(int64_t{problem.first_event} + problem.event_count <= events);
    Require(std::isfinite(problem.years) && problem.years >= 0);
    Require(std::isfinite(problem.vol) && std::isfinite(problem.rate) &&
            std::isfinite(problem.yield));
  }
}

void Pose(const pricing::Request& request) {
  static pricing::Batch batch;
  Require(request.size() <= static_cast<size_t>(kLimits.max_options));
  v1::Valuations valuations;
  pricing::Job job(request, Allot(request.columns, request.size(), valuations));
  Require(std::isfinite(job.EstimatedCost()));
  batch.Clear();
  job.Fill(batch, numerics::kInfinity);
  Require(job.unfilled() == 0);
  CheckProblems(batch);
  for (const int status : valuations.statuses())
    Require(status > 0 && v1::OptionStatus_IsValid(status));
}

template <class Message>
void TryRequest(const uint8_t* data, int size) {
  Message message;
  if (!message.ParseFromArray(data, size)) return;
  DecodeDeadline(message.deadline(), dispatch::Clock::now());
  const absl::StatusOr<pricing::Request> request = Decode(message, kLimits);
  if (request.ok()) return Pose(*request);
  Require(absl::IsInvalidArgument(request.status()) && !request.status().message().empty());
}

void TryUpdates(const uint8_t* data, int size) {
  v1::SubscribeRequest message;
  if (!message.ParseFromArray(data, size)) return;
  ChainInputs::Pointer chain;
  for (v1::ChainUpdate& update : *message.mutable_updates()) {
    const auto inputs = update.has_amendment() && chain != nullptr
                            ? chain->Amend(*update.mutable_amendment(), kLimits)
                            : ChainInputs::Register(*update.mutable_registration(), kLimits,
                                                    std::chrono::seconds(2));
    if (!inputs.ok()) continue;
    chain = *inputs;
    update.Clear();  // The inputs must not point into the message.
    const pricing::Request request = chain->RequestAt(100, kLimits);
    Require(chain->SliceLife(request).count() >= 0 && chain->weight() > 0);
    Pose(request);
  }
}

}  // namespace
}  // namespace theo::rpc

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const google::protobuf::LogSilencer silence;
  const int length = static_cast<int>(size);
  theo::rpc::TryRequest<theo::v1::PriceRequest>(data, length);
  theo::rpc::TryRequest<theo::v1::ImpliedVolRequest>(data, length);
  theo::rpc::TryRequest<theo::v1::ScenarioRequest>(data, length);
  theo::rpc::TryUpdates(data, length);
  return 0;
}
