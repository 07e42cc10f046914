// `theo watch`, where the daemon answers each tick.
#include <unistd.h>

#include <algorithm>
#include <set>
#include <utility>

#include "client/cli/commands/backend_tally.h"
#include "client/cli/commands/board.h"
#include "client/cli/commands/commands.h"
#include "client/cli/commands/daemon.h"
#include "client/cli/commands/outage.h"
#include "client/cli/commands/watch_inputs.h"
#include "client/cli/commands/watch_sheets.h"
#include "client/cli/commands/wire.h"
#include "client/cli/fit/on_surface.h"
#include "client/files/table/source.h"
#include "client/files/table/status.h"
#include "client/files/table/text.h"
#include "proto/timestamps.h"
#include "theo/client.h"

namespace theo::cli {
namespace {

// Where the ticks follow the table on standard input, a blank line ends it. A byte at a time, so
// that no tick is read with it.
absl::StatusOr<files::ContractTable> LoadFromStandardInput(const std::string& file,
                                                           files::Needs needs,
                                                           const files::Assumptions& given,
                                                           files::Messages& messages) {
  std::string bytes;
  for (char c = 0; read(STDIN_FILENO, &c, 1) == 1;) {
    bytes += c;
    if ((bytes.ends_with("\n\n") || bytes.ends_with("\n\r\n")) && !files::IsBlank(bytes)) break;
  }
  auto input = files::ReadContractTable(std::move(bytes), needs, given, messages);
  return input.ok() ? std::move(input) : files::InFile(file, input.status());
}

Board::Stamp StampOf(const v1::ChainResult& result) {
  const bool solved = result.source() == v1::RESULT_SOURCE_SOLVED;
  Board::Stamp stamp = {.tick = result.tick_id(),
                        .source = solved ? "solved" : "read_off",
                        .version = result.version()};
  if (result.has_valuation_time()) stamp.valuation_time = internal::ToTime(result.valuation_time());
  return stamp;
}

class Watcher {
 public:
  Watcher(const Invocation& asked, const WatchOptions& options, const files::ContractTable& input,
          const Client& client, bool daemon_is_private, files::Messages& messages)
      : asked_(asked),
        options_(options),
        messages_(messages),
        outage_(daemon_is_private, messages),
        board_(input, asked, options, messages),
        subscription_(
            client.Subscribe({.shard = options.publish.value_or(input.book.underlyings.back()),
                              .lease = LeaseOf(options)})),
        inputs_(asked, options, input, messages, [this] { subscription_.Wake(); }) {}

  absl::Status Run() {
    THEO_RETURN_IF_ERROR(RegisterChains());
    THEO_RETURN_IF_ERROR(board_.Start());
    while (!chains_.empty()) {
      THEO_ASSIGN_OR_RETURN(const bool more_lines, SendTicks());
      if (unanswered_ == 0 && inputs_.lines().drained()) break;
      THEO_ASSIGN_OR_RETURN(const SubscriptionEvent event,
                            subscription_.Next(WaitLimit(more_lines)));
      THEO_RETURN_IF_ERROR(Handle(event));
      if (Clock::now() >= board_.next_draw()) THEO_RETURN_IF_ERROR(board_.Draw());
    }
    THEO_RETURN_IF_ERROR(board_.Draw());
    ReportFailures(board_.results().statuses, "row", messages_);
    inputs_.ReportSkippedLines();
    return absl::OkStatus();
  }

 private:
  struct Progress {
    uint64_t last_tick = 0;
    bool answered = false;
  };

  absl::Status RegisterChains() {
    THEO_ASSIGN_OR_RETURN(std::vector<v1::Registration> registrations, inputs_.Registrations());
    for (uint32_t id = 0; id < registrations.size(); ++id)
      THEO_RETURN_IF_ERROR(subscription_.Register(id, std::move(registrations[id])).status());
    chains_.resize(registrations.size());
    unanswered_ = chains_.size();
    return absl::OkStatus();
  }

  // Returns whether lines may be left. It stops now and then, so that a flood cannot keep the
  // results from being read.
  absl::StatusOr<bool> SendTicks() {
    constexpr int kLinesATurn = 1024;
    for (int i = 0; i < kLinesATurn; ++i) {
      if (options_.replay && unanswered_ > 0) return false;
      const std::optional<WatchInputs::Tick> tick = inputs_.Take();
      if (!tick) return false;
      for (const auto [id, future] : tick->targets) {
        THEO_ASSIGN_OR_RETURN(chains_[id].last_tick,
                              subscription_.TickFuture(id, future, tick->spot, Flush::kLater));
        unanswered_ += std::exchange(chains_[id].answered, false);
      }
    }
    return true;
  }

  bool served() const { return subscription_.connected() && without_room_.empty(); }

  Clock::time_point WaitLimit(bool more_lines) const {
    if (more_lines) return kNoWait;
    if (served()) return board_.next_draw();
    return std::min(board_.next_draw(), Clock::now() + std::chrono::seconds(1));
  }

  absl::Status Handle(const SubscriptionEvent& event) {
    using Kind = SubscriptionEvent::Kind;
    if (event.kind == Kind::kResponse) return Show(*event.response);
    if (event.kind == Kind::kReconnected) outage_.End();
    if (event.kind == Kind::kDisconnected) THEO_RETURN_IF_ERROR(outage_.Begin(event.cause));
    return !served() && inputs_.lines().ended() ? outage_.CheckPatience() : absl::OkStatus();
  }

  absl::Status Show(const v1::SubscribeResponse& response) {
    for (const v1::ChainError& error : response.errors()) {
      if (error.has_version() || error.has_tick_id()) return ToStatus(error.error());
      without_room_.insert(error.chain_id());
      const absl::Status cause = ToStatus(error.error());
      outage_.Linger(cause);
      messages_.Say("a chain's prices are stale until the daemon has room: ", cause.message());
    }
    for (const v1::ChainNotice& notice : response.notices()) {
      if (notice.state() == v1::SHARING_STATE_SUPERSEDED)
        messages_.Say("no longer published: ", notice.reason());
    }
    for (const v1::ChainResult& result : response.results()) {
      if (result.chain_id() >= chains_.size()) return absl::InternalError("an unknown chain came");
      const WatchedChain& chain = inputs_.chains()[result.chain_id()];
      THEO_RETURN_IF_ERROR(CheckSize(result.valuations(), chain.rows.size(), asked_.columns));
      for (size_t i = 0; i < chain.rows.size(); ++i)
        CopyEntry(result.valuations(), i, asked_.columns, board_.results(), chain.rows[i]);
      if (without_room_.erase(result.chain_id()) > 0) messages_.Say("a chain is priced again");
      Progress& progress = chains_[result.chain_id()];
      if (!progress.answered && result.tick_id() == progress.last_tick) {
        progress.answered = true;
        --unanswered_;
      }
      if (backends_.Add(result.report())) messages_.Say(backends_.Describe());
      std::vector<double> spots(result.futures().begin(), result.futures().end());
      if (spots.empty()) spots.push_back(result.spot());
      THEO_RETURN_IF_ERROR(chain.Publish(spots, StampOf(result), board_));
    }
    return absl::OkStatus();
  }

  const Invocation& asked_;
  const WatchOptions& options_;
  files::Messages& messages_;
  Outage outage_;
  Board board_;
  BackendTally backends_;
  std::vector<Progress> chains_;
  size_t unanswered_ = 0;  // Chains whose last tick has no result yet.
  std::set<uint32_t> without_room_;
  Subscription subscription_;
  WatchInputs inputs_;  // Last, as its thread wakes the subscription.
};

}  // namespace

absl::Status RunWatch(const Invocation& asked, const WatchOptions& options,
                      files::Messages& messages) {
  if (options.attach) return WatchAttached(asked, options, messages);
  THEO_ASSIGN_OR_RETURN(
      const files::ContractTable input,
      LoadPriceable(asked, files::Needs::kVols, messages,
                    asked.file == "-" ? LoadFromStandardInput : files::LoadContracts));
  THEO_ASSIGN_OR_RETURN(const Daemon daemon, Daemon::Open(asked.daemon));
  THEO_ASSIGN_OR_RETURN(const Client client, Client::Connect(daemon.connect_options()));
  if (options.sheet)
    return WatchSheets(asked, options, input, client, daemon.is_private(), messages);
  return Watcher(asked, options, input, client, daemon.is_private(), messages).Run();
}

}  // namespace theo::cli
