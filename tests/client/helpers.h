// What the client's tests share.
#pragma once

#include <gmock/gmock.h>
#include <google/protobuf/text_format.h>
#include <google/protobuf/util/message_differencer.h>
#include <gtest/gtest.h>

#include <chrono>
#include <stdexcept>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "theo/client.h"

namespace theo::testing {

// Black-Scholes for the put of PutRequest(100), to six places.
inline constexpr double kPutPrice = 4.705864;

// Long enough never to pass in a healthy run.
inline Clock::time_point Patiently() { return Clock::now() + std::chrono::seconds(60); }

// Fails the test unless there is a value.
template <class T>
T Value(absl::StatusOr<T> outcome) {
  if (!outcome.ok()) throw std::runtime_error(outcome.status().ToString());
  return *std::move(outcome);
}

template <class Message>
Message Parse(const std::string& text) {
  Message message;
  if (!google::protobuf::TextFormat::ParseFromString(text, &message)) {
    throw std::runtime_error("cannot parse " + text);
  }
  return message;
}

MATCHER_P(IsProto, text, "") {
  *result_listener << arg.ShortDebugString();
  return google::protobuf::util::MessageDifferencer::Equals(
      arg, Parse<std::remove_cvref_t<decltype(arg)>>(text));
}

MATCHER_P2(Fails, code, words, "") {
  *result_listener << arg.ToString();
  return arg.code() == code && std::string(arg.message()).find(words) != std::string::npos;
}

// `count` copies of the paper's test option, as a PriceRequest or a Registration.
template <class Message>
Message Puts(double spot, int count) {
  Message message;
  message.mutable_market()->set_spot(spot);
  message.mutable_market()->set_rate(0.05);
  message.mutable_contracts()->mutable_types()->Resize(count, v1::OPTION_TYPE_PUT);
  message.mutable_contracts()->mutable_strikes()->Resize(count, 100);
  message.mutable_contracts()->mutable_years()->Resize(count, 0.3);
  message.mutable_vols()->Resize(count, 0.25);
  return message;
}

inline v1::PriceRequest PutRequest(double spot, int count = 1) {
  return Puts<v1::PriceRequest>(spot, count);
}

inline v1::Registration PutChain(double spot, int count = 1) {
  return Puts<v1::Registration>(spot, count);
}

inline v1::Amendment NewRate(double rate) {
  v1::Amendment amendment;
  amendment.set_rate(rate);
  return amendment;
}

// Skips events of other kinds.
inline SubscriptionEvent Await(Subscription& subscription, SubscriptionEvent::Kind kind) {
  const Clock::time_point deadline = Patiently();
  while (Clock::now() < deadline) {
    SubscriptionEvent event = Value(subscription.Next(deadline));
    if (event.kind == kind) return event;
  }
  throw std::runtime_error("the event never came");
}

// Skips results of earlier ticks or versions.
inline v1::ChainResult AwaitResult(Subscription& subscription, std::uint64_t tick_id,
                                   std::uint64_t version = 0) {
  while (true) {
    const SubscriptionEvent event = Await(subscription, SubscriptionEvent::Kind::kResponse);
    for (const v1::ChainResult& result : event.response->results()) {
      if (result.tick_id() >= tick_id && result.version() >= version) return result;
    }
  }
}

}  // namespace theo::testing
