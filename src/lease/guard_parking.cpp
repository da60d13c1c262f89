// Which plain reads wait for another's load.

#include <algorithm>

#include "lease/guard.h"

namespace leasehold::lease {
namespace {

constexpr Duration kLately = std::chrono::minutes{1};

}  // namespace

// This alone is no reason to evict items, so it does not take the enforcing share.
void Guard::note_lost_value(Key key, Instant lost_at, Instant now) {
  Entry& entry = obtain(key, false, now);
  entry.had_value_until = std::max(entry.had_value_until, lost_at + kLately);
}

bool Guard::expects_fill(const Entry& entry, const PrefixPolicy& rule, Instant now) {
  if (now < entry.had_value_until) return true;
  const Instant overdue_at = now - rule.policy.guard_wait;
  return entry.suspicion.last_miss() > overdue_at &&
         statistics_.fills(entry.key().text, rule).mostly_filled(overdue_at);
}

bool Guard::park(Key key, const PrefixPolicy& rule, Waiter& waiter) {
  Entry* entry = find(key);
  if (entry == nullptr || entry->loaders == 0 || entry->parking_ended || entry->waiters.full() ||
      !expects_fill(*entry, rule, waiter.parked_at)) {
    return false;
  }
  entry->waiters.add(waiter);
  table_of(*entry).keys.set_pinned(*entry, true);
  return true;
}

void Guard::unpark(Key key, Waiter& waiter, const CallContext& call) {
  Entry& entry = *find(key);
  entry.waiters.remove(waiter);
  table_of(entry).keys.set_pinned(entry, !entry.waiters.empty());
  if (call.now.at >= waiter.deadline) {
    entry.parking_ended = true;
    statistics_.count(Counter::guard_park_timeouts);
  }
}

bool Guard::has_waiters(Key key) {
  const Entry* entry = find(key);
  return entry != nullptr && !entry->waiters.empty();
}

}  // namespace leasehold::lease
