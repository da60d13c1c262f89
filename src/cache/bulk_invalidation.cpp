// Invalidations of many keys at once. Neither visits them: see lease::BulkInvalidations.

#include <algorithm>
#include <memory>
#include <string>
#include <utility>

#include "cache/cache.h"
#include "cache/shard_locks.h"

namespace leasehold::cache {
namespace {

// The prefix may span several policies: the longest floor serves them all.
Duration floor_time_of(std::string_view prefix, const Policies& policies) {
  Duration longest{};
  policies.for_each_rule_under(prefix, [&](const PrefixPolicy& rule) {
    longest = std::max(longest, rule.policy.floor_for);
  });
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
  mark_prefix(prefix, lease::Watermarks::Kind::requested,
              first.lease_context(context, caller.id, &caller.address));
  if (first.policies->any_repeats_invalidations()) schedule_prefix_repeats(prefix);
}

void Cache::mark_prefix(const Key& prefix, lease::Watermarks::Kind kind,
                        const lease::CallContext& call) {
  const Instant now = call.now.at;
  std::uint64_t tick = 0;
  Instant approximated_until;
  for (const auto& shard : shards_) {
    tick = std::max(tick, shard->sequence.last() + 1);
    approximated_until = std::max(approximated_until, shard->guard.approximates_until());
  }
  if (now < approximated_until) {
    shards_.front()->statistics.count(Counter::guard_forgotten,
                                      prefixes_.recent.add(prefix, approximated_until, now));
  }
  prefixes_.watermarks.add(prefix, kind, tick, call);
  forecast_.note_prefix_invalidation(prefix);
  for (const auto& shard : shards_) {
    shard->sequence.skip_to(tick);
    shard->leases.wake_prefix(prefix.text, call);
    shard->guard.wake_prefix(prefix.text, call);
  }
}

// If its keys' policies differ, those that repeat at all do so after the least and the greatest
// time.
void Cache::schedule_prefix_repeats(const Key& prefix) {
  Shard& first = *shards_.front();
  Duration least = Duration::max();
  Duration greatest{};
  first.policies->for_each_rule_under(prefix.text, [&](const PrefixPolicy& rule) {
    if (!rule.policy.repeats_invalidations()) return;
    least = std::min(least, rule.policy.delete_again_after);
    greatest = std::max(greatest, rule.policy.delete_again_after);
  });
  if (least > greatest) return;
  if (!prefixes_.repeats.schedule(prefix, first.now.at + least) ||
      !prefixes_.repeats.schedule(prefix, first.now.at + greatest)) {
    first.statistics.count(Counter::deletes_not_repeated);
  }
}

Instant Cache::repeat_prefixes(Context& context) {
  constexpr int kMostAtOnce = 64;
  constexpr auto kRepeat = lease::Watermarks::Kind::repeat;
  Shard& first = *shards_.front();
  lease::Repeats& repeats = prefixes_.repeats;
  for (int left = kMostAtOnce; left > 0 && repeats.next_due() <= first.now.at; --left) {
    if (!prefixes_.watermarks.has_room_for(repeats.next(), kRepeat)) break;
    first.statistics.count(Counter::deletes_repeated);
    mark_prefix(repeats.next(), kRepeat, first.lease_context(context, 0, &first.repeater));
    repeats.pop(first.now.at);
  }
  return repeats.next_due();
}

std::optional<Duration> Cache::flush_after_stall(Instant last_awake, Context& context) {
  constexpr Duration kThaw = std::chrono::seconds{1};
  const AllShards locks{shards_, context};
  const Instant last_flushed = shards_.front()->thawing_until - kThaw;
  const Duration gap = context.now.at - std::max(last_awake, last_flushed);
  if (!is_stall(gap)) return std::nullopt;
  shards_.front()->statistics.count(Counter::stall_flushes);
  const auto by = std::make_shared<const std::string>("flush-after-stall");
  for (const auto& shard : shards_) {
    shard->thawing_until = context.now.at + kThaw;
    for (Database database = 0; database < kDatabases; ++database) {
      shard->flush(database, by, context);
    }
  }
  return gap;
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
