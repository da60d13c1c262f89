#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>

#include "cache/context.h"
#include "cache/items.h"
#include "cache/memory_plan.h"
#include "cache/prefixes.h"
#include "cache/record_share.h"
#include "cache/requests.h"
#include "cache/shard_mutex.h"
#include "cache/traffic_watch.h"
#include "cache/transfers.h"
#include "cache/usage_counts.h"
#include "lease/bulk_invalidations.h"
#include "lease/fences.h"
#include "lease/guard.h"
#include "lease/leases.h"
#include "lease/repeats.h"
#include "lease/statistics.h"

namespace leasehold::cache {

// Some of the keys: their items and the leases on them. `mutex` guards every other field. Only
// ShardLocks holds two shards' locks.
struct alignas(64) Shard {
  // What all shards have in common.
  struct Parts {
    store::Arena& arena;
    store::AgeRatio& age_ratio;
    store::Forecast& forecast;
    const Hasher& hasher;
    const Prefixes& prefixes;
    Transfers& transfers;
    lease::Share& older_misses;
    lease::GroupList& groups;
    lease::GroupList& usage_groups;
    const MemoryPlan& plan;
    std::size_t shards;
    bool evict;
  };

  Shard(const Parts& parts, lease::Sequence numbering);

  // Takes the lock, and brings the shard and the context to the later of their times.
  [[nodiscard]] std::unique_lock<ShardMutex> enter(Context& context) {
    std::unique_lock lock{mutex};
    if (context.now.at > now.at) {
      advance(context);
    } else if (context.now.at < now.at) {
      context.now = now;
    }
    return lock;
  }
  // Also carries out what has fallen due. The context's time must not be earlier than `now`.
  void advance(Context& context);

  [[nodiscard]] lease::CallContext lease_context(Context& context, CallerId caller = 0,
                                                 const lease::Address* address = nullptr) const {
    return {now, caller, address, context.wakeups};
  }

  // The key's item, in the state that it has by now.
  [[nodiscard]] Found find(Key key) {
    Found found = items.look(key);
    const bool live = !found.item || (found.attributes.state != store::State::stale &&
                                      now.at < items.end_of(key, found.attributes) &&
                                      !items.store().is_flushed(found.item));
    if (!live) found = find_outdated(key, found);
    return found;
  }

  [[nodiscard]] std::uint64_t cas_of(const store::Attributes& attributes) const {
    return attributes.chosen_cas.value_or(sequence.number(attributes.sequence));
  }

  [[nodiscard]] lease::Fence fence_of(const FillLimits& limits, Duration floor_for) const;
  void raise_fence(Key key, const FillLimits& limits);
  // Takes the key's value out of service, as outdated at `since`.
  void retire(Key key, const Found& found, Instant since);
  void note_lost_value(Key key, const Policy& policy);
  void schedule_repeat(Key key, const Policy& policy);
  void flush(Database database, const lease::Address& by, Context& context);

  // Bounded slices of background work. True when more is waiting.
  bool maintain(Context& context);
  // Of the leases and the guard: see lease::SweepStep.
  bool sweep_records(std::uint64_t needed_tick, Context& context);
  [[nodiscard]] std::uint64_t records_swept_tick() const {
    return std::min(leases.swept_tick(), guard.swept_tick());
  }

  mutable ShardMutex mutex;
  Moment now;
  lease::Sequence sequence;
  store::Forecast& forecast;
  Transfers& transfers;
  lease::Share& older_misses;
  Items items;
  lease::Statistics statistics;
  lease::Share lease_share;
  lease::Share observing_share;
  RecordShare record_share;
  lease::BulkInvalidations bulk;
  lease::Fences fences;
  lease::Leases leases;
  lease::Guard guard;
  lease::Repeats repeats;
  TrafficWatch watch;
  std::shared_ptr<const Policies> policies;
  UsageCounts usage;
  std::size_t parked_readers = 0;
  Instant flush_at = kNever;  // Of database 0.
  lease::Address flush_by;
  Instant thawing_until;  // After a stall, writes that were sent during it may still come.
  // What reports show as the invalidator of a repeat.
  const lease::Address repeater = std::make_shared<const std::string>("delete-again-after");
  // Taken before `mutex`, so that Extends, which copy outside it, do not undo each other's work.
  std::mutex extend_mutex;

 private:
  [[nodiscard]] Found find_outdated(Key key, const Found& found);
  void retire_item(Key key, const Found& found, Instant since);
  void repeat_invalidation(Key key, Instant due, Context& context);
};

}  // namespace leasehold::cache
