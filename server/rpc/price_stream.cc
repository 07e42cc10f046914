// PricingService.PriceStream.
#include <deque>
#include <list>
#include <memory>
#include <optional>
#include <utility>

#include "server/rpc/exchange.h"
#include "server/rpc/service.h"
#include "server/rpc/stream_call.h"

namespace theo::rpc {
namespace {

// With this much unsent, a client that does not read is not read either.
constexpr size_t kMaxUnsentMessages = 256;
constexpr size_t kMaxUnsentBytes = 16 << 20;

class PriceStream final : public StreamCall {
 public:
  PriceStream(PricingService& service, Poller& poller, Successor successor)
      : StreamCall(poller, admin::Rpc::kPriceStream, std::move(successor)), service_(service) {}

 private:
  using Exchanges = std::list<Exchange<v1::PriceRequest, v1::PriceResponse>>;

  void Request(void* tag) override {
    service_.RequestPriceStream(&context(), &stream(), poller().queue(), poller().queue(), tag);
  }

  void OnMessage(grpc::ByteBuffer& bytes) override {
    v1::PriceStreamRequest message;
    // A message that cannot be read has no request id to answer.
    if (const absl::Status parsed = Parse(bytes, shared().limits, message); !parsed.ok())
      return Abort(parsed);
    const auto exchange = open_.emplace(open_.end());
    if (!message.has_price())
      return Answer(exchange, absl::InvalidArgumentError("price is missing"));
    exchange->request().Swap(message.mutable_price());
    const absl::Status status = exchange->Start(
        poller(), event_time(), dispatch::Time::max(),
        [this, exchange](const absl::Status& outcome) { Answer(exchange, outcome); });
    if (!status.ok()) Answer(exchange, status);
  }

  void Answer(Exchanges::iterator exchange, const absl::Status& status) {
    v1::PriceStreamResponse message;
    message.set_request_id(exchange->request().request_id());
    if (status.ok()) {
      message.mutable_price()->Swap(&exchange->response());
      PackStatuses(*message.mutable_price()->mutable_valuations());
    } else {
      Encode(status, *message.mutable_error());
    }
    unsent_bytes_ += unsent_.emplace_back(Serialize(message)).Length();
    urgent_ |= !absl::IsResourceExhausted(status);
    open_.erase(exchange);
    Count(status);
    Defer();
  }

  // A packet costs more than the rest of a refusal, so a turn's refusals share one.
  std::optional<grpc::ByteBuffer> NextMessage() override {
    if (unsent_.empty() || (yielding() && !urgent_)) return std::nullopt;
    std::optional<grpc::ByteBuffer> message(std::in_place);
    message->Swap(&unsent_.front());
    unsent_.pop_front();
    unsent_bytes_ -= message->Length();
    urgent_ = !unsent_.empty();
    return message;
  }

  bool HasMore() const override { return !unsent_.empty(); }
  bool Congested() const override {
    return unsent_.size() >= kMaxUnsentMessages || unsent_bytes_ >= kMaxUnsentBytes;
  }
  bool Settled() const override { return open_.empty() && unsent_.empty(); }
  void OnEnd() override { open_.clear(); }

  PricingService& service_;
  Exchanges open_;
  std::deque<grpc::ByteBuffer> unsent_;
  size_t unsent_bytes_ = 0;
  bool urgent_ = false;  // Whether unsent_ holds a price, or follows a write that gRPC holds back.
};

}  // namespace

std::unique_ptr<Call> NewPriceStream(Services& services, Poller& poller,
                                     Call::Successor successor) {
  return std::make_unique<PriceStream>(services.pricing, poller, std::move(successor));
}

}  // namespace theo::rpc
