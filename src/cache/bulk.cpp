// Invalidations of many keys at once. Neither visits them: see lease::BulkInvalidations.

#include <algorithm>
#include <utility>

#include "cache/all_shards.h"
#include "cache/cache.h"

namespace leasehold::cache {
namespace {

// The prefix may span several policies: the longest floor serves them all.
Duration floor_time_of(std::string_view prefix, const Policies& policies) {
  Duration longest = policies.of(prefix).floor_for;
  for (const PrefixPolicy& rule : policies.rules()) {
    if (rule.prefix.starts_with(prefix)) longest = std::max(longest, rule.policy.floor_for);
  }
  return longest;
}

}  // namespace

void Cache::invalidate_prefix(Caller& caller, const Command& command, Context& context,
                              Result& result) {
  caller.prefix_delayed_ = !try_to_invalidate_prefix(caller, command, context);
  result.status = caller.prefix_delayed_ ? Status::deferred : Status::ok;
  if (!caller.prefix_delayed_) return;
  result.resume_at = context.now.at + Duration{1};
  // The thread that maintains may be asleep.
  if (const std::unique_lock lock{maintenance_mutex_, std::try_to_lock}) {
    sweep_at_ = prefix_sweep_.step(shards_, context);
  }
}

bool Cache::try_to_invalidate_prefix(const Caller& caller, const Command& command,
                                     Context& context) {
  const std::string_view prefix = command.key;
  const AllShards locks{shards_, context};
  Shard& first = *shards_.front();
  const Instant now = first.now.at;
  if (!prefixes_.watermarks.has_room_for(prefix)) {
    if (!caller.prefix_delayed_) first.ledger.count(Counter::prefix_invalidations_delayed);
    return false;
  }
  first.ledger.count(Counter::prefix_invalidations);

  // Before anything wakes a parked reader, whose lease must carry it.
  if (command.version || command.embargo_ms) {
    const lease::Fence fence = first.fence_of(command, floor_time_of(prefix, *first.policies));
    if (!prefixes_.fences.raise(prefix, fence, first.policies, now)) {
      first.ledger.count(Counter::floors_widened);
    }
  }

  std::uint64_t tick = 0;
  Instant approximated_until;
  for (const auto& shard : shards_) {
    tick = std::max(tick, shard->sequence.last() + 1);
    approximated_until = std::max(approximated_until, shard->guard.approximates_until());
  }
  if (now < approximated_until) {
    first.ledger.count(Counter::guard_forgotten,
                       prefixes_.recent.add(prefix, approximated_until, now));
  }
  const lease::Turn turn = first.turn(context, caller.id_, &caller.address_);
  prefixes_.watermarks.add(prefix, tick, turn);
  for (const auto& shard : shards_) {
    shard->sequence.skip_to(tick);
    shard->leases.wake_prefix(prefix, turn);
    shard->guard.wake_prefix(prefix, turn);
  }
  return true;
}

void Cache::flush(std::int32_t exptime, Context& context, const Caller* caller) {
  const Instant due = exptime == 0 ? context.now.at : context.now.expiry(exptime);
  for (const auto& shard : shards_) {
    const auto lock = shard->enter(context);
    if (shard == shards_.front()) shard->ledger.count(Counter::cmd_flush);
    shard->flush_at = due;
    shard->flush_by = caller != nullptr ? caller->address_ : nullptr;
    if (due <= shard->now.at) shard->flush(context);
  }
}

}  // namespace leasehold::cache
