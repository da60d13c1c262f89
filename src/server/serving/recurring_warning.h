#pragma once

#include <chrono>
#include <mutex>
#include <string>
#include <utility>

#include "model/clock.h"
#include "server/serving/shared_state.h"

namespace leasehold::server {

// Trouble that clients can cause again and again, logged at most once in ten seconds. Thread-safe.
class RecurringWarning {
 public:
  explicit RecurringWarning(const SharedState& shared) : shared_(shared) {}

  void raise(const std::string& line) {
    const Instant now = shared_.clock.now().at;
    {
      const std::scoped_lock lock(mutex_);
      if (now < quiet_until_) return;
      quiet_until_ = now + std::chrono::seconds{10};
    }
    if (shared_.hooks.warn) shared_.hooks.warn(line);
  }

 private:
  const SharedState& shared_;
  std::mutex mutex_;
  Instant quiet_until_;  // Guarded by mutex_.
};

}  // namespace leasehold::server
