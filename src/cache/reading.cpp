#include "cache/reading.h"

#include <algorithm>

#include "cache/parking.h"
#include "cache/writing.h"

namespace leasehold::cache {
namespace {

// A read this soon after a refused `add` is taken to be part of the same call.
constexpr Duration kLongestReread{200};

// All of a large value. Null only if it may wait and must.
[[gnu::noinline]] Transfers::Shared lend(const Call& call, const Found& found, bool may_wait) {
  if (Transfers::Shared lent = call.store().shared(found.item)->lent.lock()) return lent;
  const Value value = call.store().read(found.item, call.context.scratch.data());
  Transfers& transfers = call.shard.transfers;
  return may_wait ? transfers.lend(value, call.caller.ticket, call.context) : transfers.lend(value);
}

[[gnu::noinline]] Value read_large_value(const Call& call, const Found& found, bool with_value) {
  if (with_value) return {lend(call, found, false)};
  return call.store().read(found.item, call.context.scratch.data());
}

// The background work that retires a value does not tell the guard.
void tell_guard_of_stale_copy(const Call& call, const Found& found, const Policy& policy) {
  if (enforces(policy.guard) && found.is(store::State::stale)) {
    call.shard.guard.note_lost_value(call.key, found.attributes.stale_since, call.now());
  }
}

void record_plain_miss(const Call& call, const ReadOptions& options, lease::OpenMiss::Kind kind) {
  count_miss(call, options);
  if (sets_past_expiry(call, options)) invalidate(call);
  open_miss(call, kind);
}

}  // namespace

std::optional<Deferred> borrow_value(Call& call, const Found& found, const ReadOptions& options) {
  if (!found.item.large() || !options.with_value) [[likely]] {
    return std::nullopt;
  }
  call.loan = lend(call, found, call.may_wait);
  if (call.loan) return std::nullopt;
  return Deferred{call.now() + call.caller.ticket.retry_after()};
}

Entry read_entry(const Call& call, const Found& found, const ReadOptions& options) {
  const store::Item item = found.item;
  return {.value = item.large()
                       ? read_large_value(call, found, options.with_value)
                       : Value{.tail = store::Store::read_tail(item, call.context.scratch.data())},
          .flags = found.attributes.flags,
          .cas = call.shard.cas_of(found.attributes),
          .expires_at = found.attributes.expires_at,
          .earlier_expiry = found.attributes.expires_at,
          .fetched = options.with_usage && item.fetched(),
          .idle_seconds = options.with_usage ? item.idle_seconds(call.now()) : 0};
}

Entry use_entry(const Call& call, const Found& found, const ReadOptions& options) {
  Entry entry = read_entry(call, found, options);
  if (!options.counts_as_use) return entry;
  call.store().note_read(found.item, call.now());
  if (call.shard.forecast.samples(call.key, entry.value.size()) && found.current()) [[unlikely]] {
    call.shard.forecast.note_hit(call.key, entry.value.size(), entry.expires_at, call.now());
  }
  return entry;
}

Entry read_delivery(const Call& call, const lease::Delivery& delivery) {
  char* const scratch = call.context.scratch.data();
  return {.value = {delivery.shared, {scratch, delivery.tail.copy(scratch, delivery.tail.size())}},
          .flags = delivery.flags,
          .expires_at = delivery.expires_at,
          .earlier_expiry = delivery.expires_at};
}

[[gnu::noinline]] std::optional<Instant> change_expiry(const Call& call, const Found& found,
                                                       Instant expires_at) {
  if (expires_at <= call.now()) {
    invalidate(call);
    return expires_at;
  }
  store::Attributes attributes = found.attributes;
  attributes.expires_at = std::min(expires_at, attributes.expiry_limit);
  if (call.store().update(call.key, found.item, attributes, call.now())) {
    return attributes.expires_at;
  }
  call.count(Counter::store_no_memory);
  return std::nullopt;
}

bool apply_new_expiry(const Call& call, const Found& found, const ReadOptions& options,
                      Entry& entry) {
  if (!options.new_expiry) return true;
  const std::optional<Instant> expires_at = change_expiry(call, found, *options.new_expiry);
  if (expires_at) entry.expires_at = *expires_at;
  return expires_at.has_value();
}

void count_hit(const Call& call, const ReadOptions& options) {
  call.count(options.new_expiry ? Counter::touch_hits : Counter::get_hits);
  call.shard.usage.count_hit(call.key, call.now());
}

void count_miss(const Call& call, const ReadOptions& options) {
  call.count(options.new_expiry ? Counter::touch_misses : Counter::get_misses);
  call.shard.usage.count_miss(call.key, call.now());
}

[[gnu::noinline]] void note_absence(const Call& call) {
  call.store().note_miss(call.key.hash);
  if (call.shard.forecast.may_hold(call.key)) call.shard.forecast.note_miss(call.key, call.now());
  if (const auto why = call.shard.items.vanished().take(call.key.hash)) call.count(*why);
}

[[gnu::noinline]] std::optional<Parked> miss_plainly(const Call& call, const Found& found,
                                                     const ReadOptions& options,
                                                     const SpentMiss& spent) {
  const Policy& policy = call.policy();
  tell_guard_of_stale_copy(call, found, policy);
  // A caller that misses again while its own miss is open may be the very filler it would wait for.
  const bool own_miss = spent && !spent.outcome().refilled;
  if (enforces(policy.guard) && options.may_park && !own_miss && !sets_past_expiry(call, options)) {
    if (const auto parked = park_behind_miss(call, policy.guard_wait)) return parked;
  }
  using enum lease::OpenMiss::Kind;
  const bool rereads = spent.was_refused_add() && call.now() < spent.miss().at + kLongestReread;
  record_plain_miss(call, options, rereads ? passive : loading);
  return std::nullopt;
}

void miss_after_waiting(const Call& call, const Found& found, const ReadOptions& options,
                        const lease::Waiter& waiter) {
  if (waiter.miss) {
    count_miss(call, options);
    adopt_miss(call, *waiter.miss);
  } else {
    tell_guard_of_stale_copy(call, found, call.policy());
    record_plain_miss(call, options, lease::OpenMiss::Kind::loading);
  }
}

}  // namespace leasehold::cache
