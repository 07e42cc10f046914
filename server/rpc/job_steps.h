// The steps that linear and gas jobs have in common.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "engine/host/status_macros.h"
#include "server/rpc/job_stream.h"
#include "server/rpc/shared.h"

namespace theo::rpc {

// Takes the job's memory from the budget, and tells the client to go on.
template <class Response>
absl::StatusOr<std::unique_ptr<jobs::JobQueue::Ticket>> Accept(double bytes, JobStream& stream,
                                                               const Shared& shared) {
  THEO_ASSIGN_OR_RETURN(auto ticket, shared.jobs.queue.Admit(bytes));
  Response response;
  response.mutable_accepted();
  THEO_RETURN_IF_ERROR(stream.Write(response));
  return ticket;
}

// Null where there is none, or it has failed.
inline const JobGpu* UsableGpu(const Shared& shared) {
  return shared.degraded() ? nullptr : shared.jobs.gpu;
}

// Runs `work` in the job's turn. A fault that it leaves on the card degrades the daemon, which
// might otherwise not price for a long time and call itself healthy.
template <class Response>
absl::Status TakeTurn(JobStream& stream, const Shared& shared,
                      const std::function<absl::Status()>& work) {
  const auto tell = [&stream](int ahead) {
    Response response;
    response.mutable_queued()->set_jobs_ahead(ahead);
    stream.Write(response).IgnoreError();  // A failed write stops the job.
  };
  return shared.jobs.queue.Run(stream.stop(), tell, [&] {
    absl::Status status = work();
    if (const JobGpu* gpu = UsableGpu(shared)) {
      if (const absl::Status fault = gpu->check(); !fault.ok()) shared.lanes.Degrade(fault);
    }
    return status;
  });
}

inline std::string WithNote(const std::string& detail, const std::string& note) {
  return absl::StrCat(detail, detail.empty() ? "" : "; ", note);
}

// `detail`, followed by the reason why a job that might have had the GPU did not.
inline std::string WithCpuReason(const std::string& detail, const Shared& shared) {
  const std::string why = shared.degraded() ? "the GPU has failed" : shared.jobs.why_no_gpu;
  return why.empty() ? detail : WithNote(detail, "it ran on the CPU, as " + why);
}

}  // namespace theo::rpc
