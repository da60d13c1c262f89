// The cache's background work, shared out among the threads that call it.

#include <algorithm>

#include "cache/cache.h"
#include "cache/shard_locks.h"

namespace leasehold::cache {
namespace {

Duration pause_after(bool more_is_waiting) { return Duration{more_is_waiting ? 1 : 100}; }

}  // namespace

Instant Cache::maintain(Maintainer& maintainer, Context& context) {
  const Instant now = context.now.at;
  const Instant shared_due = maintain_shared(maintainer, context);
  if (now >= maintainer.due) {
    bool more = false;
    for (std::size_t index = maintainer.number; index < shards_.size(); index += maintainer.count) {
      const auto lock = shards_[index]->enter(context);
      more |= shards_[index]->maintain(context);
    }
    maintainer.due = now + pause_after(more);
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
  if (now >= trim_at_) trim_at_ = now + pause_after(trim_shared_memory(context));
  return std::min(sweep_at_, trim_at_);
}

bool Cache::trim_shared_memory(Context& context) {
  const auto has_prefix_records = [&] {
    const std::lock_guard lock{shards_.front()->mutex};
    return !prefixes_.has_no_records();
  };
  bool more = false;
  if (has_prefix_records()) {
    const AllShards locks{shards_, context};
    more = prefixes_.sweep_records(context.now.at);
  }
  older_misses_.trim();
  if (const std::ptrdiff_t before = arena_.available(); before < 0) {  // The limit was lowered.
    make_room(0, context);
    more = more || arena_.available() > before;
  }
  return more;
}

}  // namespace leasehold::cache
