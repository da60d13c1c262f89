#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <list>
#include <memory>
#include <optional>
#include <string>

#include "lease/call_context.h"
#include "lease/open_misses.h"
#include "model/value.h"

namespace leasehold::lease {

inline constexpr std::size_t kMaxParkedPerKey = 4096;
inline constexpr Duration kLongestPark = std::chrono::seconds{60};
// A tick later than every reader's arrival.
inline constexpr std::uint64_t kEveryone = std::numeric_limits<std::uint64_t>::max();

// The policy under which one lease is granted.
struct Terms {
  Duration lifetime{};
  Duration pace{};
  Duration min_interval{};
};

struct Grant {
  std::uint64_t token = 0;
  std::optional<std::uint64_t> floor;
};

// A value handed to parked readers. It outlives whatever happens to the key before they wake.
struct Delivery {
  std::shared_ptr<const SharedBytes> shared;
  std::string tail;
  std::uint32_t flags = 0;
  Instant expires_at = kNever;
};

// A parked read. Its caller owns it; the lock of its key's shard guards it.
struct Waiter {
  CallerId caller = 0;
  Terms terms;
  std::uint64_t arrival = 0;  // A tick.
  Instant parked_at;
  Instant deadline;
  Instant resume_at;
  std::optional<std::list<Waiter*>::iterator> place;  // While it is in a queue.

  // The answers. Whoever sets one takes the waiter out of its queue and wakes it.
  std::shared_ptr<const Delivery> delivery;
  std::optional<Grant> grant;
  std::optional<OpenMiss> miss;  // Opened for it, so that it loads the key.
};

// The readers parked on one key, longest-waiting first.
class WaiterQueue {
 public:
  [[nodiscard]] bool empty() const { return waiters_.empty(); }
  [[nodiscard]] bool full() const { return waiters_.size() >= kMaxParkedPerKey; }
  [[nodiscard]] Waiter& first() const { return *waiters_.front(); }

  void add(Waiter& waiter) { waiter.place = waiters_.insert(waiters_.end(), &waiter); }

  void remove(Waiter& waiter) {
    waiters_.erase(*waiter.place);
    waiter.place.reset();
  }

  Waiter& wake_first(const CallContext& call) {
    Waiter& waiter = first();
    remove(waiter);
    call.wakeups.push_back(waiter.caller);
    return waiter;
  }

  // Answers those who arrived before the tick. False if there were none.
  bool deliver(const std::shared_ptr<const Delivery>& delivery, std::uint64_t before,
               const CallContext& call) {
    const std::size_t parked = waiters_.size();
    while (!empty() && first().arrival < before) wake_first(call).delivery = delivery;
    return waiters_.size() < parked;
  }

 private:
  std::list<Waiter*> waiters_;
};

}  // namespace leasehold::lease
