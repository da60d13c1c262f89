#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <deque>

namespace leasehold::follow {

using Steady = std::chrono::steady_clock;

// Pauses that double up to a ceiling.
class Backoff {
 public:
  Backoff(Steady::duration first, Steady::duration longest)
      : first_(first), longest_(longest), next_(first) {}

  [[nodiscard]] Steady::duration next() {
    const Steady::duration pause = next_;
    next_ = std::min(next_ * 2, longest_);
    return pause;
  }

  void reset() { next_ = first_; }

 private:
  Steady::duration first_;
  Steady::duration longest_;
  Steady::duration next_;
};

// How long ago the source was first seen beyond what the cache has been told. It needs no
// agreement between the two machines' clocks.
class LagMeter {
 public:
  void source_at(std::uint64_t position, Steady::time_point now) {
    constexpr std::size_t kMaxSamples = 4096;
    if (samples_.size() == kMaxSamples) {
      samples_.back().position = position;  // Errs towards more lag.
    } else {
      samples_.push_back({position, now});
    }
  }

  // Positions before and after a reconnection cannot be compared, but the time behind counts on.
  void restart_at(std::uint64_t position, Steady::time_point now) {
    samples_ = {{position, samples_.empty() ? now : samples_.front().time}};
  }

  void cache_at(std::uint64_t position) {
    while (!samples_.empty() && samples_.front().position <= position) samples_.pop_front();
  }

  [[nodiscard]] Steady::duration lag(Steady::time_point now) const {
    return samples_.empty() ? Steady::duration::zero() : now - samples_.front().time;
  }

 private:
  struct Sample {
    std::uint64_t position;
    Steady::time_point time;
  };
  std::deque<Sample> samples_;
};

}  // namespace leasehold::follow
