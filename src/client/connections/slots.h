#pragma once

#include <condition_variable>
#include <cstddef>
#include <memory>
#include <mutex>

#include "client/connections/deadline.h"

namespace leasehold::client {

// A ceiling on how many threads do something at once. Thread-safe.
class Slots {
  struct GiveBack {
    void operator()(Slots* slots) const {
      const std::lock_guard lock{slots->mutex_};
      ++slots->free_;
      slots->freed_.notify_one();
    }
  };

 public:
  using Held = std::unique_ptr<Slots, GiveBack>;

  explicit Slots(std::size_t count) : free_{count} {}

  // Null if none came free by the deadline.
  [[nodiscard]] Held take(Instant deadline) {
    std::unique_lock lock{mutex_};
    if (!freed_.wait_until(lock, deadline, [&] { return free_ > 0; })) return nullptr;
    --free_;
    return Held{this};
  }

 private:
  std::mutex mutex_;
  std::condition_variable freed_;
  std::size_t free_;
};

}  // namespace leasehold::client
