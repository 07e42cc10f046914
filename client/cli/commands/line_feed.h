// Lines from a file descriptor, for a thread that waits on something else.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

namespace theo::cli {

// Reads ahead on a thread of its own, by a bounded amount.
class LineFeed {
 public:
  // That thread calls `notify` whenever there are new lines or the input has ended.
  LineFeed(int descriptor, std::function<void()> notify);

  // Never waits.
  std::optional<std::string> Take();

  // Whether the input has ended, and whether every line has been taken too.
  bool ended() const;
  bool drained() const;

 private:
  void Read(const std::stop_token& stop);

  const int descriptor_;
  const std::function<void()> notify_;
  mutable std::mutex mutex_;
  std::condition_variable_any has_room_;
  std::deque<std::string> lines_;  // Guarded by mutex_.
  bool ended_ = false;             // Guarded by mutex_.
  std::jthread thread_;
};

}  // namespace theo::cli
