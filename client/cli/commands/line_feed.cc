#include "client/cli/commands/line_feed.h"

#include <poll.h>
#include <unistd.h>

#include <cerrno>
#include <string_view>
#include <utility>

namespace theo::cli {
namespace {

constexpr size_t kMaxLines = 4096;
constexpr size_t kMaxLineBytes = 1024;
constexpr int kStopCheckMilliseconds = 200;

}  // namespace

LineFeed::LineFeed(int descriptor, std::function<void()> notify)
    : descriptor_(descriptor),
      notify_(std::move(notify)),
      thread_([this](const std::stop_token& stop) { Read(stop); }) {}

std::optional<std::string> LineFeed::Take() {
  const std::lock_guard lock(mutex_);
  if (lines_.empty()) return std::nullopt;
  std::string line = std::move(lines_.front());
  lines_.pop_front();
  if (lines_.size() == kMaxLines - 1) has_room_.notify_one();
  return line;
}

bool LineFeed::ended() const {
  const std::lock_guard lock(mutex_);
  return ended_;
}

bool LineFeed::drained() const {
  const std::lock_guard lock(mutex_);
  return ended_ && lines_.empty();
}

void LineFeed::Read(const std::stop_token& stop) {
  std::string line;
  while (!stop.stop_requested()) {
    pollfd input{.fd = descriptor_, .events = POLLIN};
    if (poll(&input, 1, kStopCheckMilliseconds) <= 0) continue;
    char block[1 << 14];
    const ssize_t size = read(descriptor_, block, sizeof block);
    if (size < 0 && (errno == EINTR || errno == EAGAIN)) continue;

    std::unique_lock lock(mutex_);
    for (const char c : std::string_view(block, size > 0 ? size : 0)) {
      if (c == '\n') {
        lines_.push_back(std::exchange(line, {}));
      } else if (line.size() < kMaxLineBytes) {
        line += c;
      } else {
        line.back() = '?';  // What is left of the line must not pass for a tick.
      }
    }
    ended_ = size <= 0;
    if (ended_ && !line.empty()) lines_.push_back(line);
    notify_();
    if (ended_) return;
    has_room_.wait(lock, stop, [&] { return lines_.size() < kMaxLines; });
  }
}

}  // namespace theo::cli
