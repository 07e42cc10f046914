#include "tests/end_to_end/tools/job_traffic.h"

#include <google/protobuf/text_format.h>
#include <grpcpp/create_channel.h>

#include <chrono>
#include <cmath>
#include <type_traits>

#include "absl/strings/substitute.h"
#include "tests/end_to_end/tools/traffic.h"
#include "theo/v1/gas.grpc.pb.h"
#include "theo/v1/linear.grpc.pb.h"

namespace theo::testing::traffic {

template <class Request, class Response>
RawJob<Request, Response>::RawJob(const std::string& address) {
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  const auto channel =
      grpc::CreateCustomChannel(address, grpc::InsecureChannelCredentials(), arguments);
  context_.set_deadline(std::chrono::system_clock::now() + std::chrono::minutes(2));
  if constexpr (std::is_same_v<Request, v1::SolveRequest>) {
    stream_ = v1::LinearService::NewStub(channel)->Solve(&context_);
  } else {
    stream_ = v1::GasService::NewStub(channel)->Simulate(&context_);
  }
}

template <class Request, class Response>
RawJob<Request, Response>::~RawJob() {
  context_.TryCancel();
}

template <class Request, class Response>
void RawJob<Request, Response>::Send(const std::string& text_format) {
  Request message;
  Require(google::protobuf::TextFormat::ParseFromString(text_format, &message), text_format);
  Send(message);
}

template <class Request, class Response>
Response RawJob<Request, Response>::Await(typename Response::PartCase part) {
  for (Response message; stream_->Read(&message);) {
    received_.push_back(message);
    if (message.part_case() == part) return message;
  }
  throw std::runtime_error("the job ended early: " + Finish().ToString());
}

template <class Request, class Response>
absl::Status RawJob<Request, Response>::Finish() {
  for (Response message; stream_->Read(&message);) received_.push_back(message);
  const grpc::Status status = stream_->Finish();
  return {static_cast<absl::StatusCode>(status.error_code()), status.error_message()};
}

template class RawJob<v1::SolveRequest, v1::SolveResponse>;
template class RawJob<v1::SimulateRequest, v1::SimulateResponse>;

void SendSecondDifference(LinearJob& job, int size, v1::LinearMethod method) {
  v1::SolveRequest message;
  message.mutable_setup()->set_size(size);
  message.mutable_setup()->mutable_settings()->set_method(method);
  job.Send(message);
  auto& values = *message.mutable_matrix()->mutable_values();
  for (int row = 0; row < size; ++row) {
    const int diagonal = values.size() + row;
    values.Resize(values.size() + size, 0);
    values[diagonal] = 2;
    if (row > 0) values[diagonal - 1] = -1;
    if (row + 1 < size) values[diagonal + 1] = -1;
    if (values.size() < (1 << 17) && row + 1 < size) continue;
    job.Send(message);
    values.Clear();
  }
  message.mutable_rhs()->mutable_values()->Resize(size, 0);
  message.mutable_rhs()->set_values(0, 1);
  job.Send(message);
  job.Send("end {}");
}

std::string BlastSetup(int side, const std::string& more_case, const std::string& more_setup) {
  return absl::Substitute(R"(setup {
    gas_case {
      grid { cells { x: $0 y: $0 z: $0 } size { x: 1 y: 1 z: 1 } }
      background { density: 1 pressure: 1 }
      regions {
        sphere { center { x: 0.5 y: 0.5 z: 0.5 } radius: 0.45 }
        state { density: 1 pressure: 10 }
      }
      $1
    }
    $2
  })",
                          side, more_case, more_setup);
}

std::unique_ptr<GasJob> StartEndlessBlast(const std::string& address, int side) {
  auto job = std::make_unique<GasJob>(address);
  job->Send(BlastSetup(side, "end_time: 1e9"));
  job->Send("end {}");
  job->Await(v1::SimulateResponse::kProgress);
  return job;
}

void RunSmallJobs(const std::string& address) {
  constexpr int kSize = 200;
  LinearJob linear(address);
  SendSecondDifference(linear, kSize, v1::LINEAR_METHOD_BICG);
  const v1::Values x = linear.Await(v1::SolveResponse::kSolution).solution();
  Require(x.values_size() == kSize && linear.Finish().ok(), "a solve failed");
  for (int i = 0; i < kSize; ++i) {
    Require(std::abs(x.values(i) - (kSize - i) / (kSize + 1.0)) < 1e-7, "a solve has a wrong x");
  }

  constexpr int kSide = 16;
  GasJob gas(address);
  gas.Send(BlastSetup(kSide, "end_time: 0.05", "snapshot_fields: GAS_FIELD_DENSITY"));
  gas.Send("end {}");
  gas.Await(v1::SimulateResponse::kSnapshotEnd);
  const v1::GasFieldChunk last = gas.Await(v1::SimulateResponse::kField).field();
  double mass = 0;
  for (const float density : last.floats()) mass += density / std::pow(kSide, 3);
  Require(std::abs(mass - 1) < 1e-5 && gas.Finish().ok(), "a blast lost mass");
}

}  // namespace theo::testing::traffic
