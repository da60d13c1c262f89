// The cache's background work, shared out among the threads that call it.

#include <algorithm>

#include "cache/cache.h"
#include "cache/shard_locks.h"

namespace leasehold::cache {
namespace {

constexpr Duration kRepeatPause{10};

Duration pause_after(bool more_is_waiting) { return Duration{more_is_waiting ? 1 : 100}; }

}  // namespace

Instant Cache::maintain(Maintainer& maintainer, Context& context) {
  const Instant now = context.now.at;
  const Instant shared_due = maintain_shared(maintainer, context);
  if (now >= maintainer.due) {
    bool more = false;
    Instant repeat_at = kNever;
    for (std::size_t index = maintainer.number; index < shards_.size(); index += maintainer.count) {
      const auto lock = shards_[index]->enter(context);
      more |= shards_[index]->maintain(context);
      repeat_at = std::min(repeat_at, shards_[index]->repeats.next_due());
    }
    // A request to the shard fires what is due, so only parked readers wait for this.
    maintainer.due = std::min(now + pause_after(more), std::max(repeat_at, now + kRepeatPause));
  }
  return std::min(maintainer.due, shared_due);
}

// Only the thread that last did this work is woken for more. The others come at their own pace, and
// take it over if they find it late.
Instant Cache::maintain_shared(const Maintainer& maintainer, Context& context) {
  const Instant now = context.now.at;
  const std::unique_lock lock{maintenance_mutex_, std::try_to_lock};
  if (!lock) return now + Duration{2};
  if (now >= std::min(sweep_at_, trim_at_)) last_maintainer_ = maintainer.number;
  if (last_maintainer_ != maintainer.number) return kNever;
  if (now >= sweep_at_) sweep_at_ = prefix_sweep_.step(shards_, context);
  if (now >= trim_at_) {
    trim_at_ = maintain_prefix_records(context);
    trim_at_ = std::min(trim_at_, trim_shared_memory(context));
  }
  if (now >= review_groups_at_) review_groups_at_ = review_groups(now);
  if (now >= review_usage_at_) review_usage_at_ = review_usage(now);
  return std::min(sweep_at_, trim_at_);
}

Instant Cache::maintain_prefix_records(Context& context) {
  const auto has_records = [&] {
    const std::lock_guard lock{shards_.front()->mutex};
    return !prefixes_.has_no_records();
  };
  if (!has_records()) return kNever;
  const AllShards locks{shards_, context};
  const Instant now = context.now.at;
  const Instant repeat_at = std::max(repeat_prefixes(context), now + pause_after(true));
  return std::min(repeat_at, now + pause_after(prefixes_.sweep_records(now)));
}

Instant Cache::trim_shared_memory(Context& context) {
  bool more = false;
  older_misses_.trim();
  if (const std::ptrdiff_t before = arena_.available(); before < 0) {  // The limit was lowered.
    make_room(0, context);
    more = arena_.available() > before;
  }
  return context.now.at + pause_after(more);
}

Instant Cache::review_groups(Instant now) {
  if (!groups_.is_crowded()) return now;
  const auto dropped = groups_.drop_quietest(findings().prefixes, *policies());
  for (const auto& shard : shards_) {
    const std::lock_guard lock{shard->mutex};
    for (const std::string& name : dropped) shard->statistics.forget_group(name);
  }
  return now + std::chrono::minutes{1};
}

}  // namespace leasehold::cache
