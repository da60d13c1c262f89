// What `pooled-strict` adds to the guard. Each first finds the key, so that any prefix or flush has
// tainted its counts.

#include "lease/guard.h"

namespace leasehold::lease {

void Guard::count_miss(Key key, PeerId peer, const Policy& policy, Instant now) {
  Entry* entry = find(key);
  if (entry != nullptr) {
    entry->suspicion.lifetime = policy.lease_lifetime;
    entry->suspicion.loading_until = now + policy.lease_lifetime;
  }
  if (entry == nullptr || !peers_.raise(key.hash, peer, policy, now)) {
    statistics_.count(Counter::guard_approximated);
  }
}

Proof Guard::judge(Key key, PeerId peer, bool has_value, const Policy& policy, Instant now) {
  return find(key) != nullptr ? peers_.judge(key.hash, peer, has_value, policy, now)
                              : Proof::no_miss;
}

// The last fill may be refused on another connection than its miss, which then still looks open.
void Guard::count_fill(Key key, PeerId peer, bool stored, const Policy& policy,
                       const CallContext& call) {
  Entry* entry = find(key);
  if (entry == nullptr || !peers_.lower(key.hash, peer, policy, call.now.at) || stored) return;
  entry->stored_tick = sequence_.next();
  entry->loaders = 0;
  serve_next(*entry, call);
}

void Guard::suspect(Key key, Instant now) {
  if (Entry* entry = find(key)) entry->suspicion.invalidate(now, now);
}

}  // namespace leasehold::lease
