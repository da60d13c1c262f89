#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cache/caller.h"
#include "cache/context.h"
#include "cache/memory_plan.h"
#include "cache/prefix_sweep.h"
#include "cache/prefixes.h"
#include "cache/record_share.h"
#include "cache/transfers.h"
#include "cache/upload.h"
#include "model/clock.h"
#include "model/command.h"
#include "model/key.h"
#include "model/policy.h"
#include "model/report.h"
#include "model/result.h"
#include "store/store.h"

namespace leasehold::cache {

class Operation;
struct Shard;

struct CacheOptions {
  std::size_t memory_bytes = std::size_t{64} << 20;
  std::size_t max_item_bytes = std::size_t{1} << 20;
  unsigned threads = 4;  // Only sizes the number of shards.
  bool evict = true;
  std::uint64_t seed = 0;  // Keys the hash. Random in production.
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
  std::uint64_t transfer_bytes = 0;
  std::uint64_t transfer_limit_bytes = 0;
};

// Where a listing has got to.
struct ListCursor {
  std::size_t shard = 0;
  std::uint64_t position = 0;
};

// The cache: sharded items and the leases on them. Thread-safe. It performs no I/O, reads no clock
// and calls no one.
class Cache {
 public:
  Cache(const CacheOptions& options, Policies policies, Moment start);
  ~Cache();

  static constexpr std::size_t kBatchSize = 32;

  [[nodiscard]] Key key(std::string_view text) const;
  // Fetches the buckets and items of up to kBatchSize keys, so that their cache misses overlap.
  // It also spares most of them a look at the watermarks when they are executed.
  void prefetch(std::span<Key> keys) const;

  // `key` is key(command.key). Pass `may_park` false when another request is behind this one.
  // After Status::deferred, execute the same command again, on a wake-up or at Result::resume_at,
  // and nothing else meanwhile.
  [[nodiscard]] Result execute(Caller& caller, const Command& command, Key key, bool may_park,
                               Context& context);

  // Continues the read that parked, given the same command. Call it on a wake-up and at
  // Result::resume_at; it may park again. With `may_park` false it always answers: do that when
  // another request arrives, and at shutdown. A parked caller executes nothing else.
  [[nodiscard]] Result resume(Caller& caller, const Command& command, bool may_park,
                              Context& context);

  // A value above store::kMaxTailBytes, with what follows it on the wire. It has no room yet.
  [[nodiscard]] std::unique_ptr<Upload> begin_upload(std::size_t value_bytes,
                                                     std::size_t trailer_bytes);
  // Makes room for more of an upload that is not complete: ok, deferred or out_of_memory.
  [[nodiscard]] Result grow(Caller& caller, Upload& upload, Context& context);
  // Gives up a deferred request's place in the queue. It may be executed again later.
  void withdraw(Caller& caller, Context& context) {
    if (caller.ticket_.place) transfers_.leave(caller.ticket_, context);
  }
  // Whether some request waits for memory that other connections hold.
  [[nodiscard]] bool transfers_wait() const { return transfers_.has_queue(); }

  // Whether the memory that all callers share for their misses is running short. Then each should
  // give way every second or so, or those that are idle would keep it from the others.
  [[nodiscard]] bool misses_are_crowded() const;
  // Approximates some of the caller's misses that have been open for over a minute.
  void give_way(Caller& caller, Context& context);

  // Ends the caller's parked read and its work on leases. Its tokens stay valid.
  void disconnect(Caller& caller, Context& context);

  // flush_all, at once or at `exptime`. Replaces a pending flush.
  void flush(std::int32_t exptime, Context& context, const Caller* caller = nullptr);

  // A bounded slice of background work. Returns when to call again. One thread calling is enough.
  [[nodiscard]] Instant maintain(Context& context);

  // Appends the next few hundred current items. False once the listing is complete.
  bool list(ListCursor& cursor, std::vector<ListedItem>& items, Context& context);
  // Up to `count` current items with the prefix, from random places, at bounded cost.
  [[nodiscard]] std::vector<ListedItem> sample(std::size_t count, std::string_view prefix,
                                               Context& context);

  void set_policies(Policies policies);
  [[nodiscard]] std::shared_ptr<const Policies> policies() const;
  // False when the limit is beyond what this cache can address or too small for its largest item.
  [[nodiscard]] bool set_memory_limit(std::size_t bytes);

  [[nodiscard]] CacheStats stats() const;
  // The idle time of the item nearest to eviction.
  [[nodiscard]] std::uint32_t oldest_idle_seconds() const;
  [[nodiscard]] Findings findings() const;
  void reset_stats();

 private:
  static constexpr std::size_t kMostShards = 64;

  // What a value from stage() borrows.
  struct Staging {
    std::string bytes;
    std::optional<store::Draft> draft;
  };

  // cache.cpp
  [[nodiscard]] Shard& shard_of(std::uint64_t hash) const;
  void execute_other(Operation& operation, Caller& caller, const Command& command, Key key,
                     Context& context, Result& result);
  [[nodiscard]] bool extend(Operation& operation, const Command& command, Key key,
                            Context& context);
  // Does what the command could not under its shard's lock.
  void finish(Caller& caller, const Result& result, Context& context);
  void displace(const Caller& caller, const lease::Miss& miss, Context& context);

  // bulk.cpp
  void invalidate_prefix(Caller& caller, const Command& command, Context& context, Result& result);
  [[nodiscard]] bool try_to_invalidate_prefix(const Caller& caller, const Command& command,
                                              Context& context);

  // memory.cpp. These take shards' locks, one at a time.
  void make_room(std::size_t segments, Context& context);
  [[nodiscard]] bool grow(store::Draft& draft, std::size_t segments, Context& context);
  // The two values joined, ready to be stored. Nothing when there is no room.
  [[nodiscard]] std::optional<Value> stage(const Value& front, const Value& back, Staging& staging,
                                           Context& context);

  const CacheOptions options_;
  const MemoryPlan plan_;  // For the limit at the start.
  const std::size_t address_space_;
  const Hasher hasher_;
  store::Arena arena_;
  store::AgeRatio age_ratio_;
  Transfers transfers_;
  LockedRecordShare older_misses_;  // See lease::OpenMisses.
  Prefixes prefixes_;
  std::vector<std::unique_ptr<Shard>> shards_;  // A power of two.

  std::mutex maintenance_mutex_;  // Taken before any shard's. Guards the next three.
  PrefixSweep prefix_sweep_;
  Instant sweep_at_;
  Instant maintain_at_;

  std::atomic<std::size_t> limit_bytes_;
  std::atomic<std::uint64_t> samples_taken_ = 0;
};

}  // namespace leasehold::cache
