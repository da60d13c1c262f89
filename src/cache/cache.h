#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cache/caller.h"
#include "cache/context.h"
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
  void prefetch(std::span<const std::uint64_t> hashes) const;

  // `key` is key(command.key). Pass `may_park` false when another request is behind this one.
  [[nodiscard]] Result execute(Caller& caller, const Command& command, Key key, bool may_park,
                               Context& context);

  // Continues the read that parked, given the same command. Call it on a wake-up and at
  // Result::resume_at; it may park again. With `may_park` false it always answers: do that when
  // another request arrives, and at shutdown. A parked caller executes nothing else.
  [[nodiscard]] Result resume(Caller& caller, const Command& command, bool may_park,
                              Context& context);

  // Ends the caller's parked read and its work on leases. Its tokens stay valid.
  void disconnect(Caller& caller, Context& context);

  // flush_all, at once or at `exptime`. Replaces a pending flush.
  void flush(std::int32_t exptime, Context& context);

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
  [[nodiscard]] Findings findings() const;
  void reset_stats();

 private:
  [[nodiscard]] Shard& shard_of(std::uint64_t hash) const;
  void execute_other(Operation& operation, const Caller& caller, const Command& command, Key key,
                     Context& context, Result& result);
  [[nodiscard]] bool extend(Operation& operation, const Command& command, Key key,
                            Context& context);
  void close_displaced(Caller& caller, Context& context);
  void invalidate_prefix(const Caller& caller, const Command& command, Context& context);
  void close(const lease::Miss& miss, Context& context);
  // These two take shards' locks, one at a time.
  [[nodiscard]] std::optional<Value> stage(std::string_view bytes, Shard& own, Context& context);
  void make_room(std::size_t segments, Shard& own, Context& context);

  const CacheOptions options_;
  const std::size_t lease_budget_bytes_;  // Set aside from the limit for leases, misses and floors.
  store::Arena arena_;
  const store::Hasher hasher_;
  std::vector<std::unique_ptr<Shard>> shards_;  // A power of two.
  std::atomic<std::size_t> limit_bytes_;
  std::atomic<std::uint64_t> samples_taken_ = 0;
};

}  // namespace leasehold::cache
