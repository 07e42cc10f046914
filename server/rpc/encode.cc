#include "server/rpc/encode.h"

#include <google/protobuf/unknown_field_set.h>

#include <algorithm>
#include <span>
#include <string>

#include "engine/pricing/combine.h"

namespace theo::rpc {
namespace {

constexpr bool Equal(numerics::OptionStatus ours, v1::OptionStatus theirs) {
  return static_cast<int>(ours) == theirs;
}
static_assert(Equal(numerics::OptionStatus::kOk, v1::OPTION_STATUS_OK) &&
              Equal(numerics::OptionStatus::kIllConditioned, v1::OptionStatus_MAX));

template <class T>
std::span<T> Size(google::protobuf::RepeatedField<T>* column, size_t count) {
  column->Clear();
  if (count == 0) return {};
  column->Reserve(static_cast<int>(count));
  return {column->AddNAlreadyReserved(static_cast<int>(count)), count};
}

}  // namespace

pricing::Valuations Allot(const pricing::Columns& columns, size_t count, v1::Valuations& message) {
  return {.statuses = Size(message.mutable_statuses(), count),
          .prices = Size(message.mutable_prices(), columns.price ? count : 0),
          .deltas = Size(message.mutable_deltas(), columns.delta ? count : 0),
          .gammas = Size(message.mutable_gammas(), columns.gamma ? count : 0),
          .thetas_per_day = Size(message.mutable_thetas_per_day(), columns.theta ? count : 0),
          .vegas_per_point = Size(message.mutable_vegas_per_point(), columns.vega ? count : 0),
          .rhos_per_point = Size(message.mutable_rhos_per_point(), columns.rho ? count : 0)};
}

pricing::Valuations Allot(const pricing::Request& request, v1::PriceResponse& message) {
  return Allot(request.columns, request.size(), *message.mutable_valuations());
}

pricing::Valuations Allot(const pricing::Request& request, v1::ImpliedVolResponse& message) {
  return {.statuses = Size(message.mutable_statuses(), request.size()),
          .prices = Size(message.mutable_implied_vols(), request.size())};
}

pricing::Valuations Allot(const pricing::Request& request, v1::ScenarioResponse& message) {
  return Allot(request.columns, request.size(), *message.mutable_valuations());
}

void AddTotals(const v1::ScenarioRequest& asked, const pricing::Request& request,
               const pricing::Valuations& options, v1::ScenarioResponse& message) {
  if (asked.positions().empty()) return;
  pricing::Total(options, {asked.positions().data(), request.contracts.size()},
                 Allot(request.columns, request.ladder.size(), *message.mutable_totals()));
  if (asked.totals_only()) message.clear_valuations();
}

void PackStatuses(v1::Valuations& message) {
  static_assert(v1::OptionStatus_MAX < 128, "each status must be a varint of one byte");
  if (message.statuses().empty()) return;
  std::string& bytes =
      *v1::Valuations::GetReflection()->MutableUnknownFields(&message)->AddLengthDelimited(
          v1::Valuations::kStatusesFieldNumber);
  bytes.resize(message.statuses_size());
  std::copy_n(message.statuses().data(), bytes.size(), bytes.data());
  message.clear_statuses();
}

void Encode(const dispatch::Report& report, bool degraded, v1::SolveReport& message) {
  if (report.used_device) {
    message.set_backend(report.used_cpu ? v1::BACKEND_MIXED : v1::BACKEND_CUDA);
  } else {
    message.set_backend(report.used_cpu ? v1::BACKEND_CPU : v1::BACKEND_UNSPECIFIED);
  }
  message.set_degraded(degraded);
  message.set_queue_seconds(report.queue_seconds);
  message.set_solve_seconds(report.solve_seconds);
  message.set_batch_requests(report.batch_tasks);
}

void Encode(const absl::Status& status, v1::Error& message) {
  message.set_code(status.raw_code());
  message.set_message(std::string(status.message()));
}

}  // namespace theo::rpc
