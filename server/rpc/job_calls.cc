// The calls of the secondary services. Each job is a plain, blocking function on its own thread.
#include <grpcpp/alarm.h>

#include <exception>
#include <memory>
#include <new>
#include <optional>
#include <system_error>
#include <thread>
#include <utility>

#include "absl/strings/str_cat.h"
#include "engine/host/affinity.h"
#include "server/rpc/gas_job.h"
#include "server/rpc/job_stream.h"
#include "server/rpc/linear_job.h"
#include "server/rpc/service.h"
#include "server/rpc/stream_call.h"

namespace theo::rpc {
namespace {

using Job = absl::Status (*)(JobStream&, const Shared&);

// An operation is in flight for as long as the job's thread runs, so the call outlives that thread
// and the poller never has to wait for it.
class JobCall : public StreamCall {
 public:
  JobCall(Job job, Poller& poller, admin::Rpc rpc, Successor successor)
      : StreamCall(poller, rpc, std::move(successor)), job_(job) {}

 private:
  void OnMessage(grpc::ByteBuffer& bytes) override {
    if (!reading()) return;
    messages_.Deliver(bytes);
    Start();
  }

  void Start() {
    if (std::exchange(started_, true)) return;
    try {
      thread_ = std::jthread([this] { messages_.End(Work()); });
      Begin(wake_);
    } catch (const std::system_error& error) {
      Abort(absl::ResourceExhaustedError(absl::StrCat("no thread for the job: ", error.what())));
      Defer();
    }
  }

  absl::Status Work() {
    host::SettleThread("job", shared().jobs.cores);
    try {
      return job_(messages_, shared());
    } catch (const std::bad_alloc&) {
      return absl::ResourceExhaustedError("the host ran out of memory (--job-memory-mib)");
    }
  }

  void OnWake() {
    if (const std::optional<absl::Status> status = messages_.Heed()) {
      if (!cut_off_) Abort(*status);
    } else {
      Begin(wake_);
    }
    Defer();
  }

  void AfterWrite() override {
    if (reading() || cut_off_) return;
    if (shared().grace_is_over && !Settled()) return CutOff();
    messages_.EndInput(shared().draining ? ShuttingDown()
                                         : absl::InvalidArgumentError("the upload has no end"));
    Start();
  }

  // Answers without waiting for the job to stop.
  void CutOff() {
    cut_off_ = true;
    messages_.Cancel();
    Abort(absl::UnavailableError("theod is shutting down, and the job outlasted --grace"));
    Defer();
  }

  std::optional<grpc::ByteBuffer> NextMessage() override {
    return cut_off_ ? std::nullopt : messages_.TakeOutput();
  }
  bool Congested() const override { return messages_.Congested(); }
  bool Settled() const override { return cut_off_ || (started_ && !wake_.in_flight); }
  void OnEnd() override { messages_.Cancel(); }

  Job job_;
  bool started_ = false;
  bool cut_off_ = false;
  grpc::Alarm alarm_;
  Operation wake_{*this, [this](bool) { OnWake(); }};
  JobStream messages_{shared().limits, shared().jobs.idle_time, [this] {
                        alarm_.Set(poller().queue(), gpr_inf_past(GPR_CLOCK_MONOTONIC), &wake_);
                      }};
  std::jthread thread_;
};

template <class Service, auto kRequest>
class JobCallOf final : public JobCall {
 public:
  JobCallOf(Service& service, Job job, Poller& poller, admin::Rpc rpc, Successor successor)
      : JobCall(job, poller, rpc, std::move(successor)), service_(service) {}

 private:
  void Request(void* tag) override {
    (service_.*kRequest)(&context(), &stream(), poller().queue(), poller().queue(), tag);
  }

  Service& service_;
};

}  // namespace

std::unique_ptr<Call> NewSolveCall(Services& services, Poller& poller, Call::Successor successor) {
  return std::make_unique<JobCallOf<LinearService, &LinearService::RequestSolve>>(
      services.linear, ServeLinearJob, poller, admin::Rpc::kSolve, std::move(successor));
}

std::unique_ptr<Call> NewSimulateCall(Services& services, Poller& poller,
                                      Call::Successor successor) {
  return std::make_unique<JobCallOf<GasService, &GasService::RequestSimulate>>(
      services.gas, ServeGasJob, poller, admin::Rpc::kSimulate, std::move(successor));
}

}  // namespace theo::rpc
