// Linear and gas jobs, message by message, so that a test can break the rules. Whatever should not
// happen throws.
#pragma once

#include <grpcpp/client_context.h>
#include <grpcpp/support/sync_stream.h>

#include <memory>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "theo/v1/gas.pb.h"
#include "theo/v1/linear.pb.h"

namespace theo::testing::traffic {

// One call, on a connection of its own. Destroying it cancels the call.
template <class Request, class Response>
class RawJob {
 public:
  explicit RawJob(const std::string& address);
  RawJob(const RawJob&) = delete;
  RawJob& operator=(const RawJob&) = delete;
  ~RawJob();

  // A message to a call that has ended is dropped: Finish says why.
  void Send(const Request& message) { stream_->Write(message); }
  void Send(const std::string& text_format);
  void CloseUpload() { stream_->WritesDone(); }

  // Reads up to the next message of that kind.
  Response Await(typename Response::PartCase part);

  // Reads to the end.
  absl::Status Finish();

  const std::vector<Response>& received() const { return received_; }

 private:
  grpc::ClientContext context_;
  std::unique_ptr<grpc::ClientReaderWriter<Request, Response>> stream_;
  std::vector<Response> received_;
};

using LinearJob = RawJob<v1::SolveRequest, v1::SolveResponse>;
using GasJob = RawJob<v1::SimulateRequest, v1::SimulateResponse>;

// Uploads a dense system on which BiCG takes at least `size` iterations: the second difference,
// with b the first unit vector. Its solution is x[i] = (size - i) / (size + 1).
void SendSecondDifference(LinearJob& job, int size, v1::LinearMethod method);

// The setup of a blast in a closed cube, as text. `more_case` and `more_setup` add fields.
std::string BlastSetup(int side, const std::string& more_case, const std::string& more_setup = "");

// A blast that runs until it is cancelled. Returns once it has taken a step.
std::unique_ptr<GasJob> StartEndlessBlast(const std::string& address, int side);

// Runs a small job of each kind and checks the answers.
void RunSmallJobs(const std::string& address);

}  // namespace theo::testing::traffic
