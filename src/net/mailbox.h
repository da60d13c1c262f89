#pragma once

#include <cstddef>
#include <mutex>
#include <utility>
#include <vector>

#include "net/wakers.h"

namespace leasehold::net {

// A bounded queue from any thread to the one that answers `doorbell`.
template <typename Message>
class Mailbox {
 public:
  struct Delivery {
    std::vector<Message> messages;
    bool overflowed = false;  // Some were dropped.
  };

  Mailbox(const Doorbell& doorbell, std::size_t capacity)
      : doorbell_(doorbell), capacity_(capacity) {}

  void post(Message message) {
    std::unique_lock lock(mutex_);
    const bool first = waiting_.messages.empty();
    if (waiting_.messages.size() < capacity_) {
      waiting_.messages.push_back(std::move(message));
    } else {
      waiting_.overflowed = true;
    }
    lock.unlock();
    if (first) doorbell_.ring();
  }

  // Call after clearing the doorbell, never before: a ring in between would be lost.
  [[nodiscard]] Delivery take() {
    const std::scoped_lock lock(mutex_);
    return std::exchange(waiting_, {});
  }

 private:
  const Doorbell& doorbell_;
  const std::size_t capacity_;
  std::mutex mutex_;
  Delivery waiting_;  // Guarded by mutex_.
};

}  // namespace leasehold::net
