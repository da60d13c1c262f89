// Invalidations of one key.

#include "cache/operation.h"

namespace leasehold::cache {

void Operation::remove() {
  const std::optional<SpentMiss> spent = spend_miss();
  const Found found = shard_.find(key_);
  const bool present = visible(found);
  count(present ? Counter::delete_hits : Counter::delete_misses);
  if (present && command_.cas && *command_.cas != shard_.cas_of(found.attributes)) {
    result_.status = Status::mismatch;
  } else {
    // Before anything wakes a parked reader, whose lease must carry it.
    if (command_.version || command_.embargo_ms) shard_.raise_fence(key_, command_);
    if (present && command_.mark_stale) {
      mark(found);
    } else if (present && command_.keep_item) {
      write({}, new_attributes(), Author::writer);
      announce_invalidation();
    } else {
      invalidate(found);
    }
    result_.status = present ? Status::ok : Status::absent;
  }
  settle(spent);
}

void Operation::invalidate(const Found& found) {
  shard_.retire(key_, found, now());
  announce_invalidation();
}

void Operation::announce_invalidation() {
  shard_.leases.overtake(key_, lease::Cause::invalidation, turn());
  shard_.guard.invalidate(key_, turn());
}

// `md I`: the item stays for meta readers, marked, under a new CAS.
void Operation::mark(const Found& found) {
  store::Attributes attributes = command_.keep_item ? new_attributes() : found.attributes;
  const bool empty = command_.keep_item || found.is(store::State::placeholder);
  attributes.state = empty ? store::State::placeholder : store::State::marked;
  attributes.stale_since = found.current() ? now() : std::min(now(), found.attributes.stale_since);
  if (command_.exptime) attributes.expires_at = shard_.now.expiry(*command_.exptime);
  if (found.current()) shard_.note_lost_value(key_, policy());
  bool marked = false;
  if (command_.keep_item) {
    marked = put({}, attributes, Author::writer);
  } else {
    attributes.sequence = shard_.sequence.next();
    attributes.chosen_cas = command_.new_cas;
    marked = items().update(key_, found.item, attributes, now());
  }
  if (!marked) return invalidate(shard_.find(key_));
  announce_invalidation();
  if (command_.new_cas) shard_.leases.share(key_, *command_.new_cas, turn());
}

}  // namespace leasehold::cache
