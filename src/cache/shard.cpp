#include "cache/shard.h"

#include <algorithm>

namespace leasehold::cache {

Shard::Shard(store::Arena& arena, const store::Hasher& hasher, bool evict,
             lease::Sequence numbering, std::size_t lease_budget_bytes)
    : sequence(numbering),
      shelf(arena, hasher, evict),
      fences(ledger, lease_budget_bytes / 4),
      leases(sequence, fences, ledger, lease_budget_bytes * 3 / 8),
      guard(sequence, ledger, lease_budget_bytes * 3 / 8) {}

void Shard::advance(Context& context) {
  now = context.now;
  if (now.at >= flush_at) flush(turn(context));
}

Found Shard::find_outdated(Key key, const Found& found) {
  if (found.current() && found.attributes.expires_at <= now.at) ledger.count(Counter::get_expired);
  retire(key, found, shelf.end_of(key.text, found.attributes));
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

void Shard::retire(Key key, const Found& found, Instant since) {
  if (!found.item) return;
  const Policy& policy = policies->of(key.text);
  if (found.current()) note_lost_value(key, policy);
  shelf.retire(key, found, since, policy, now.at);
}

void Shard::note_lost_value(Key key, const Policy& policy) {
  if (policy.guard == GuardMode::exclusive || policy.guard == GuardMode::pooled) {
    guard.note_lost_value(key, now.at);
  }
}

void Shard::invalidate_prefix(const Command& command, const lease::Turn& turn) {
  // The prefix may span several policies: the longest floor serves them all.
  Duration floor_for = policies->of(command.key).floor_for;
  for (const PrefixPolicy& rule : policies->rules()) {
    if (rule.prefix.starts_with(command.key)) {
      floor_for = std::max(floor_for, rule.policy.floor_for);
    }
  }
  fences.raise_prefix(command.key, fence_of(command, floor_for), now.at);
  shelf.invalidate_prefix(command.key, sequence.next(), now.at);
  leases.overtake_prefix(command.key, lease::Cause::invalidation, turn);
  guard.invalidate_prefix(command.key, turn);
}

void Shard::flush(const lease::Turn& turn) {
  flush_at = kNever;
  flushed_tick = sequence.next();
  shelf.clear();
  leases.overtake_prefix({}, lease::Cause::newer_value, turn);
  guard.invalidate_prefix({}, turn);
}

bool Shard::maintain(Context& context) {
  const lease::Turn sweeper = turn(context);
  fences.sweep(now.at);
  leases.sweep(sweeper);
  guard.sweep(sweeper);
  const bool sweeping = shelf.sweep(*policies, now.at);
  return shelf.store().maintain(now.at, *policies) || sweeping;
}

}  // namespace leasehold::cache
