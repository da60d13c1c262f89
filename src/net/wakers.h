#pragma once

#include <chrono>

#include "base/descriptor.h"

namespace leasehold::net {

// Milliseconds on the owner's monotonic clock. Nothing in this folder reads a clock.
using Time = std::chrono::milliseconds;
inline constexpr Time kNoDeadline = Time::max();

// A descriptor that any thread can make readable.
class Doorbell {
 public:
  Doorbell();
  void ring() const;
  void clear() const;
  [[nodiscard]] int descriptor() const { return event_.get(); }

 private:
  Descriptor event_;
};

// A descriptor that becomes readable at a deadline. It stays set across waits, which is cheaper
// than giving each wait a time-out.
class Alarm {
 public:
  Alarm();
  // Goes off at `deadline` or earlier.
  void set(Time deadline, Time now);
  void clear();
  [[nodiscard]] int descriptor() const { return timer_.get(); }

 private:
  Descriptor timer_;
  Time deadline_ = kNoDeadline;
};

}  // namespace leasehold::net
