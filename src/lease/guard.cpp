#include "lease/guard.h"

#include <algorithm>

namespace leasehold::lease {
namespace {

constexpr Duration kLately = std::chrono::minutes{1};

}  // namespace

void Guard::Suspicion::invalidate(Instant now) {
  if (now < loading_until) suspect_until = std::max(suspect_until, now + lifetime);
}

void Guard::Suspicion::join(const Suspicion& other) {
  lifetime = std::max(lifetime, other.lifetime);
  loading_until = std::max(loading_until, other.loading_until);
  suspect_until = std::max(suspect_until, other.suspect_until);
  short_lived_until = std::max(short_lived_until, other.short_lived_until);
}

bool Guard::Suspicion::matters(Instant now) const {
  return now < std::max({loading_until, suspect_until, short_lived_until});
}

Guard::Entry& Guard::obtain(Key key, Instant now) {
  Entry& entry = table_.obtain(key, [&](const Entry& oldest) {
    if (!oldest.waiters.empty()) return false;
    if (oldest.suspicion.matters(now)) {
      suspicions_[suspicion_slot(oldest.key())].join(oldest.suspicion);
    }
    return true;
  });
  if (entry.since_tick == 0) entry.since_tick = sequence_.next();
  return entry;
}

Miss Guard::open(Entry& entry, Miss::Kind kind, Instant now) {
  ++entry.open_misses;
  if (kind == Miss::Kind::loading) ++entry.loaders;
  entry.suspicion.loading_until = now + entry.suspicion.lifetime;
  return {entry.key().hash, sequence_.next(), now, kind};
}

void Guard::count_herd(Key key, const PrefixPolicy& rule, std::uint32_t misses) {
  ledger_.count(Counter::guard_herd_misses, misses);
  ledger_.group(key.text, rule).herd_misses += misses;
  ledger_.note_collisions(key.text, misses);
}

Miss Guard::open(Key key, Miss::Kind kind, const PrefixPolicy& rule, const Turn& turn) {
  const Instant now = turn.now.at;
  Entry& entry = obtain(key, now);
  const bool pooled = rule.policy.guard == GuardMode::pooled;
  entry.suspicion.lifetime = pooled ? rule.policy.lease_lifetime : Duration::zero();
  if (kind == Miss::Kind::loading && entry.loaders > 0) {
    // Lookups of a key that never gets a value are no herd, so on a cold key wait for the proof.
    if (now < entry.had_value_until) {
      count_herd(key, rule, 1);
    } else {
      entry.unproven_herd = std::min(entry.unproven_herd + 1, entry.loaders);
    }
  }
  return open(entry, kind, now);
}

Hindsight Guard::close(const Miss& miss) {
  if (miss.kind == Miss::Kind::refused_add) return {};
  Entry* entry = table_.find_if(miss.hash, [&](const Entry& candidate) {
    return candidate.since_tick < miss.tick && candidate.open_misses > 0;
  });
  if (entry == nullptr) return {.overtaken = slot_invalidated_since(miss.hash, miss.at)};

  --entry->open_misses;
  Hindsight hindsight{.overtaken = entry->overtaken_tick > miss.tick,
                      .refilled = entry->stored_tick > miss.tick};
  if (hindsight.overtaken) {
    hindsight.overtaken_at = entry->overtaken_at;
    hindsight.overtaken_by = entry->overtaken_by;
  } else if (miss.kind == Miss::Kind::loading && !hindsight.refilled) {
    --entry->loaders;
  }
  return hindsight;
}

void Guard::settle(Entry& entry, const Turn& turn) {
  const Instant now = turn.now.at;
  if (!entry.waiters.empty()) {
    if (entry.loaders == 0) {
      entry.waiters.wake_first(turn).miss = open(entry, Miss::Kind::loading, now);
    }
  } else if (entry.open_misses == 0 && now >= entry.had_value_until &&
             !entry.suspicion.matters(now)) {
    table_.erase(entry);
  }
}

void Guard::settle(std::uint64_t hash, const Turn& turn) {
  if (Entry* entry = table_.find_if(hash, [](const Entry&) { return true; })) settle(*entry, turn);
}

bool Guard::slot_invalidated_since(std::uint64_t hash, Instant since) const {
  return clean_since_[hash % clean_since_.size()] > since;
}

void Guard::note_lost_value(Key key, Instant now) {
  obtain(key, now).had_value_until = now + kLately;
}

bool Guard::park(Key key, Waiter& waiter) {
  Entry* entry = table_.find(key);
  if (entry == nullptr || entry->loaders == 0 || entry->parking_ended ||
      waiter.parked_at >= entry->had_value_until || entry->waiters.full()) {
    return false;
  }
  entry->waiters.add(waiter);
  return true;
}

void Guard::unpark(Key key, Waiter& waiter, const Turn& turn) {
  Entry& entry = *table_.find(key);
  entry.waiters.remove(waiter);
  if (turn.now.at >= waiter.deadline) {
    entry.parking_ended = true;
    ledger_.count(Counter::guard_park_timeouts);
  }
}

bool Guard::has_waiters(Key key) const {
  const Entry* entry = table_.find(key);
  return entry != nullptr && !entry->waiters.empty();
}

void Guard::overtake(Entry& entry, const Turn& turn) {
  entry.overtaken_tick = sequence_.next();
  entry.overtaken_at = turn.now.at;
  entry.overtaken_by = turn.address;
  table_.charge(entry, entry.overtaken_by.capacity());
  entry.loaders = 0;
  settle(entry, turn);
}

void Guard::overtake(Key key, const Turn& turn) {
  if (Entry* entry = table_.find(key)) overtake(*entry, turn);
}

void Guard::invalidate(Key key, const Turn& turn) {
  const Instant now = turn.now.at;
  clean_since_[key.hash % clean_since_.size()] = now + Duration{1};
  suspicions_[suspicion_slot(key)].invalidate(now);
  if (Entry* entry = table_.find(key)) {
    entry->suspicion.invalidate(now);
    overtake(*entry, turn);
  }
}

void Guard::invalidate_prefix(std::string_view prefix, const Turn& turn) {
  const Instant now = turn.now.at;
  clean_since_.fill(now + Duration{1});
  for (Suspicion& slot : suspicions_) slot.invalidate(now);
  table_.for_each([&](Entry& entry) {
    if (!entry.key().text.starts_with(prefix)) return;
    entry.suspicion.invalidate(now);
    overtake(entry, turn);
  });
}

void Guard::note_stored(Key key, const std::shared_ptr<const Delivery>& delivery,
                        const Policies& policies, const Turn& turn) {
  Entry* entry = table_.find(key);
  if (entry == nullptr) return;
  if (entry->unproven_herd > 0) count_herd(key, policies.match(key.text), entry->unproven_herd);
  entry->unproven_herd = 0;
  entry->stored_tick = sequence_.next();
  entry->loaders = 0;
  entry->parking_ended = false;
  entry->had_value_until = {};
  entry->waiters.deliver(delivery, kEveryone, turn);
  settle(*entry, turn);
}

Instant Guard::limit_for_write(Key key, const Policy& policy, Instant now) {
  Entry* entry = table_.find(key);
  const bool by_key = entry != nullptr && now < entry->suspicion.suspect_until;
  Suspicion& suspicion = by_key ? entry->suspicion : suspicions_[suspicion_slot(key)];
  if (now >= suspicion.suspect_until) return kNever;
  suspicion.short_lived_until = std::max(suspicion.short_lived_until, now + policy.guard_ttl);
  return now + policy.guard_ttl;
}

Instant Guard::limit_for_touch(Key key, Instant now) const {
  Instant limit = suspicions_[suspicion_slot(key)].short_lived_until;
  if (const Entry* entry = table_.find(key)) {
    limit = std::max(limit, entry->suspicion.short_lived_until);
  }
  return now < limit ? limit : kNever;
}

void Guard::sweep(const Turn& turn) {
  table_.sweep([&](Entry& entry) { settle(entry, turn); });
}

}  // namespace leasehold::lease
