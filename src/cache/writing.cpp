#include "cache/writing.h"

#include <tuple>

#include "cache/guarding.h"
#include "cache/tracing.h"

namespace leasehold::cache {
namespace {

bool follows_miss(Author author) {
  return author == Author::filler || author == Author::unproven_filler;
}

}  // namespace

Stored as_if_stored(const Call& call, const Value& value, store::Attributes attributes) {
  attributes.sequence = call.shard.sequence.next();
  return {call.shard.cas_of(attributes), value.size(), attributes.expires_at};
}

std::optional<Stored> put_item(const Call& call, const Value& value, store::Attributes attributes,
                               Author author) {
  attributes.sequence = call.shard.sequence.next();
  const auto cause = follows_miss(author) ? store::WriteCause::miss : store::WriteCause::unknown;
  store::Store& store = call.store();
  if (!store.put(call.key, store.find(call.key), attributes, value, call.now(), cause)) {
    call.count(Counter::store_no_memory);
    return std::nullopt;
  }
  call.count(Counter::total_items);
  std::ignore = call.shard.items.vanished().take(call.key.hash);
  return Stored{call.shard.cas_of(attributes), value.size(), attributes.expires_at};
}

std::optional<Stored> write(const Call& call, const Value& value, store::Attributes attributes,
                            Author author, Intent intent) {
  Shard& shard = call.shard;
  if (attributes.expires_at <= call.now()) {
    const Stored stored = as_if_stored(call, value, attributes);
    invalidate(call);
    shard.items.vanished().add(call.key.hash, Counter::get_expired, call.now());
    return stored;
  }
  // Arithmetic is never a fill, so a counter keeps its TTL.
  const bool suspects = call.policy().guard == GuardMode::pooled_strict && !follows_miss(author) &&
                        attributes.origin != store::Origin::counter;
  if (suspects) shard.guard.suspect(call.key, call.now());
  apply_guard_ttl(call, attributes);
  if (suspects) shard.guard.suspect_approximately(call.key, call.now());
  const std::optional<Stored> stored = put_item(call, value, attributes, author);
  if (!stored) {
    leave_unwritten(call, intent);
    return std::nullopt;
  }
  const lease::CallContext context = call.lease_context();
  std::shared_ptr<const lease::Delivery> delivery;
  if (shard.parked_readers > 0 &&
      (shard.leases.has_waiters(call.key) || shard.guard.has_waiters(call.key))) {
    delivery = delivery_of(call, value, attributes);
    shard.leases.deliver(call.key, delivery, lease::kEveryone, context);
  }
  shard.leases.overtake(call.key, lease::Cause::newer_value, context);
  shard.guard.note_stored(call.key, delivery, author == Author::filler, call.rule(), context);
  if (!follows_miss(author)) shard.guard.overtake(call.key, author == Author::unknown, context);
  return stored;
}

void leave_unwritten(const Call& call, Intent intent) {
  switch (intent) {
    case Intent::overwrite:
      return invalidate(call);
    case Intent::change:
      if (call.policy().guard == GuardMode::pooled_strict && !call.find().current()) {
        call.shard.guard.suspect(call.key, call.now());
        call.shard.guard.suspect_approximately(call.key, call.now());
      }
      call.shard.leases.overtake(call.key, lease::Cause::invalidation, call.lease_context());
      return call.shard.guard.overtake(call.key, false, call.lease_context());
    case Intent::conditional:
      return;
  }
}

[[gnu::noinline]] void invalidate(const Call& call) {
  call.shard.retire(call.key, call.find(), call.now());
  announce_invalidation(call);
}

void announce_invalidation(const Call& call) {
  const lease::CallContext context = call.lease_context();
  call.shard.leases.overtake(call.key, lease::Cause::invalidation, context);
  call.shard.guard.invalidate(call.key, context);
  trace_delete(call);
  if (call.policy().repeats_invalidations()) call.shard.schedule_repeat(call.key, call.policy());
}

std::shared_ptr<const lease::Delivery> delivery_of(const Call& call, const Value& value,
                                                   const store::Attributes& attributes) {
  auto delivery = std::make_shared<lease::Delivery>(
      lease::Delivery{.flags = attributes.flags, .expires_at = attributes.expires_at});
  if (value.shared) {
    delivery->shared = call.shard.transfers.lend(value);
  } else {
    delivery->tail = value.tail;
  }
  return delivery;
}

}  // namespace leasehold::cache
