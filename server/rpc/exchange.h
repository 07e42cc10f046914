// One request that is solved and answered, on a unary call or a stream.
#pragma once

#include <algorithm>
#include <optional>
#include <type_traits>
#include <utility>

#include "engine/host/status_macros.h"
#include "server/rpc/callback_task.h"
#include "server/rpc/decode.h"
#include "server/rpc/encode.h"
#include "server/rpc/poller.h"

namespace theo::rpc {

// Destroying it cancels the solve.
template <class Request, class Response>
class Exchange {
 public:
  Request& request() { return request_; }
  Response& response() { return response_; }

  // Unless it returns an error, `answer` is called later, with OK once the response is whole.
  absl::Status Start(Poller& poller, dispatch::Time arrival, dispatch::Time call_deadline,
                     CallbackTask::Callback answer) {
    THEO_ASSIGN_OR_RETURN(pricing::Request decoded, Decode(request_, poller.shared().limits));
    out_ = Allot(decoded, response_);
    task_.emplace(pricing::Job(std::move(decoded), out_), arrival,
                  std::min(call_deadline, DecodeDeadline(request_.deadline(), arrival)),
                  [this, &poller, answer = std::move(answer)](const absl::Status& status) {
                    if (status.ok()) Complete(poller.shared());
                    answer(status);
                  });
    return poller.dispatcher().Submit(*task_, request_.market().underlying());
  }

 private:
  void Complete(Shared& shared) {
    shared.metrics.ObserveSolve(task_->report(), out_.statuses);
    response_.set_request_id(request_.request_id());
    Encode(task_->report(), shared.degraded(), *response_.mutable_report());
    if constexpr (std::is_same_v<Request, v1::ScenarioRequest>) {
      AddTotals(request_, task_->job().request(), out_, response_);
    }
  }

  Request request_;
  Response response_;
  pricing::Valuations out_;
  std::optional<CallbackTask> task_;
};

}  // namespace theo::rpc
