// Clients, good and bad, for the tests, the stress benchmark and the soak. Whatever should not
// happen, a wrong price above all, throws.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <stdexcept>
#include <string>
#include <utility>

#include "theo/client.h"

namespace theo::testing::traffic {

void Require(bool holds, const std::string& what);

template <class T>
T Must(absl::StatusOr<T> outcome) {
  if (!outcome.ok()) throw std::runtime_error(outcome.status().ToString());
  return *std::move(outcome);
}

// Long enough never to pass in a healthy run.
inline Clock::time_point Patience() { return Clock::now() + std::chrono::seconds(60); }

Client Connect(const std::string& address);

// European puts of varied strikes, so that the closed form can check each price.
v1::PriceRequest Puts(int count, double spot = 100, const std::string& underlying = "");
v1::PriceRequest PrecisePuts(int count, double spot = 100, const std::string& underlying = "");
v1::Registration Chain(int count, double spot = 100, const std::string& underlying = "");

// Precise Americans: small to send and dear to solve. AreRight cannot check them.
v1::PriceRequest DearPuts(int count, const std::string& underlying);

// Cheap to solve, with an answer of 49 bytes an option.
v1::PriceRequest WordyPuts(int count);

void SetTimeout(v1::PriceRequest& request, std::chrono::microseconds timeout);

// Whether these are the prices of Puts(count, spot).
bool AreRight(const v1::Valuations& valuations, int count, double spot);

// Prices Puts(count, spot) and checks them.
v1::SolveReport PriceAndCheck(const Client& client, int count = 50, double spot = 100);

// The result of that tick or a later one, checked as Chain(count).
v1::ChainResult AwaitTick(Subscription& subscription, uint64_t tick_id, int count);

// Registers Chain(count) under each id up to `chains`, and checks the first result of each.
void RegisterChains(Subscription& subscription, int chains, int count);

// Requests on one stream, each of which must get exactly one answer, with its own prices.
class Pipeline {
 public:
  explicit Pipeline(const Client& client) : stream_(client.OpenPriceStream()) {}

  // `request` is one of the kinds above.
  void Send(v1::PriceRequest request);

  // Takes one answer.
  v1::PriceStreamResponse Receive();

  // Takes all that are due.
  void Settle();

  size_t unanswered() const { return open_.size(); }
  int priced() const { return priced_; }
  int refused(absl::StatusCode code) { return refused_[code]; }
  PriceStream& stream() { return stream_; }

 private:
  PriceStream stream_;
  std::map<uint64_t, std::pair<int, double>> open_;  // Count and spot by request id.
  uint64_t next_id_ = 1;
  int priced_ = 0;
  std::map<absl::StatusCode, int> refused_;
};

// Sends up to `count` copies, taking no answer, until the daemon has read none for `quiet`. Returns
// how many it sent. The connection stays alive, as another call on it keeps gRPC turning.
int SendWithoutReading(const Client& client, PriceStream& stream, const v1::PriceRequest& request,
                       int count, std::chrono::milliseconds quiet);

// Makes each kind of call through a connection to a unix socket that is cut after `bytes`. Returns
// whether the cut came before they were done.
bool VanishAfter(const std::string& address, int64_t bytes);

// Begins each kind of call, and cancels it after `delay`.
void CancelAfter(const Client& client, std::chrono::microseconds delay);

}  // namespace theo::testing::traffic
