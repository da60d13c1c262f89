#include "cache/shard.h"

#include <algorithm>

namespace leasehold::cache {

Shard::Shard(const Parts& parts, lease::Sequence numbering)
    : sequence(numbering),
      transfers(parts.transfers),
      older_misses(parts.older_misses),
      shelf(parts.arena, parts.hasher, parts.prefixes.watermarks, parts.age_ratio, parts.evict),
      lease_share(parts.plan.leases / parts.shards),
      observing_share(parts.plan.observed_misses / parts.shards),
      record_share(parts.evict ? &parts.arena : nullptr, parts.plan.key_records() / parts.shards),
      bulk(parts.prefixes.watermarks),
      fences(parts.prefixes.fences, record_share),
      leases(sequence, bulk, fences, ledger, lease_share),
      guard(sequence, bulk, parts.prefixes.recent, ledger, observing_share, record_share) {}

void Shard::advance(const Moment& time, Context& context) {
  now = time;
  if (now.at >= flush_at) flush(context);
}

[[gnu::noinline]] Found Shard::find_outdated(Key key, const Found& found) {
  if (found.attributes.expired || (found.current() && found.attributes.expires_at <= now.at)) {
    ledger.count(Counter::get_expired);
  }
  retire(key, found, shelf.end_of(key, found.attributes));
  return shelf.look(key);
}

lease::Fence Shard::fence_of(const Command& command, Duration floor_for) const {
  lease::Fence fence;
  if (command.version) {
    fence.floor = *command.version;
    fence.floor_until = now.at + floor_for;
  }
  if (command.embargo_ms) fence.embargo_until = now.at + Duration{*command.embargo_ms};
  return fence;
}

void Shard::raise_fence(Key key, const Command& command) {
  const lease::Fence fence = fence_of(command, policies->of(key.text).floor_for);
  if (!fences.raise(key, fence, policies, now.at)) ledger.count(Counter::floors_widened);
  guard.make_way(now.at);
}

void Shard::retire(Key key, const Found& found, Instant since) {
  if (!found.item) return;
  const Policy& policy = policies->of(key.text);
  if (found.current()) note_lost_value(key, policy);
  shelf.retire(key, found, since, policy, now.at);
}

void Shard::note_lost_value(Key key, const Policy& policy) {
  if (enforces(policy.guard)) guard.note_lost_value(key, now.at, now.at);
}

void Shard::flush(Context& context) {
  const lease::Turn flusher = turn(context, 0, &flush_by);
  flush_at = kNever;
  bulk.note_flush(sequence.next(), flusher);
  shelf.clear(now.at);
  leases.wake_prefix({}, flusher);
  guard.flush(flusher);
}

bool Shard::sweep_records(std::uint64_t needed_tick, Context& context) {
  const lease::SweepStep step{now.at, sequence.last(), needed_tick};
  const bool more = leases.sweep(step, turn(context));
  return guard.sweep(step, turn(context)) || more;
}

bool Shard::maintain(Context& context) {
  bool more = fences.sweep(now.at);
  more |= sweep_records(0, context);
  record_share.trim();
  return shelf.maintain(*policies, now.at) || more;
}

}  // namespace leasehold::cache
