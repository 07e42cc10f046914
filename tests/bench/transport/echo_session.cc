#include "tests/bench/transport/echo_session.h"

#include <grpcpp/create_channel.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/security/credentials.h>

#include <algorithm>
#include <deque>
#include <vector>

#include "theo/v1/valuation.pb.h"

namespace theo::bench {
namespace {

constexpr std::size_t kMaxUnsent = 4096;

std::shared_ptr<grpc::Channel> MakeChannel(const std::string& address) {
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(-1);
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  return grpc::CreateCustomChannel(address, grpc::InsecureChannelCredentials(), arguments);
}

// It shares no code with the client library, so that the library's cost counts against the daemon.
class EchoSession : public probe::Session {
 public:
  EchoSession(const std::string& address, std::size_t request_bytes, std::size_t reply_bytes,
              std::size_t arrivals_per_message)
      : request_bytes_(request_bytes),
        reply_bytes_(reply_bytes),
        arrivals_per_message_(arrivals_per_message),
        zeros_(request_bytes * arrivals_per_message),
        stream_(grpc::GenericStub(MakeChannel(address))
                    .PrepareCall(&context_, "/Echo/Stream", &queue_)) {}

  ~EchoSession() override {
    context_.TryCancel();
    queue_.Shutdown();
    void* tag = nullptr;
    bool ok = false;
    while (queue_.Next(&tag, &ok)) {
    }
  }

  // One uncounted round trip, as a subscription has for its registration.
  absl::Status Prepare() override {
    stream_->StartCall(&writing_);
    absl::Status status = Send({.offset = Clock::duration::min()});
    const absl::StatusOr<bool> answered = Receive(Clock::now() + std::chrono::seconds(10));
    status.Update(answered.status());
    if (status.ok() && !*answered) return absl::UnavailableError("the echo does not answer");
    return status;
  }

  bool CanSend() const override { return unsent_ < kMaxUnsent; }

  absl::Status Send(const probe::Arrival& arrival) override {
    awaited_.push_back(arrival);
    ++unsent_;
    return absl::OkStatus();
  }

  absl::StatusOr<bool> Receive(Clock::time_point deadline) override {
    do {
      Post();
      void* tag = nullptr;
      bool ok = false;
      if (queue_.AsyncNext(&tag, &ok, gpr_time_0(GPR_CLOCK_MONOTONIC)) ==
          grpc::CompletionQueue::TIMEOUT) {
        continue;
      }
      if (!ok) return absl::UnavailableError("the echo ended its stream");
      *static_cast<bool*>(tag) = false;
      if (tag == &reading_) return OnReply(Clock::now());
    } while (Clock::now() < deadline);
    return false;
  }

 private:
  void Post() {
    if (!writing_ && unsent_ > 0) {
      const std::size_t count = std::min(unsent_, arrivals_per_message_);
      const grpc::Slice request(zeros_.data(), count * request_bytes_, grpc::Slice::STATIC_SLICE);
      writing_ = true;
      unsent_ -= count;
      stream_->Write(grpc::ByteBuffer(&request, 1), &writing_);
    }
    if (!reading_) {
      reading_ = true;
      reply_.Clear();
      stream_->Read(&reply_, &reading_);
    }
  }

  absl::StatusOr<bool> OnReply(Clock::time_point now) {
    std::size_t count = reply_.Length() / reply_bytes_;
    if (count == 0 || count > awaited_.size() || reply_.Length() % reply_bytes_ != 0) {
      return absl::DataLossError("the echo's reply has the wrong size");
    }
    for (; count > 0; --count, awaited_.pop_front()) {
      RecordAnswer(awaited_.front(), now);
      RecordResult(awaited_.front(), now, v1::SolveReport::default_instance());
    }
    return true;
  }

  const std::size_t request_bytes_;
  const std::size_t reply_bytes_;
  const std::size_t arrivals_per_message_;
  const std::vector<char> zeros_;
  grpc::CompletionQueue queue_;
  grpc::ClientContext context_;
  const std::unique_ptr<grpc::GenericClientAsyncReaderWriter> stream_;
  grpc::ByteBuffer reply_;
  std::deque<probe::Arrival> awaited_;
  std::size_t unsent_ = 0;
  // Each flag is also its operation's tag. Starting the call counts as a write.
  bool writing_ = true;
  bool reading_ = false;
};

}  // namespace

std::unique_ptr<probe::Session> MakeEchoSession(const std::string& address,
                                                std::size_t request_bytes, std::size_t reply_bytes,
                                                std::size_t arrivals_per_message) {
  return std::make_unique<EchoSession>(address, request_bytes, reply_bytes, arrivals_per_message);
}

}  // namespace theo::bench
