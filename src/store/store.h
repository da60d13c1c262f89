#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>

#include "model/clock.h"
#include "model/key.h"
#include "model/policy.h"
#include "model/value.h"
#include "store/arena.h"
#include "store/ghosts.h"
#include "store/hasher.h"
#include "store/index.h"
#include "store/item.h"
#include "store/log.h"
#include "store/shared_values.h"
#include "store/tail.h"

namespace leasehold::store {

struct StoreStats {
  std::uint64_t items = 0;  // All but stale copies.
  std::uint64_t item_bytes = 0;
  std::uint64_t stale_items = 0;
  std::uint64_t stale_bytes = 0;
  std::uint64_t dead_bytes = 0;
  std::uint64_t index_bytes = 0;  // With the ghosts.
  std::uint64_t evictions = 0;    // Of unexpired items other than stale copies.
  std::uint64_t evicted_unfetched = 0;
  std::uint64_t reclaimed = 0;  // Expired, and removed without a read.
  std::uint64_t expired_unfetched = 0;
  std::uint64_t compactions = 0;

  StoreStats& operator+=(const StoreStats& other);
};

// One shard's items; docs/storage.md describes the design. Not thread-safe, except where a function
// says so.
class Store {
 public:
  // The most segments that one put() or update() takes.
  static constexpr std::size_t kPutSegments = 2;

  // With `evict` false (`-M`) a full store refuses writes instead of dropping live items.
  Store(Arena& arena, const Hasher& hasher, bool evict);

  // Hints. Safe without the shard's lock.
  [[nodiscard]] const void* bucket_hint(std::uint64_t hash) const {
    return index_.bucket_hint(hash);
  }
  [[nodiscard]] const char* item_hint(std::uint64_t hash) const { return index_.record_hint(hash); }

  // Finds an item in any state, expired or not, and changes nothing.
  [[nodiscard]] Item find(Key key) const { return Item{index_.find(key)}; }
  // Counts an access, for eviction, fetched() and idle_seconds().
  void note_read(Item item, Instant now) { item.record_.note_read(now); }
  // Copies the tail to `scratch`, which holds Arena::segment_bytes(), and shares the rest.
  [[nodiscard]] Value read(Item item, char* scratch) const {
    const Record record = item.record_;
    return {record.has(Record::kShared) ? shared_[record.shared()] : nullptr,
            tail::read(record, scratch)};
  }

  // Stores a value from Arena::stage in place of `old`, which is find(key), and keeps the key's
  // standing in eviction. Makes room in this store if the arena has none. On failure the key is
  // left with no item at all. `key` must not point into the store.
  [[nodiscard]] bool put(Key key, Item old, const Attributes& attributes, const Value& value,
                         Instant now);
  // Changes attributes only. Making a stale copy with the same flags never fails or moves an item;
  // a failure removes the item.
  bool update(Key key, Item item, const Attributes& attributes, Instant now);
  void erase(Key key, Item item);
  // Drops everything at once, in time proportional to the segments held.
  void clear();

  // Works towards giving the arena a segment back, by compacting or else evicting. Bounded work;
  // false when this store has nothing more to give.
  bool make_room(Instant now);
  // Those that hold items. Safe without the shard's lock.
  [[nodiscard]] std::size_t segments() const { return segments_.load(std::memory_order_relaxed); }

  // A bounded slice of background work: reclaims what expired or went stale more than its key's
  // `stale_for` ago, and compacts. True when more is waiting. Nearly free when nothing is due.
  bool maintain(Instant now, const Policies& policies);

  // Visits a few hundred items at most, starting at `cursor` (first 0), and returns the next
  // cursor (0 at the end). An item present throughout a scan is visited exactly once, whatever
  // changes between the calls. Any number is a valid cursor, so a random one samples.
  // The visitor may erase the item or make it a stale copy, and nothing else.
  std::uint64_t scan(std::uint64_t cursor, const std::function<void(Item)>& visit);

  [[nodiscard]] StoreStats stats() const;
  // Zeroes the counts of events.
  void reset_stats();

 private:
  // A key's place in eviction.
  struct Standing {
    Queue queue = Queue::small;
    unsigned frequency = 0;
  };

  // store.cpp: writing and removing.
  [[nodiscard]] bool overwrite(Record record, Record::Shape shape, const Attributes& attributes,
                               const Value& value, Instant now);
  [[nodiscard]] bool insert(Key key, Standing standing, Record::Shape shape,
                            const Attributes& attributes, const Value& value, Instant now);
  [[nodiscard]] bool secure_room(std::uint64_t hash, Queue queue, Record::Shape shape, Instant now);
  void remove(std::uint64_t hash, Record record);
  [[nodiscard]] Record move(std::uint64_t hash, Record record, Queue queue);
  void count(Record record, std::ptrdiff_t sign);
  void publish_segments();

  // eviction.cpp: making room.
  [[nodiscard]] bool reclaim_step(Instant now);
  [[nodiscard]] bool evict_step(Instant now);
  void evict_from(SegmentId id, Instant now);
  void reprieve(std::uint64_t hash, Record record);
  void discard(std::uint64_t hash, Record record, Instant now);
  void leave_ghost_if_hot(std::uint64_t hash, Record record);
  [[nodiscard]] std::size_t ghost_capacity() const;
  bool compact_if_wasteful();
  bool compact(SegmentId id);
  template <typename Visit>
  void for_each_entry(SegmentId id, Visit visit);

  // expiry.cpp: reclaiming without a read.
  bool sweep(const Earliest& horizon, const Policies* policies, Instant now);
  void purge(SegmentId id, const Earliest& horizon, const Policies* policies, Instant now);

  Arena& arena_;
  const Hasher hasher_;
  const bool evict_;
  Index index_;
  Log log_;
  Ghosts ghosts_;
  SharedValues shared_;
  StoreStats stats_;
  std::array<std::size_t, 2> queue_bytes_{};  // Of the items in each Queue.
  std::size_t reprieve_debt_ = 0;             // Bytes that eviction moved and has not made up for.
  Instant next_sweep_;
  Instant last_full_sweep_;
  bool full_sweep_ = false;  // The sweep under way reads every record.
  std::atomic<std::size_t> segments_{0};
};

}  // namespace leasehold::store
