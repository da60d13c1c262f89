// Writes that carry a lease token or a CAS value.

#include <algorithm>

#include "cache/operation.h"

namespace leasehold::cache {

using lease::Secrecy;
using lease::Verdict;

void Operation::store_with_token(const Value& value) {
  const std::uint64_t token = *command_.cas;
  const Found found = shard_.find(key_);
  Verdict verdict;
  if (command_.dialect != Dialect::classic) {
    verdict = shard_.leases.redeem(key_, token, command_.version, now());
  }
  const bool known = verdict.kind != Verdict::Kind::unknown;
  if (known) caller_.let_go(token);
  const bool cas_matches = visible(found) && shard_.cas_of(found.attributes) == token;

  if (verdict.kind == Verdict::Kind::valid &&
      (verdict.secrecy == Secrecy::holder_only || cas_matches)) {
    store_fill(value);
  } else if (!known && cas_matches && found.current() && command_.dialect != Dialect::mcrouter) {
    count(Counter::cas_hits);
    write(value, new_attributes(), Author::writer);
  } else {
    refuse(value, verdict, found);
  }
  if (known) shard_.leases.settle(key_, turn());
}

void Operation::store_fill(const Value& value) {
  count(Counter::cas_hits);
  count(Counter::fills_stored);
  const store::Attributes attributes = new_attributes();
  // First, so that parked readers are answered even if the value finds no room or has expired.
  hand_off(value, attributes, lease::kEveryone);
  write(value, attributes, Author::filler);
}

bool Operation::hand_off(const Value& value, const store::Attributes& attributes,
                         std::uint64_t before) {
  return shard_.parked_readers > 0 && shard_.leases.has_waiters(key_) &&
         shard_.leases.deliver(key_, delivery_of(value, attributes), before, turn());
}

void Operation::refuse(const Value& value, const Verdict& verdict, const Found& found) {
  const bool known = verdict.kind != Verdict::Kind::unknown;
  const bool own_token = known && verdict.secrecy == Secrecy::holder_only;
  result_.status = visible(found) || own_token ? Status::mismatch : Status::absent;
  count(visible(found) ? Counter::cas_badval : Counter::cas_misses);
  // An unknown number sent to a current value is most likely an update that lost its race.
  if (known || command_.dialect == Dialect::mcrouter ||
      (command_.dialect == Dialect::meta && !found.current())) {
    count(Counter::fills_refused);
    ++group().fills_refused;
  }
  if (verdict.kind == Verdict::Kind::fenced) return;

  const bool overtaken = verdict.kind == Verdict::Kind::overtaken;
  const bool is_fill = known && verdict.secrecy != Secrecy::shared_with_writers;
  if (is_fill &&
      hand_off(value, new_attributes(), overtaken ? verdict.overtaken_tick : lease::kEveryone)) {
    count(Counter::fills_handed_off);
  }
  if (command_.mark_stale && found.provisional()) {
    store_late_as_marked(value, overtaken ? verdict.overtaken_at : kLongAgo, found);
  } else if (is_fill && verdict.newest_copy && (own_token || !found.provisional())) {
    keep_as_stale_copy(value, verdict.overtaken_at, found);
  }
}

// memcached's `ms C I`, less the leak: it never replaces a current value.
void Operation::store_late_as_marked(const Value& value, Instant outdated_at, const Found& found) {
  const std::uint64_t token = *command_.cas;
  const bool flushed =
      token > shard_.sequence.number(0) && token < shard_.sequence.number(shard_.bulk.flush_tick());
  if (token >= shard_.cas_of(found.attributes) || flushed ||
      command_.version < shard_.fences.around(key_, now()).floor_at(now())) {
    return;
  }
  store::Attributes attributes{.state = store::State::marked,
                               .flags = command_.flags.value_or(0),
                               .expires_at = found.attributes.expires_at,
                               .stale_since = outdated_at};
  if (put(value, attributes, Author::filler)) shard_.leases.share(key_, result_.cas, turn());
}

void Operation::keep_as_stale_copy(const Value& value, Instant since, const Found& found) {
  if (found.current() || found.is(store::State::placeholder)) return;
  store::Attributes attributes{.state = store::State::stale};
  if (found.is(store::State::marked)) {
    attributes = found.attributes;
  } else if (now() - since >= policy().stale_for) {
    return;
  }
  attributes.flags = command_.flags.value_or(0);
  attributes.stale_since = since;
  std::ignore = items().put(key_, found.item, attributes, value, now(), store::Origin::miss);
}

bool Operation::give_up_lease() {
  caller_.let_go(*command_.cas);
  return shard_.leases.release(key_, *command_.cas, turn());
}

void Operation::release() {
  if (command_.cas && give_up_lease()) result_.status = Status::ok;
}

}  // namespace leasehold::cache
