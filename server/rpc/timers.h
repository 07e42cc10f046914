// One thread's timers.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <utility>

#include "engine/dispatch/task.h"

namespace theo::rpc {

class Timers {
 public:
  // Destroying a timer cancels it.
  class Timer {
   public:
    Timer(Timers& timers, std::function<void()> ring) : timers_(timers), ring_(std::move(ring)) {}
    Timer(const Timer&) = delete;
    Timer& operator=(const Timer&) = delete;
    ~Timer() { Cancel(); }

    void Set(dispatch::Time time) {
      if (place_ && (*place_)->first == time) return;
      Cancel();
      place_ = timers_.by_time_.emplace(time, this);
    }

    void Cancel() {
      if (place_) timers_.by_time_.erase(*place_);
      place_.reset();
    }

   private:
    friend class Timers;
    Timers& timers_;
    std::function<void()> ring_;
    std::optional<std::multimap<dispatch::Time, Timer*>::iterator> place_;
  };

  dispatch::Time Next() const {
    return by_time_.empty() ? dispatch::Time::max() : by_time_.begin()->first;
  }

  // Rings one timer that is due, so that a crowd of them cannot hold up requests.
  void RingOne(dispatch::Time now) {
    if (Next() > now) return;
    Timer& timer = *by_time_.begin()->second;
    timer.Cancel();
    timer.ring_();
  }

 private:
  std::multimap<dispatch::Time, Timer*> by_time_;
};

}  // namespace theo::rpc
