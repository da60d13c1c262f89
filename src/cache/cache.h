#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string_view>
#include <variant>
#include <vector>

#include "cache/caller.h"
#include "cache/context.h"
#include "cache/lookahead.h"
#include "cache/memory_plan.h"
#include "cache/operations.h"
#include "cache/prefix_sweep.h"
#include "cache/prefixes.h"
#include "cache/record_share.h"
#include "cache/requests.h"
#include "cache/shard.h"
#include "cache/shard_locks.h"
#include "cache/staging.h"
#include "cache/transfers.h"
#include "cache/upload.h"
#include "model/clock.h"
#include "model/key.h"
#include "model/listed_item.h"
#include "model/policy.h"
#include "model/report.h"
#include "model/usage.h"
#include "store/store.h"

namespace leasehold::cache {

struct CacheOptions {
  std::size_t memory_bytes = std::size_t{64} << 20;
  std::size_t max_item_bytes = std::size_t{1} << 20;
  unsigned threads = 4;  // Only sizes the number of shards.
  bool evict = true;
  std::uint64_t seed = 0;         // Keys the hash. Random in production.
  Duration flush_after_stall{0};  // Zero for never.
};

struct CacheStats {
  Counters counters;
  WaitHistogram waits;
  store::StoreStats store;
  std::uint64_t limit_bytes = 0;
  std::uint64_t used_bytes = 0;  // All that counts against the limit.
  std::uint64_t segment_bytes = 0;
  std::uint64_t lease_bytes = 0;
  std::uint64_t leased_keys = 0;  // Keys with a remembered lease, miss, floor or embargo.
  std::uint64_t parked_readers = 0;
  std::uint64_t pending_prefixes = 0;  // Invalidated, and not yet swept.
  std::uint64_t pending_repeats = 0;
  std::uint64_t transfer_bytes = 0;
  std::uint64_t transfer_limit_bytes = 0;
};

// Where a listing has got to.
struct ListCursor {
  Database database = 0;
  std::size_t shard = 0;
  std::uint64_t position = 0;  // Its low 32 bits are always 0.
  std::size_t visited = 0;     // Items so far, listed or not.
};

// One of `count` threads that share the background work.
struct Maintainer {
  std::size_t number = 0;
  std::size_t count = 1;
  Instant due{};  // Kept by the cache.
};

// The cache: sharded items and the leases on them. Thread-safe. It performs no I/O, calls no one,
// and is given the time.
class Cache {
 public:
  Cache(const CacheOptions& options, Policies policies, Moment start);

  [[nodiscard]] Key key(std::string_view text, Database database = 0) const {
    return hasher_(text, database);
  }
  [[nodiscard]] std::size_t max_item_bytes() const { return options_.max_item_bytes; }
  [[nodiscard]] std::size_t shard_count() const { return shards_.size(); }

  // Fetches the buckets of up to kBatchSize keys, so that their cache misses overlap, and begins on
  // their items. It also spares most of them a look at the watermarks when they are executed.
  Lookahead prefetch(std::span<Key> keys) const;

  // Carries out one of requests.h. For several keys at once, see Transaction.
  template <class Request>
  [[nodiscard]] typename Request::Answer execute(Caller& caller, const Key& key,
                                                 const Request& request, Context& context);

  // A value above store::kMaxTailBytes, with what follows it on the wire. It has no room yet.
  [[nodiscard]] std::unique_ptr<Upload> begin_upload(std::size_t value_bytes,
                                                     std::size_t trailer_bytes);
  // Makes room for more of an upload that is not complete.
  [[nodiscard]] std::variant<Done, NoMemory, Deferred> grow(Caller& caller, Upload& upload,
                                                            Context& context);
  // Fills an upload from the front of `input`, which it shortens, and then from `read`, for a
  // bounded time. After Done, see whether it is complete.
  [[nodiscard]] std::variant<Done, NoMemory, Deferred> receive(Caller& caller, Upload& upload,
                                                               std::string_view& input,
                                                               const Upload::Read& read,
                                                               Context& context);
  // Gives up a deferred request's place in the queue. It may be executed again later.
  void withdraw(Caller& caller, Context& context) {
    if (caller.ticket.place) transfers_.leave(caller.ticket, context);
  }
  // Whether some request waits for memory that other connections hold.
  [[nodiscard]] bool transfers_wait() const { return transfers_.has_queue(); }

  // Whether the memory that all callers share for their misses is running short. Then each should
  // call approximate_old_misses() every second or so, or the idle would keep it from the others.
  [[nodiscard]] bool misses_are_crowded() const;
  // Approximates some of the caller's misses that have been open for over a minute.
  void approximate_old_misses(Caller& caller, Context& context);

  // Ends the caller's parked read and its work on leases. Its tokens stay valid.
  void disconnect(Caller& caller, Context& context);

  // Invalidates every key of database 0 at that time, or at once if it has come. Replaces a pending
  // flush. For other databases, see Transaction.
  void flush(Instant due, Context& context, const Caller* caller = nullptr);

  // For a thread that wakes, before it serves anything. If it last woke `flush_after_stall` ago or
  // more, clients may have given up on invalidations since. Then this flushes every database,
  // unless another thread just has, and returns how long the stall was.
  std::optional<Duration> flush_if_stalled(Instant last_awake, Context& context) {
    if (!is_stall(context.now.at - last_awake)) [[likely]] {
      return std::nullopt;
    }
    return flush_after_stall(last_awake, context);
  }

  // A bounded slice of background work. Returns when to call again.
  [[nodiscard]] Instant maintain(Maintainer& maintainer, Context& context);

  // Appends the next few hundred current items. False once the listing is complete.
  bool list(ListCursor& cursor, std::vector<ListedItem>& items, Context& context);
  // Up to `count` current items with the prefix, from random places, at bounded cost.
  [[nodiscard]] std::vector<ListedItem> sample(std::size_t count, const Key& prefix,
                                               Context& context);

  void set_policies(Policies policies);
  [[nodiscard]] std::shared_ptr<const Policies> policies() const;
  // False when the limit is beyond what this cache can address or too small for its largest item.
  [[nodiscard]] bool set_memory_limit(std::size_t bytes);

  [[nodiscard]] CacheStats stats() const;
  [[nodiscard]] store::DatabaseStats database_stats(Database database) const;
  // The idle time of the item nearest to eviction.
  [[nodiscard]] std::uint32_t oldest_idle_seconds() const;
  [[nodiscard]] Findings findings() const;
  // Takes a census, which costs a few milliseconds at most, but holds no lock for long.
  [[nodiscard]] Usage usage() const;
  [[nodiscard]] std::vector<MissPrediction> predictions() const;  // Those of usage(), alone.
  [[nodiscard]] TrafficReport traffic() const;
  void reset_stats();

 private:
  friend class Transaction;

  [[nodiscard]] std::size_t shard_number(std::uint64_t hash) const {
    return cache::shard_number(hash, shards_.size());
  }
  [[nodiscard]] Shard& shard_of(std::uint64_t hash) const { return *shards_[shard_number(hash)]; }

  // Each makes room for its request, and then runs it under the lock.
  template <class Request>
  typename Request::Answer perform(Caller& caller, const Key& key, const Request& request,
                                   Context& context);
  template <StoresValue Request>
  typename Request::Answer perform(Caller& caller, const Key& key, const Request& request,
                                   Context& context);
  Extend::Answer perform(Caller& caller, const Key& key, const Extend& request, Context& context);
  RemovePrefix::Answer perform(Caller& caller, const Key& prefix, const RemovePrefix& request,
                               Context& context);
  template <class Request>
  typename Request::Answer run_locked(Caller& caller, const Key& key, const Request& request,
                                      Context& context);

  // cache.cpp
  // Does what an answered request could not under its shard's lock.
  void after_unlock(Caller& caller, Context& context);
  void displace(const Caller& caller, const lease::OpenMiss& miss, Context& context);

  // bulk_invalidation.cpp
  [[nodiscard]] bool is_stall(Duration gap) const {
    return options_.flush_after_stall > Duration::zero() && gap >= options_.flush_after_stall;
  }
  std::optional<Duration> flush_after_stall(Instant last_awake, Context& context);
  // The rest need every shard's lock.
  [[nodiscard]] bool has_room_for_prefix(Caller& caller, const Key& prefix);
  void remove_prefix(const Caller& caller, const Key& prefix, const FillLimits& limits,
                     Context& context);
  void mark_prefix(const Key& prefix, lease::Watermarks::Kind kind, const lease::CallContext& call);
  void schedule_prefix_repeats(const Key& prefix);
  // A bounded number of those that are due. Returns when the next is.
  Instant repeat_prefixes(Context& context);

  // maintenance.cpp
  [[nodiscard]] Instant maintain_shared(const Maintainer& maintainer, Context& context);
  // Each returns when to call again.
  [[nodiscard]] Instant maintain_prefix_records(Context& context);
  [[nodiscard]] Instant trim_shared_memory(Context& context);
  [[nodiscard]] Instant review_groups(Instant now);

  // usage.cpp. These take shards' locks, one at a time.
  [[nodiscard]] UsageByGroup usage_by_group() const;
  [[nodiscard]] store::ReadTotals read_totals() const;
  void restart_forecast();
  [[nodiscard]] Instant review_usage(Instant now);

  // memory.cpp. These take shards' locks, one at a time.
  // Until that many segments are available, beside those for one write.
  void make_room(std::size_t segments, Context& context) {
    const auto wanted = static_cast<std::ptrdiff_t>(segments + store::Store::kPutSegments);
    if (arena_.available() < wanted) evict(wanted, context);
  }
  void evict(std::ptrdiff_t wanted, Context& context);
  // False if those shards ran out of things to evict.
  [[nodiscard]] bool evict_from(std::span<const std::unique_ptr<Shard>> shards,
                                std::ptrdiff_t wanted, Context& context);
  [[nodiscard]] bool grow(store::Draft& draft, std::size_t segments, Context& context);
  [[nodiscard]] Staging evicting_staging(Context& context);

  const CacheOptions options_;
  const MemoryPlan plan_;  // For the limit at the start.
  const std::size_t address_space_;
  const Hasher hasher_;
  store::Arena arena_;
  store::AgeRatio age_ratio_;
  store::Forecast forecast_;
  Transfers transfers_;
  LockedRecordShare older_misses_;  // See lease::OpenMisses.
  Prefixes prefixes_;
  lease::GroupList groups_;
  // Apart, so that no group that is only used takes the name of one with findings. A census adds
  // the groups that it finds.
  mutable lease::GroupList usage_groups_;
  std::vector<std::unique_ptr<Shard>> shards_;  // A power of two.

  // Taken before any shard's. Guards the next six.
  alignas(64) std::mutex maintenance_mutex_;
  PrefixSweep prefix_sweep_;
  Instant sweep_at_;
  Instant trim_at_;
  Instant review_groups_at_;
  Instant review_usage_at_;
  std::size_t last_maintainer_ = 0;

  std::atomic<std::size_t> limit_bytes_;
  std::atomic<std::uint64_t> samples_taken_ = 0;
};

template <class Request>
typename Request::Answer Cache::execute(Caller& caller, const Key& key, const Request& request,
                                        Context& context) {
  auto answer = perform(caller, key, request, context);
  // A hit leaves nothing to do, and must not read what all threads write.
  const bool finished = holds<Hit>(answer) && !caller.ticket.place;
  if (!finished && !holds<Deferred>(answer)) after_unlock(caller, context);
  return answer;
}

template <class Request>
typename Request::Answer Cache::perform(Caller& caller, const Key& key, const Request& request,
                                        Context& context) {
  if (may_add_item(request)) make_room(0, context);
  return run_locked(caller, key, request, context);
}

template <StoresValue Request>
typename Request::Answer Cache::perform(Caller& caller, const Key& key, const Request& request,
                                        Context& context) {
  if (!Staging::is_needed(request.value)) [[likely]] {
    make_room(0, context);
    return run_locked(caller, key, request, context);
  }
  Staging staging = evicting_staging(context);
  if (const std::optional<Value> value = staging.stage(request.value)) {
    Request staged = request;
    staged.value = *value;
    return run_locked(caller, key, staged, context);
  }
  run_locked(caller, key, without_memory(request), context);
  return NoMemory{};
}

template <class Request>
typename Request::Answer Cache::run_locked(Caller& caller, const Key& key, const Request& request,
                                           Context& context) {
  Shard& shard = shard_of(key.hash);
  const auto lock = shard.enter(context);
  Call call{shard, caller, key, context};
  return run(call, request);
}

}  // namespace leasehold::cache
