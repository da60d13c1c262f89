#include "cache/shard.h"

#include <algorithm>

namespace leasehold::cache {

Shard::Shard(const Parts& parts, lease::Sequence numbering)
    : sequence(numbering),
      forecast(parts.forecast),
      transfers(parts.transfers),
      older_misses(parts.older_misses),
      items(parts.arena, parts.hasher, parts.prefixes.watermarks, parts.age_ratio, forecast,
            parts.evict),
      statistics(parts.groups),
      lease_share(parts.plan.leases / parts.shards),
      observing_share(parts.plan.observed_misses / parts.shards),
      record_share(parts.evict ? &parts.arena : nullptr, parts.plan.key_records() / parts.shards),
      bulk(parts.prefixes.watermarks),
      fences(parts.prefixes.fences, record_share),
      leases(sequence, bulk, fences, statistics, lease_share),
      guard(sequence, bulk, parts.prefixes.recent, statistics, observing_share, record_share),
      repeats(record_share, 8),
      watch(parts.shards),
      usage(parts.usage_groups, policies) {
  items.store().set_eviction_listener(
      [this](std::string_view key, Instant at) { usage.count_eviction(key, at); });
}

void Shard::advance(Context& context) {
  now = context.now;
  if (now.at >= flush_at) {
    flush_at = kNever;
    flush(0, flush_by, context);
  }
  for (; now.at >= repeats.next_due(); repeats.pop(now.at)) {
    repeat_invalidation(repeats.next(), repeats.next_due(), context);
  }
}

void Shard::schedule_repeat(Key key, const Policy& policy) {
  if (!repeats.schedule(key, now.at + policy.delete_again_after)) {
    statistics.count(Counter::deletes_not_repeated);
  }
  guard.shed_records(now.at);
}

void Shard::repeat_invalidation(Key key, Instant due, Context& context) {
  if (!policies->of(key.text).repeats_invalidations()) return;
  const Found found = find(key);
  if (found.current()) {
    if (!yields_to_repeat(found.attributes)) return;
    retire(key, found, due);
  }
  statistics.count(Counter::deletes_repeated);
  const lease::CallContext call = lease_context(context, 0, &repeater);
  leases.overtake(key, lease::Cause::invalidation, call);
  guard.invalidate(key, call);
}

[[gnu::noinline]] Found Shard::find_outdated(Key key, const Found& found) {
  if (items.store().is_flushed(found.item)) {
    if (found.current()) items.vanished().add(key.hash, Counter::get_flushed, now.at);
    items.store().erase(key, found.item);
    return {};
  }
  const bool expires_now = found.current() && found.attributes.expires_at <= now.at;
  if (expires_now) items.store().note_expiry();
  if (expires_now || found.attributes.expired) statistics.count(Counter::get_expired);
  retire_item(key, found, items.end_of(key, found.attributes));
  return items.look(key);
}

lease::Fence Shard::fence_of(const FillLimits& limits, Duration floor_for) const {
  lease::Fence fence;
  if (limits.floor) {
    fence.floor = *limits.floor;
    fence.floor_until = now.at + floor_for;
  }
  if (limits.embargo) fence.embargo_until = now.at + *limits.embargo;
  return fence;
}

void Shard::raise_fence(Key key, const FillLimits& limits) {
  const lease::Fence fence = fence_of(limits, policies->of(key.text).floor_for);
  if (!fences.raise(key, fence, policies, now.at)) statistics.count(Counter::floors_widened);
  guard.shed_records(now.at);
}

void Shard::retire(Key key, const Found& found, Instant since) {
  if (forecast.may_hold(key)) forecast.note_invalidation(key);  // A larger cache may have it.
  if (found.item) retire_item(key, found, since);
}

void Shard::retire_item(Key key, const Found& found, Instant since) {
  const Policy& policy = policies->of(key.text);
  if (found.current()) note_lost_value(key, policy);
  items.retire(key, found, since, policy, now.at);
}

void Shard::note_lost_value(Key key, const Policy& policy) {
  if (enforces(policy.guard)) guard.note_lost_value(key, now.at, now.at);
}

void Shard::flush(Database database, const lease::Address& by, Context& context) {
  const lease::CallContext flusher = lease_context(context, 0, &by);
  const std::uint64_t tick = sequence.next();
  bulk.note_flush(database, tick, flusher);
  items.flush(database, tick, now.at);
  forecast.note_flush(database);
  leases.wake_prefix({}, flusher);
  guard.flush(database, flusher);
}

bool Shard::sweep_records(std::uint64_t needed_tick, Context& context) {
  const lease::SweepStep step{now.at, sequence.last(), needed_tick};
  const bool more = leases.sweep(step, lease_context(context));
  return guard.sweep(step, lease_context(context)) || more;
}

bool Shard::maintain(Context& context) {
  bool more = fences.sweep(now.at);
  more |= sweep_records(0, context);
  repeats.trim();
  record_share.trim();
  return items.maintain(*policies, now.at) || more;
}

}  // namespace leasehold::cache
