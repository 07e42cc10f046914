#include "server/pricing/own_chain.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "engine/base/status.h"
#include "proto/amendment.h"
#include "server/pricing/encode.h"

namespace theo::rpc {
namespace {

constexpr size_t kMostWaiting = 256;
constexpr size_t kMostSuperseded = 1024;

// Whether the older holds only quotes, and perhaps their time, all of which the newer replaces.
bool Supersedes(const v1::Amendment& newer, const v1::Amendment& older) {
  if (!newer.has_quotes() || !older.has_quotes()) return false;
  std::vector<const google::protobuf::FieldDescriptor*> fields;
  v1::Amendment::GetReflection()->ListFields(older, &fields);
  return fields.size() == (older.has_valuation_time() && newer.has_valuation_time() ? 2 : 1);
}

}  // namespace

OwnChain::OwnChain(const Stream& stream, uint32_t id)
    : stream_(stream),
      id_(id),
      chain_(stream.engine.NewChain([this] { OnReady(); }, stream.account)) {}

absl::Status OwnChain::Update(v1::ChainUpdate& message, Clock::time_point arrival) {
  Change change = {.version = message.version(),
                   .arrival = arrival,
                   .registers = message.has_registration(),
                   .has_contracts = internal::HasContracts(message),
                   .futures = message.registration().futures_size(),
                   .ticks_before = ticks_,
                   .now = absl::Now()};
  if (RegistrationAhead() == nullptr) change.spots = given_spots_;
  if (!preparing_) return Start(change, message);
  change.message = std::move(message);
  return Wait(std::move(change));
}

absl::Status OwnChain::Wait(Change change) {
  THEO_ASSIGN_OR_RETURN(change.room,
                        stream_.fitters.Reserve(*stream_.account, change.message.ByteSizeLong()));
  if (!waiting_.empty() && waiting_.back().superseded.size() < kMostSuperseded &&
      Supersedes(change.message.amendment(), waiting_.back().message.amendment())) {
    change.superseded = std::move(waiting_.back().superseded);
    change.superseded.push_back(waiting_.back().version);
    waiting_.pop_back();
  }
  if (waiting_.size() == kMostWaiting)
    return absl::ResourceExhaustedError(absl::StrCat(kMostWaiting, " updates wait for a fit"));
  waiting_.push_back(std::move(change));
  return absl::OkStatus();
}

absl::Status OwnChain::Start(Change& change, v1::ChainUpdate& message) {
  if (!change.registers && !inputs_)
    return absl::NotFoundError(absl::StrCat("chain ", id_, " is not registered"));
  if (!change.has_contracts && message.contracts_version() > contracts_version_)
    return absl::FailedPreconditionError("this is for new contracts, which were refused");
  THEO_ASSIGN_OR_RETURN(Registration inputs, change.registers
                                                 ? Registration(*message.mutable_registration())
                                                 : inputs_->Amended(*message.mutable_amendment()));
  if (!inputs.needs_surface()) return Commit(change, std::move(inputs));

  THEO_RETURN_IF_ERROR(inputs.CheckSourceOfVols());
  if (change.room == nullptr) {
    THEO_ASSIGN_OR_RETURN(
        change.room, stream_.fitters.Reserve(*stream_.account, inputs.contracts().ByteSizeLong()));
  }
  if (change.registers) change.spots = internal::SpotsOf(inputs.head());
  if (change.spots.empty()) change.spots = given_spots_;
  change.has_quotes = inputs.has_new_quotes();
  if (change.has_quotes) THEO_RETURN_IF_ERROR(inputs.StampQuotes(change.spots, change.now));
  const auto work = std::make_shared<SurfaceWork>(
      SurfaceWork{std::move(inputs),
                  change.spots,
                  stream_.settings.limits,
                  {.arrival = change.arrival, .account = stream_.account}});
  ticket_ = stream_.fitters.Submit(
      *stream_.account, stream_.poller, std::bind_front(&SurfaceWork::Run, work),
      [this, work](const absl::Status& status) { OnPrepared(status, *work); });
  preparing_ = std::move(change);
  return absl::OkStatus();
}

void OwnChain::OnPrepared(const absl::Status& status, SurfaceWork& work) {
  const Change change = std::exchange(preparing_, std::nullopt).value();
  const absl::Status outcome = status.ok() ? Commit(change, std::move(work.inputs)) : status;
  if (!outcome.ok()) {
    Refuse(change, outcome);
  } else if (work.fit) {
    // A reader of sheets needs them round its own spot.
    const Registration& inputs = inputs_.value();
    const bool ticks = change.has_quotes && !inputs.head().sheets();
    for (uint32_t future = 0; ticks && future < work.spots.size(); ++future) {
      // A tick that was given before an amendment may come after it, in the same message.
      const bool overtaken = given_spots_[future] != inputs.quoted_at().spots[future] ||
                             (change.registers && TickedSince(change, future));
      if (overtaken || work.spots[future] == chain_.spots()[future]) continue;
      chain_.TickFuture(future, work.spots[future], chain_.tick_id(), change.arrival).IgnoreError();
    }
    work.fit->set_chain_id(id_);
    work.fit->set_version(change.version);
    unsent_fit_ = std::move(work.fit);
  }
  while (!preparing_ && !waiting_.empty()) {
    Change next = std::move(waiting_.front());
    waiting_.pop_front();
    v1::ChainUpdate message = std::move(next.message);
    if (const absl::Status started = Start(next, message); !started.ok()) Refuse(next, started);
  }
  if (!preparing_) late_ticks_.clear();
  stream_.on_ready(id_);
}

void OwnChain::Refuse(const Change& change, const absl::Status& status) const {
  for (const uint64_t version : change.superseded) stream_.on_refusal(id_, version, status);
  stream_.on_refusal(id_, change.version, status);
}

absl::Status OwnChain::Commit(const Change& change, Registration inputs) {
  THEO_ASSIGN_OR_RETURN(ChainInputs decoded, inputs.Decode(change.version, stream_.settings.limits,
                                                           stream_.settings.slice_age));
  THEO_RETURN_IF_ERROR(change.registers ? Reset(change, inputs.head(), std::move(decoded))
                                        : chain_.Update(std::move(decoded), change.arrival));
  inputs_ = std::move(inputs);
  if (change.has_contracts) contracts_version_ = change.version;
  awaits_sheets_ = true;
  return absl::OkStatus();
}

absl::Status OwnChain::Reset(const Change& change, const v1::Registration& head,
                             ChainInputs inputs) {
  const auto reset = [&] {
    return chain_.Reset(std::move(inputs), head.tick_id(), change.arrival);
  };
  if (!head.has_publication()) {
    THEO_RETURN_IF_ERROR(reset());
    publisher_.reset();
  } else if (publisher_ != nullptr &&
             inputs_.value().head().publication().name() == head.publication().name()) {
    THEO_RETURN_IF_ERROR(publisher_->Claim(stream_.publications, head.publication(), reset));
  } else {
    auto publisher =
        std::make_unique<Publications::Publisher>(stream_.poller, stream_.lease, [this] {
          may_be_superseded_ = true;
          stream_.on_ready(id_);
        });
    THEO_RETURN_IF_ERROR(publisher->Claim(stream_.publications, head.publication(), reset));
    publisher_ = std::move(publisher);
  }
  registered_version_ = change.version;
  unsent_.reset();
  unsent_fit_.reset();
  feed_.Forget();
  // The ticks that came after it, under the id of the last.
  const auto last = std::ranges::max_element(late_ticks_, {},
                                             [](const auto& entry) { return entry.second.number; });
  for (const auto& [future, tick] : late_ticks_) {
    if (TickedSince(change, future))
      chain_.TickFuture(future, tick.spot, last->second.id, change.arrival).IgnoreError();
  }
  given_spots_.assign(chain_.spots().begin(), chain_.spots().end());
  return absl::OkStatus();
}

const OwnChain::Change* OwnChain::RegistrationAhead() const {
  const auto last =
      std::find_if(waiting_.rbegin(), waiting_.rend(), std::mem_fn(&Change::registers));
  if (last != waiting_.rend()) return &*last;
  return preparing_ && preparing_->registers ? &*preparing_ : nullptr;
}

bool OwnChain::TickedSince(const Change& change, uint32_t future) const {
  const auto found = late_ticks_.find(future);
  return found != late_ticks_.end() && found->second.number > change.ticks_before;
}

absl::Status OwnChain::Tick(const v1::Tick& tick, Clock::time_point arrival) {
  if (!tick.has_spot()) return absl::InvalidArgumentError("the tick's spot is missing");
  absl::Status status = chain_.TickFuture(tick.future(), tick.spot(), tick.tick_id(), arrival);
  // A registration that is yet to be accepted may take a tick that the chain as it stands cannot.
  if (const Change* ahead = RegistrationAhead()) {
    THEO_RETURN_IF_ERROR(base::CheckPositive(tick.spot(), "the tick's spot"));
    if (std::cmp_greater_equal(tick.future(), std::max(ahead->futures, 1))) {
      return base::Invalid("the tick is for future ", tick.future(), ", and the chain has ",
                           ahead->futures, " futures");
    }
  } else if (!status.ok()) {
    return status;
  }
  ++ticks_;
  if (status.ok()) given_spots_[tick.future()] = tick.spot();
  if (preparing_) late_ticks_[tick.future()] = {ticks_, tick.tick_id(), tick.spot()};
  if (publisher_ != nullptr && !awaits_sheets_)
    publisher_->Post(nullptr, chain_.tick_id(), chain_.spots());
  return absl::OkStatus();
}

// Sheets are taken at once, so that a publisher who reads slowly holds up nobody else.
void OwnChain::OnReady() {
  if (std::shared_ptr<const ChainSheets> sheets = chain_.TakeSheets()) {
    awaits_sheets_ = false;
    if (publisher_ != nullptr) publisher_->Post(sheets, chain_.tick_id(), chain_.spots());
    if (inputs_.value().head().sheets()) unsent_ = std::move(sheets);
  }
  stream_.on_ready(id_);
}

size_t OwnChain::Send(Outbox& outbox) {
  if (std::exchange(may_be_superseded_, false) && publisher_ != nullptr &&
      publisher_->superseded()) {
    publisher_.reset();
    v1::ChainNotice& notice = *outbox.fields().add_notices();
    notice.set_chain_id(id_);
    notice.set_version(registered_version_);
    notice.set_state(v1::SHARING_STATE_SUPERSEDED);
    notice.set_reason("another stream has taken the name");
  }
  if (unsent_fit_) *outbox.fields().add_fits() = *std::exchange(unsent_fit_, std::nullopt);
  if (unsent_ != nullptr)
    return feed_.Send(id_, std::move(unsent_), chain_.tick_id(), chain_.spots(), outbox);

  v1::ChainResult* message = nullptr;
  const auto result = chain_.Take([&](size_t size, const Columns& columns) {
    message = outbox.fields().add_results();
    return Allot(columns, size, *message->mutable_valuations());
  });
  if (message == nullptr) return 0;
  message->set_chain_id(id_);
  Encode(result.value().value(), *message);
  const size_t options = message->valuations().statuses_size();
  PackStatuses(*message->mutable_valuations());
  return options;
}

}  // namespace theo::rpc
