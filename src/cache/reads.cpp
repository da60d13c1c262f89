// Reads: hits, and the answers to a miss in each dialect.

#include <algorithm>

#include "cache/operation.h"

namespace leasehold::cache {

using store::State;

[[gnu::flatten]] void Operation::get(bool may_park) {
  const Found found = shard_.find(key_);
  Transfers::Shared loan;
  if (found.item && found.item.large() && answers_with_value(found)) [[unlikely]] {
    loan = lend(found, true);
    if (!loan) return;
  }
  const std::optional<SpentMiss> spent = spend_miss();
  if (found.current()) [[likely]] {
    answer_hit(found);
  } else {
    answer_miss(found, spent, may_park && !command_.one_of_many);
  }
  settle(spent);
}

void Operation::peek() {
  const Found found = shard_.find(key_);
  if (!found.current()) return;
  const Transfers::Shared loan =
      found.item.large() && answers_with_value(found) ? lend(found, true) : nullptr;
  if (result_.status != Status::deferred) read_value(found);
}

bool Operation::answers_with_value(const Found& found) const {
  if (command_.omits_value) return false;
  return asks_for_lease() ? found.current() || acceptable_stale(found) : visible(found);
}

[[gnu::noinline]] void Operation::answer_miss(const Found& found,
                                              const std::optional<SpentMiss>& spent,
                                              bool may_park) {
  items().note_miss(key_.hash);
  if (const std::optional<Counter> why = shard_.shelf.vanished().take(key_.hash)) count(*why);
  if (asks_for_lease()) {
    answer_leased_miss(found, may_park);
  } else if (visible(found) || command_.vivify) {
    answer_provisional(found);
  } else {
    answer_plain_miss(found, spent, may_park);
  }
}

void Operation::touch() {
  const Found found = shard_.find(key_);
  count(visible(found) ? Counter::touch_hits : Counter::touch_misses);
  if (visible(found)) {
    describe(found.attributes);
    items().note_read(found.item, now());
  }
  apply_touch(found);
}

void Operation::answer_hit(const Found& found) {
  read_value(found);
  if (!command_.keep_recency) items().note_read(found.item, now());
  count_read(true);
  if (command_.dialect != Dialect::classic) {
    if (asks_for_lease() || command_.vivify) count(Counter::lease_hits);
    offer_refresh(found);
  }
  if (command_.exptime) apply_touch(found);
}

bool Operation::refresh_is_due(const Found& found) const {
  const Instant expires_at = follow_ttl_flags(found.attributes.expires_at).judged;
  if (expires_at == kNever) return false;
  // memcached counts whole seconds, so a value just stored with T30 is not yet below R30.
  if (!asks_for_lease()) return ttl_s(expires_at) < *command_.refresh_below_s;
  return expires_at - now() < std::chrono::seconds{*command_.refresh_below_s};
}

[[gnu::noinline]] void Operation::offer_refresh(const Found& found) {
  const bool due = command_.refresh_below_s && refresh_is_due(found);
  if (!asks_for_lease()) {
    // Were this lease forgotten, its token would still work as a plain CAS, past any floor.
    const bool safe = due && !shard_.fences.around(key_, now()).stands(now());
    share_or_claim(found, lease::Secrecy::shared_with_writers, safe);
  } else if (due) {
    if (const auto grant = shard_.leases.ask(key_, terms(), turn())) accept(*grant);
  }
}

// memcached's dialect: one reader is told W, and the others Z while it works.
void Operation::share_or_claim(const Found& found, lease::Secrecy secrecy, bool may_claim) {
  const std::uint64_t token = shard_.cas_of(found.attributes);
  result_.busy = shard_.leases.is_held(key_, now());
  if (!result_.busy && may_claim) {
    accept(shard_.leases.claim(key_, token, secrecy, terms(), turn()));
  } else if (found.provisional()) {
    result_.busy = true;
    shard_.leases.share(key_, token, turn());
  }
}

void Operation::answer_provisional(Found found) {
  count_read(false);
  const bool creates = !found.provisional();
  if (creates) {
    store::Attributes placeholder{.state = State::placeholder,
                                  .expires_at = follow_ttl_flags({}).stored,
                                  .stale_since = kNever};
    if (!put({}, placeholder, Author::filler)) return;
    found = shard_.shelf.look(key_);
  } else if (!shard_.leases.is_valid(key_, shard_.cas_of(found.attributes), now())) {
    // Whoever learnt the old CAS must not be able to fill with it.
    found.attributes.sequence = shard_.sequence.next();
    found.attributes.chosen_cas.reset();
    if (!items().update(key_, found.item, found.attributes, now())) {
      return shard_.retire(key_, shard_.shelf.look(key_), now());
    }
    found = shard_.shelf.look(key_);
  }
  read_value(found);
  if (!command_.keep_recency) items().note_read(found.item, now());
  result_.stale = found.attributes.stale_since != kNever;
  share_or_claim(found, lease::Secrecy::shared, result_.stale || command_.vivify);
  if (result_.stale) count(Counter::lease_stale);
  if (result_.busy) {
    shard_.ledger.note_collisions(key_.text);
    if (result_.stale) {
      count_spared_query();
    } else {
      count(Counter::lease_waits);
    }
  }
  if (command_.exptime && (!creates || shard_.now.expiry(*command_.exptime) <= now())) {
    apply_touch(found);
  }
  if (creates) result_.ttl_s = ttl_s(follow_ttl_flags({}).reported);
}

void Operation::answer_plain_miss(const Found& found, const std::optional<SpentMiss>& spent,
                                  bool may_park) {
  const Policy& rules = policy();
  const bool parks = enforces(rules.guard);
  // The background work that retires a value does not tell the guard.
  if (parks && found.is(State::stale)) {
    shard_.guard.note_lost_value(key_, found.attributes.stale_since, now());
  }
  // A caller that misses again while its own miss is open may be the very filler it would wait for.
  const bool own_miss = spent && !spent->hindsight.refilled;
  if (parks && may_park && !own_miss && park(true, rules.guard_wait)) return;

  count_read(false);
  if (command_.exptime) apply_touch({});
  const bool after_refused_add = spent && !spent->is_miss();
  open_miss(after_refused_add ? lease::Miss::Kind::passive : lease::Miss::Kind::loading);
}

void Operation::open_miss(lease::Miss::Kind kind) {
  const PrefixPolicy& matched = rule();
  if (matched.policy.guard == GuardMode::off) return;
  count(Counter::guard_misses);
  ++shard_.ledger.group(key_.text, matched).misses;
  remember_miss(shard_.guard.open(key_, kind, matched, turn()));
}

void Operation::answer_leased_miss(const Found& found, bool may_park) {
  const std::optional<lease::Grant> grant = shard_.leases.ask(key_, terms(), turn());
  if (!grant) {
    shard_.ledger.note_collisions(key_.text);
    const Duration longest{command_.wait_ms.value_or(0)};
    if (may_park && !acceptable_stale(found) && park(false, longest)) return;
  }
  answer_without_value(found, grant);
}

void Operation::answer_without_value(const Found& found, const std::optional<lease::Grant>& grant) {
  count_read(false);
  if (acceptable_stale(found)) {
    read_value(found);
    result_.stale = true;
    result_.cas = 0;
    result_.ttl_s = 0;
    count(Counter::lease_stale);
    if (!grant) count_spared_query();
  } else if (!grant) {
    count(Counter::lease_waits);
  }
  result_.busy = !grant;
  if (grant) accept(*grant);
}

void Operation::accept(const lease::Grant& grant) {
  result_.granted = true;
  result_.cas = grant.token;
  result_.floor = grant.floor;
  caller_.hold(key_.hash, grant.token);
}

bool Operation::acceptable_stale(const Found& found) const {
  if (!found.is(State::stale) && !found.is(State::marked)) return false;
  if (found.attributes.stale_since == kLongAgo) return false;
  const Duration age = now() - found.attributes.stale_since;
  if (command_.dialect == Dialect::mcrouter) return age < policy().stale_for;
  return command_.stale_age_ms.value_or(0) > 0 && age <= Duration{*command_.stale_age_ms};
}

lease::Terms Operation::terms() const {
  const Policy& rules = policy();
  lease::Terms terms{rules.lease_lifetime, rules.lease_pace, rules.lease_min_interval};
  if (command_.vivify.value_or(0) > 0) {
    const Duration asked = shard_.now.expiry(*command_.vivify) - now();
    // In memcached's dialect N is how long the placeholder lives, which may be far too long.
    terms.lifetime = asks_for_lease() ? asked : std::min(asked, terms.lifetime);
  }
  return terms;
}

[[gnu::noinline]] void Operation::apply_touch(const Found& found) {
  const Instant expires_at = shard_.now.expiry(command_.exptime.value_or(0));
  const Instant reported = follow_ttl_flags(found.attributes.expires_at).reported;
  const bool reports_new = reported == expires_at;
  if (expires_at <= now()) {
    result_.ttl_s = ttl_s(reported);
    invalidate(shard_.find(key_));
  } else if (visible(found)) {
    store::Attributes attributes = found.attributes;
    attributes.expires_at = std::min(expires_at, attributes.expiry_limit);
    result_.ttl_s = ttl_s(reports_new ? attributes.expires_at : reported);
    if (!items().update(key_, found.item, attributes, now())) {
      count(Counter::store_no_memory);
      result_.status = Status::out_of_memory;
    }
  }
}

void Operation::count_read(bool hit) {
  if (command_.exptime) {
    count(hit ? Counter::touch_hits : Counter::touch_misses);
  } else {
    count(hit ? Counter::get_hits : Counter::get_misses);
  }
}

void Operation::count_spared_query() { ++group().queries_spared; }

}  // namespace leasehold::cache
