#include "lease/guard.h"

#include <algorithm>
#include <utility>

namespace leasehold::lease {
namespace {

std::uint64_t pair_hash(std::uint64_t key_hash, CallerId caller) {
  return key_hash ^ (caller + 1) * 0xbf58476d1ce4e5b9;
}

}  // namespace

// If they straddle the end of the loading, one between them may have come just before it.
void Guard::Suspicion::invalidate(Instant first, Instant latest) {
  if (first >= loading_until || lifetime == Duration::zero()) return;
  suspect_until = std::max(suspect_until, std::min(latest, loading_until) + lifetime);
}

bool Guard::Suspicion::matters(Instant now) const {
  return now < std::max(loading_until, suspect_until);
}

Guard::Guard(Sequence& sequence, const BulkInvalidations& bulk,
             const RecentPrefixes& recent_prefixes, Statistics& statistics, Share& observing,
             Share& enforcing)
    : sequence_(sequence),
      bulk_(bulk),
      statistics_(statistics),
      observing_(observing),
      enforcing_(enforcing),
      peers_(enforcing),
      approximate_misses_(recent_prefixes, statistics, enforcing),
      approximate_suspicions_(recent_prefixes, statistics, enforcing) {}

template <class Predicate>
Guard::Entry* Guard::find_if(std::uint64_t hash, Predicate matches) {
  Entry* entry = enforcing_.keys.find_if(hash, matches);
  if (entry == nullptr) entry = observing_.keys.find_if(hash, matches);
  if (entry != nullptr) catch_up(*entry);
  return entry;
}

Guard::Entry* Guard::find(Key key) {
  return find_if(key.hash, [&](const Entry& entry) { return entry.key().text == key.text; });
}

void Guard::catch_up(Entry& entry) {
  if (!bulk_.any_after(entry.judged_tick)) return;
  if (const Watermark mark = bulk_.after(entry.judged_tick, entry.key())) {
    entry.suspicion.invalidate(mark.first_at, mark.latest_at);
    overtake_misses(entry, mark.latest_at, mark.latest_by);
  }
  entry.judged_tick = sequence_.last();
}

Guard::Entry& Guard::obtain(Key key, bool enforcing, Instant now) {
  Entry* entry = find(key);
  if (entry == nullptr) {
    const std::uint64_t tick = sequence_.next();
    entry =
        &(enforcing ? enforcing_ : observing_)
             .keys.add(key, {.since_tick = tick, .judged_tick = tick, .in_enforcing = enforcing});
  } else if (enforcing && !entry->in_enforcing && entry->waiters.empty()) {
    Entry& observed = *entry;
    entry = &enforcing_.keys.add(key, std::move(static_cast<State&>(observed)));
    entry->in_enforcing = true;
    observing_.keys.erase(observed);
  } else {
    table_of(*entry).keys.touch(*entry);
  }
  shed(table_of(*entry), entry, now);
  return *entry;
}

void Guard::shed(Table& table, const Entry* kept, Instant now) {
  constexpr int kMostAtOnce = 16;
  for (int left = kMostAtOnce; left > 0 && table.share.full(); --left) {
    Entry* const oldest = table.keys.least_recently_used();
    if (oldest == nullptr || oldest == kept) return;
    catch_up(*oldest);
    approximate(*oldest, now);
    erase(*oldest);
  }
}

void Guard::erase(Entry& entry) {
  peers_.forget(entry.key().hash);
  table_of(entry).keys.erase(entry);
}

// Keeps what it can of a record that is about to be given up.
void Guard::approximate(const Entry& entry, Instant now) {
  const std::uint64_t hash = entry.key().hash;
  const Suspicion& suspicion = entry.suspicion;
  if (entry.mode == GuardMode::exclusive && entry.open_misses > 0) {
    statistics_.count(Counter::guard_approximated, entry.open_misses);
    approximate_misses_.add(hash, now + kApproximatedFor, now);
    if (entry.overtaken_misses > 0) approximate_misses_.overtake(hash, now);
  } else if (entry.mode == GuardMode::observe) {
    statistics_.count(Counter::guard_forgotten, entry.open_misses);
  }
  if (suspicion.matters(now)) {
    statistics_.count(Counter::guard_approximated);
    approximate_suspicions_.add(hash, suspicion.loading_until + suspicion.lifetime, now);
    if (now < suspicion.suspect_until) approximate_suspicions_.overtake(hash, now);
  }
}

OpenMiss Guard::open(Entry& entry, OpenMiss::Kind kind, Instant now) {
  ++entry.open_misses;
  if (kind == OpenMiss::Kind::loading) ++entry.loaders;
  entry.suspicion.loading_until = now + entry.suspicion.lifetime;
  return {entry.key().hash, sequence_.next(), now, kind, entry.mode == GuardMode::exclusive};
}

void Guard::count_herd(Key key, const PrefixPolicy& rule, std::uint32_t misses) {
  statistics_.count(Counter::guard_herd_misses, misses);
  statistics_.group(key.text, rule).herd_misses += misses;
  statistics_.note_collisions(key.text, misses);
}

OpenMiss Guard::open(Key key, OpenMiss::Kind kind, const PrefixPolicy& rule,
                     const CallContext& call) {
  const Instant now = call.now.at;
  Entry& entry = obtain(key, enforces(rule.policy.guard), now);
  entry.mode = rule.policy.guard;
  entry.suspicion.lifetime = is_pooled(entry.mode) ? rule.policy.lease_lifetime : Duration::zero();
  if (kind == OpenMiss::Kind::loading && enforces(entry.mode)) {
    entry.sampled |= statistics_.fills(key.text, rule).note_miss(key.hash, now);
  }
  if (kind == OpenMiss::Kind::loading && entry.loaders > 0) {
    // Lookups of a key that never gets a value are no herd, so on a cold key wait for the proof.
    if (now < entry.had_value_until) {
      count_herd(key, rule, 1);
    } else {
      entry.unproven_herd = std::min(entry.unproven_herd + 1, entry.loaders);
    }
  }
  return open(entry, kind, now);
}

MissOutcome Guard::close(const OpenMiss& miss) {
  if (miss.kind == OpenMiss::Kind::refused_add) return {};
  Entry* entry = find_if(miss.hash, [&](const Entry& candidate) {
    return candidate.since_tick < miss.tick && candidate.open_misses > 0;
  });
  if (entry == nullptr) return {.known = false};

  --entry->open_misses;
  MissOutcome outcome{.overtaken = entry->overtaken_tick > miss.tick,
                      .refilled = entry->stored_tick > miss.tick};
  if (outcome.overtaken) {
    --entry->overtaken_misses;
    outcome.overtaken_at = entry->overtaken_at;
    outcome.overtaken_by = entry->overtaken_by;
  } else if (miss.kind == OpenMiss::Kind::loading && !outcome.refilled) {
    --entry->loaders;
  }
  return outcome;
}

void Guard::displace(const OpenMiss& miss, const CallContext& call) {
  const Instant now = call.now.at;
  const MissOutcome outcome = close(miss);
  if (miss.exclusive) {
    approximate_misses_.add(pair_hash(miss.hash, call.caller), now + kApproximatedFor, now);
  }
  if (!outcome.known || miss.kind == OpenMiss::Kind::refused_add) return;
  if (miss.exclusive) {
    statistics_.count(Counter::guard_approximated);
    approximate_misses_.add(miss.hash, now + kApproximatedFor, now);
    if (outcome.overtaken) approximate_misses_.overtake(miss.hash, now);
  }
  Entry& entry = *find_if(miss.hash, [](const Entry&) { return true; });
  if (entry.mode == GuardMode::observe) statistics_.count(Counter::guard_forgotten);
  serve_next(entry, call);
}

bool Guard::may_have_missed(Key key, const CallContext& call) const {
  return approximate_misses_.may_contain(pair_hash(key.hash, call.caller), call.now.at);
}

bool Guard::may_be_overtaken(Key key, Instant now) const {
  return approximate_misses_.may_be_overtaken(key, now);
}

Instant Guard::approximates_until() const {
  return std::max(approximate_misses_.until(), approximate_suspicions_.until());
}

void Guard::serve_next(Entry& entry, const CallContext& call) {
  const Instant now = call.now.at;
  if (!entry.waiters.empty() && entry.loaders == 0) {
    entry.waiters.wake_first(call).miss = open(entry, OpenMiss::Kind::loading, now);
  }
  table_of(entry).keys.set_pinned(entry, !entry.waiters.empty());
  if (entry.open_misses == 0 && entry.waiters.empty() && now >= entry.had_value_until &&
      !entry.suspicion.matters(now)) {
    erase(entry);
  }
}

void Guard::serve_next(std::uint64_t hash, const CallContext& call) {
  if (Entry* entry = find_if(hash, [](const Entry&) { return true; })) serve_next(*entry, call);
}

void Guard::overtake_misses(Entry& entry, Instant at, const Address& by) {
  entry.overtaken_tick = sequence_.next();
  entry.overtaken_misses = entry.open_misses;
  entry.overtaken_at = at;
  entry.overtaken_by = entry.open_misses > 0 ? by : nullptr;
  entry.loaders = 0;
  peers_.taint(entry.key().hash);
}

void Guard::overtake(Key key, bool may_be_fill, const CallContext& call) {
  if (!may_be_fill || !may_have_missed(key, call))
    approximate_misses_.overtake(key.hash, call.now.at);
  if (Entry* entry = find(key)) {
    overtake_misses(*entry, call.now.at, call.address());
    serve_next(*entry, call);
  }
}

void Guard::invalidate(Key key, const CallContext& call) {
  const Instant now = call.now.at;
  approximate_misses_.overtake(key.hash, now);
  approximate_suspicions_.overtake(key.hash, now);
  if (Entry* entry = find(key)) {
    entry->suspicion.invalidate(now, now);
    overtake_misses(*entry, now, call.address());
    serve_next(*entry, call);
  }
}

void Guard::wake_prefix(std::string_view prefix, const CallContext& call) {
  for (Table* table : {&observing_, &enforcing_}) {
    table->keys.for_each_pinned([&](Entry& entry) {
      if (!entry.key().text.starts_with(prefix)) return;
      catch_up(entry);
      serve_next(entry, call);
    });
  }
}

void Guard::flush(Database database, const CallContext& call) {
  approximate_misses_.overtake_all(database);
  approximate_suspicions_.overtake_all(database);
  wake_prefix({}, call);
}

void Guard::note_stored(Key key, const std::shared_ptr<const Delivery>& delivery, bool proven,
                        const PrefixPolicy& rule, const CallContext& call) {
  Entry* entry = find(key);
  if (entry == nullptr) return;
  if (entry->unproven_herd > 0) count_herd(key, rule, entry->unproven_herd);
  if (std::exchange(entry->sampled, false)) statistics_.fills(key.text, rule).note_fill(key.hash);
  peers_.note_stored(key.hash, proven);
  entry->unproven_herd = 0;
  entry->stored_tick = sequence_.next();
  entry->loaders = 0;
  entry->parking_ended = false;
  entry->had_value_until = {};
  entry->waiters.deliver(delivery, kEveryone, call);
  serve_next(*entry, call);
}

bool Guard::is_suspect(Key key, Instant now) {
  const Entry* entry = find(key);
  return (entry != nullptr && now < entry->suspicion.suspect_until) ||
         approximate_suspicions_.may_be_overtaken(key, now);
}

bool Guard::sweep(const SweepStep& step, const CallContext& call) {
  approximate_misses_.expire(step.now);
  approximate_suspicions_.expire(step.now);
  bool more = false;
  for (Table* table : {&observing_, &enforcing_}) {
    more |= table->sweep.step(table->keys, step, [&](Entry& entry) {
      catch_up(entry);
      serve_next(entry, call);
    });
  }
  shed_records(step.now);
  peers_.trim();
  return more;
}

std::uint64_t Guard::swept_tick() const {
  return std::min(observing_.sweep.swept_tick(), enforcing_.sweep.swept_tick());
}

}  // namespace leasehold::lease
