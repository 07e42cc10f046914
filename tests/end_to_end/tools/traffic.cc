#include "tests/end_to_end/tools/traffic.h"

#include <array>
#include <cmath>
#include <numbers>
#include <set>

#include "tests/end_to_end/tools/relay.h"

namespace theo::testing::traffic {
namespace {

constexpr double kRate = 0.05;
constexpr double kYears = 0.3;
constexpr double kVol = 0.25;
constexpr int kStrikes = 17;
constexpr double kTolerance = 3e-5;  // Of max(spot, strike).

double Strike(int index) { return 84 + 2 * (index % kStrikes); }

double BlackScholesPut(double spot, double strike) {
  const auto normal = [](double x) { return std::erfc(-x / std::numbers::sqrt2) / 2; };
  const double width = kVol * std::sqrt(kYears);
  const double d1 = (std::log(spot / strike) + kRate * kYears) / width + width / 2;
  return strike * std::exp(-kRate * kYears) * normal(width - d1) - spot * normal(-d1);
}

template <class Message>
Message Fill(int count, double spot, const std::string& underlying) {
  Message message;
  message.mutable_market()->set_underlying(underlying);
  message.mutable_market()->set_spot(spot);
  message.mutable_market()->set_rate(kRate);
  v1::Contracts& contracts = *message.mutable_contracts();
  contracts.mutable_types()->Resize(count, v1::OPTION_TYPE_PUT);
  contracts.mutable_years()->Resize(count, kYears);
  for (int i = 0; i < count; ++i) contracts.add_strikes(Strike(i));
  message.mutable_vols()->Resize(count, kVol);
  return message;
}

// Checks each result until `wanted` says that it was the last.
void AwaitResults(Subscription& subscription, int count,
                  const std::function<bool(const v1::ChainResult&)>& wanted) {
  for (const Clock::time_point deadline = Patience(); Clock::now() < deadline;) {
    const SubscriptionEvent event = Must(subscription.Next(deadline));
    if (event.response == nullptr) continue;
    for (const v1::ChainError& error : event.response->errors())
      Require(false, error.error().message());
    for (const v1::ChainResult& result : event.response->results()) {
      Require(AreRight(result.valuations(), count, result.spot()), "a chain has a wrong price");
      if (wanted(result)) return;
    }
  }
  Require(false, "a chain's result never came");
}

}  // namespace

void Require(bool holds, const std::string& what) {
  if (!holds) throw std::runtime_error(what);
}

Client Connect(const std::string& address) { return Must(Client::Connect({.address = address})); }

v1::PriceRequest Puts(int count, double spot, const std::string& underlying) {
  return Fill<v1::PriceRequest>(count, spot, underlying);
}

v1::PriceRequest PrecisePuts(int count, double spot, const std::string& underlying) {
  v1::PriceRequest request = Puts(count, spot, underlying);
  request.mutable_settings()->set_accuracy(v1::ACCURACY_PRECISE);
  return request;
}

v1::Registration Chain(int count, double spot, const std::string& underlying) {
  return Fill<v1::Registration>(count, spot, underlying);
}

v1::PriceRequest DearPuts(int count, const std::string& underlying) {
  v1::PriceRequest request = PrecisePuts(count, 100, underlying);
  request.mutable_contracts()->mutable_styles()->Resize(count, v1::EXERCISE_STYLE_AMERICAN);
  return request;
}

v1::PriceRequest WordyPuts(int count) {
  v1::PriceRequest request = Puts(count);
  request.mutable_settings()->set_method(v1::METHOD_CLOSED_FORM);
  for (int column = v1::COLUMN_PRICE; column <= v1::COLUMN_RHO; ++column) {
    request.add_columns(static_cast<v1::Column>(column));
  }
  return request;
}

void SetTimeout(v1::PriceRequest& request, std::chrono::microseconds timeout) {
  google::protobuf::Duration& duration = *request.mutable_deadline()->mutable_timeout();
  duration.set_seconds(timeout.count() / 1'000'000);
  duration.set_nanos(static_cast<int32_t>(timeout.count() % 1'000'000 * 1000));
}

bool AreRight(const v1::Valuations& valuations, int count, double spot) {
  if (valuations.prices_size() != count || valuations.statuses_size() != count) return false;
  std::array<double, kStrikes> exact{};
  for (int i = 0; i < count; ++i) {
    if (i < kStrikes) exact[i] = BlackScholesPut(spot, Strike(i));
    const double error = std::abs(valuations.prices(i) - exact[i % kStrikes]);
    if (!(error <= kTolerance * std::max(spot, Strike(i)))) return false;
  }
  return true;
}

v1::SolveReport PriceAndCheck(const Client& client, int count, double spot) {
  const v1::PriceResponse response = Must(client.Price(Puts(count, spot), Patience()));
  Require(AreRight(response.valuations(), count, spot), "a call has a wrong price");
  return response.report();
}

v1::ChainResult AwaitTick(Subscription& subscription, uint64_t tick_id, int count) {
  v1::ChainResult last;
  AwaitResults(subscription, count, [&](const v1::ChainResult& result) {
    last = result;
    return result.tick_id() >= tick_id;
  });
  return last;
}

void RegisterChains(Subscription& subscription, int chains, int count) {
  for (int id = 0; id < chains; ++id) {
    Must(subscription.Register(id, Chain(count, 90 + id % 20, std::to_string(id))));
  }
  std::set<uint32_t> answered;
  AwaitResults(subscription, count, [&](const v1::ChainResult& result) {
    Require(result.spot() == 90 + result.chain_id() % 20, "a chain has another's spot");
    answered.insert(result.chain_id());
    return std::ssize(answered) == chains;
  });
}

void Pipeline::Send(v1::PriceRequest request) {
  request.set_request_id(next_id_++);
  open_[request.request_id()] = {request.vols_size(), request.market().spot()};
  const absl::Status sent = stream_.Send(request);
  Require(sent.ok(), sent.ToString());
}

v1::PriceStreamResponse Pipeline::Receive() {
  const v1::PriceStreamResponse* answer = Must(stream_.Receive(Patience()));
  Require(answer != nullptr, "a request was never answered");
  const auto asked = open_.extract(answer->request_id());
  Require(!asked.empty(), "an answer came for no open request");
  if (answer->has_error()) {
    ++refused_[ToStatus(answer->error()).code()];
  } else {
    const auto [count, spot] = asked.mapped();
    Require(AreRight(answer->price().valuations(), count, spot), "a stream has a wrong price");
    ++priced_;
  }
  return *answer;
}

void Pipeline::Settle() {
  while (!open_.empty()) Receive();
}

int SendWithoutReading(const Client& client, PriceStream& stream, const v1::PriceRequest& request,
                       int count, std::chrono::milliseconds quiet) {
  // Only Send moves the stream on, so one that waits is prodded with an empty request.
  const v1::PriceRequest prod = Puts(0);
  int sent = 0;
  size_t written = 0;
  for (Clock::time_point progress = Clock::now();
       sent < count && Clock::now() - progress < quiet;) {
    const bool backed_up = stream.unsent() > 0;
    Require(stream.Send(backed_up ? prod : request).ok(), "the stream broke");
    sent += backed_up ? 0 : 1;
    Require(client.CheckHealth(Patience()).ok(), "health did not answer");
    const size_t now_written = stream.unanswered() - stream.unsent();
    if (std::exchange(written, now_written) != now_written) progress = Clock::now();
  }
  return sent;
}

bool VanishAfter(const std::string& address, int64_t bytes) {
  Relay relay(address);
  relay.CutAfter(bytes);
  const absl::StatusOr<Client> client = Client::Connect({.address = relay.address()});
  if (!client.ok() || !client->Price(Puts(100), Patience()).ok()) return true;
  Subscription subscription = client->Subscribe();
  PriceStream stream = client->OpenPriceStream();
  if (!subscription.Register(1, Chain(100)).ok() || !stream.Send(PrecisePuts(100)).ok())
    return true;
  const absl::StatusOr<SubscriptionEvent> event = subscription.Next(Patience());
  return !event.ok() || event->response == nullptr || !stream.Receive(Patience()).ok();
}

void CancelAfter(const Client& client, std::chrono::microseconds delay) {
  client.Price(PrecisePuts(60), Clock::now() + delay).IgnoreError();
  PriceStream stream = client.OpenPriceStream();
  for (const int count : {1, 60, 2000}) stream.Send(PrecisePuts(count)).IgnoreError();
  Subscription subscription = client.Subscribe();
  Must(subscription.Register(1, Chain(500)));
  Must(subscription.Tick(1, 120));
  stream.Receive(Clock::now() + delay).IgnoreError();
  subscription.Next(Clock::now() + delay).IgnoreError();
}

}  // namespace theo::testing::traffic
