// Invalidations of many keys at once. Neither visits them: see lease::BulkInvalidations.

#include <algorithm>
#include <utility>

#include "cache/cache.h"
#include "cache/shard_locks.h"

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

RemovePrefix::Answer Cache::perform(Caller& caller, const Key& prefix, const RemovePrefix& request,
                                    Context& context) {
  if (const AllShards locks{shards_, context}; has_room_for_prefix(caller, prefix)) {
    remove_prefix(caller, prefix, request.limits, context);
    return Done{};
  }
  // The threads that maintain may all be asleep.
  if (const std::unique_lock lock{maintenance_mutex_, std::try_to_lock}) {
    sweep_at_ = prefix_sweep_.step(shards_, context);
  }
  return Deferred{context.now.at + Duration{1}};
}

bool Cache::has_room_for_prefix(Caller& caller, const Key& prefix) {
  const bool has_room = prefixes_.watermarks.has_room_for(prefix);
  if (!std::exchange(caller.prefix_delayed, !has_room) && !has_room) {
    shards_.front()->statistics.count(Counter::prefix_invalidations_delayed);
  }
  return has_room;
}

void Cache::remove_prefix(const Caller& caller, const Key& prefix, const FillLimits& limits,
                          Context& context) {
  Shard& first = *shards_.front();
  const Instant now = first.now.at;
  first.statistics.count(Counter::prefix_invalidations);

  // Before anything wakes a parked reader, whose lease must carry it.
  if (limits.any()) {
    const lease::Fence fence = first.fence_of(limits, floor_time_of(prefix.text, *first.policies));
    if (!prefixes_.fences.raise(prefix, fence, first.policies, now)) {
      first.statistics.count(Counter::floors_widened);
    }
  }

  std::uint64_t tick = 0;
  Instant approximated_until;
  for (const auto& shard : shards_) {
    tick = std::max(tick, shard->sequence.last() + 1);
    approximated_until = std::max(approximated_until, shard->guard.approximates_until());
  }
  if (now < approximated_until) {
    first.statistics.count(Counter::guard_forgotten,
                           prefixes_.recent.add(prefix, approximated_until, now));
  }
  const lease::CallContext call = first.lease_context(context, caller.id, &caller.address);
  prefixes_.watermarks.add(prefix, tick, call);
  for (const auto& shard : shards_) {
    shard->sequence.skip_to(tick);
    shard->leases.wake_prefix(prefix.text, call);
    shard->guard.wake_prefix(prefix.text, call);
  }
}

// It falls due in all shards at once, so that no transaction sees a part of it. The work is then
// done one shard at a time.
void Cache::flush(Instant due, Context& context, const Caller* caller) {
  {
    const AllShards locks{shards_, context};
    shards_.front()->statistics.count(Counter::cmd_flush);
    for (const auto& shard : shards_) {
      shard->flush_at = due;
      shard->flush_by = caller != nullptr ? caller->address : nullptr;
    }
  }
  for (const auto& shard : shards_) {
    const auto lock = shard->enter(context);
    shard->advance(context);
  }
}

}  // namespace leasehold::cache
