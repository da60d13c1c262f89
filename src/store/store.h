#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string_view>
#include <utility>

#include "model/clock.h"
#include "model/hasher.h"
#include "model/key.h"
#include "model/policy.h"
#include "model/value.h"
#include "store/arena.h"
#include "store/databases.h"
#include "store/eviction_policy.h"
#include "store/forecast.h"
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
  std::uint64_t large_items = 0;  // Those of `items` that have whole segments.
  std::uint64_t large_item_bytes = 0;
  std::uint64_t dead_bytes = 0;
  std::uint64_t index_bytes = 0;  // With the ghosts.
  std::uint64_t evictions = 0;    // Of unexpired items other than stale copies.
  std::uint64_t evicted_unfetched = 0;
  std::uint64_t evicted_nonzero = 0;       // Of items that had a TTL.
  std::uint64_t evicted_idle_seconds = 0;  // Of the item evicted last.
  Instant last_eviction;
  std::uint64_t reclaimed = 0;  // Expired, and found so without a read.
  std::uint64_t expired_unfetched = 0;
  std::uint64_t expired_on_read = 0;  // The others, as note_expiry() was told.
  std::uint64_t compactions = 0;

  StoreStats& operator+=(const StoreStats& other);
};

// The memory that some writes to one store may take.
class Demand {
 public:
  void add(Key key, std::size_t value_bytes);
  [[nodiscard]] std::size_t segments() const;

 private:
  std::size_t writes_ = 0;
  std::size_t log_bytes_ = 0;
  std::size_t longest_record_ = 0;
  std::size_t large_segments_ = 0;
};

// One shard's items; docs/storage.md describes the design. Not thread-safe, except where a function
// says so.
class Store {
 public:
  // The most segments that one put() or update() takes, unless its key is long.
  static constexpr std::size_t kPutSegments = 2;

  // With `evict` false a full store refuses writes instead of dropping live items. It tells the
  // forecast of writes and updates; reads and invalidations are for its caller to tell.
  Store(Arena& arena, const Hasher& hasher, AgeRatio& age_ratio, Forecast& forecast, bool evict);

  // Is given the key of each item that counts in StoreStats::evictions. It must not use the store.
  using EvictionListener = std::function<void(std::string_view key, Instant now)>;
  void set_eviction_listener(EvictionListener listener) { on_eviction_ = std::move(listener); }

  // They divide keys into groups, and say how long stale copies are kept.
  void set_policies(std::shared_ptr<const Policies> policies);

  // Hints. Safe without the shard's lock.
  [[nodiscard]] const void* bucket_hint(std::uint64_t hash) const {
    return index_.bucket_hint(hash);
  }
  [[nodiscard]] const char* item_hint(std::uint64_t hash) const { return index_.record_hint(hash); }

  // Finds an item in any state, expired or not, and changes nothing.
  [[nodiscard]] Item find(Key key) const { return Item{index_.find(key)}; }
  // Counts an access, for eviction, fetched() and idle_seconds().
  void note_read(Item item, Instant now) {
    const Record record = item.record_;
    const bool unread = record.unread();
    record.note_read(!unread && !is_in_first_burst(record), now);
    if (unread && policy_.has_evicted()) note_first_read(record);
  }
  // Counts a read that found no value, for eviction.
  void note_miss(std::uint64_t hash) { policy_.note_miss(hash, index_.size()); }
  void note_expiry() { ++stats_.expired_on_read; }
  // Copies the tail to `scratch`, which holds Arena::segment_bytes(), and shares the rest.
  [[nodiscard]] Value read(Item item, char* scratch) const {
    return {item.large() ? shared(item) : nullptr, read_tail(item, scratch)};
  }
  [[nodiscard]] static std::string_view read_tail(Item item, char* scratch) {
    return tail::read(item.record_, scratch);
  }
  // The whole segments of a large item.
  [[nodiscard]] const SharedValues::Pointer& shared(Item item) const {
    return shared_[item.record_.shared()];
  }

  // Stores a value, small or from a Draft, in place of `old`, which is find(key). Makes room in
  // this store if the arena has none. A failure leaves the old item, though perhaps moved. `key`
  // must not point into the store.
  [[nodiscard]] bool put(Key key, Item old, const Attributes& attributes, const Value& value,
                         Instant now, WriteCause cause = WriteCause::unknown);
  // While set, writes neither evict nor fail: their caller holds a Reservation for their Demand.
  void set_room_reserved(bool reserved) { room_is_reserved_ = reserved; }
  // Changes attributes only, and fails as put() does.
  [[nodiscard]] bool update(Key key, Item item, const Attributes& attributes, Instant now);
  // Turns an item into a stale copy of itself, where it lies.
  void make_stale(Item item, Instant since, bool expired = false);
  void erase(Key key, Item item);
  // Drops everything at once, in time proportional to the segments held.
  void clear();
  // Ends one database's items, which are all older than that sequence number, without visiting
  // them. find() and the scans still meet them until maintain() has removed them.
  void flush(Database database, std::uint64_t sequence, Instant now);
  [[nodiscard]] bool is_flushed(Item item) const { return databases_.is_flushed(item.record_); }
  [[nodiscard]] const Databases& databases() const { return databases_; }
  // Whether clear() would lose nothing that flushing this database would keep.
  [[nodiscard]] bool holds_only(Database database) const {
    return databases_.records(database) + databases_.flushed_records() == index_.size();
  }

  // Works towards giving the arena a segment back, by compacting or else evicting. Bounded work;
  // false when this store has nothing more to give.
  bool make_room(Instant now);
  // How much make_room() would do right to be called here and not on another store: highest when
  // it would lose nothing, and otherwise by the age of what it would evict. Safe without the
  // shard's lock.
  [[nodiscard]] float eviction_priority(Instant now) const;
  // Those that hold items.
  [[nodiscard]] std::size_t segments() const { return log_.segments() + shared_.segments(); }
  // The idle time of the item nearest to eviction.
  [[nodiscard]] std::uint32_t oldest_idle_seconds(Instant now) const;

  // Must erase the item or make it a stale copy, and do nothing else.
  using Retire = std::function<void(Item)>;
  // A bounded slice of background work: passes expired items to `retire`, reclaims what went stale
  // more than its key's `stale_for` ago, and compacts. True when more is waiting. Nearly free when
  // nothing is due.
  bool maintain(Instant now, const Retire& retire);

  // Visits a few hundred items at most, starting at `cursor` (first 0), and returns the next
  // cursor (0 at the end). An item present throughout a scan is visited exactly once, whatever
  // changes between the calls. Any number is a valid cursor, so a random one samples.
  // The visitor may erase the item or make it a stale copy, and nothing else.
  std::uint64_t scan(std::uint64_t cursor, const std::function<void(Item)>& visit);

  // A cheaper scan, which gives the visitor kScanBatch items at a time, and some items twice.
  static constexpr std::size_t kScanBatch = 32;
  std::uint64_t scan_in_batches(std::uint64_t cursor,
                                const std::function<void(std::span<const Item>)>& visit);

  // Each large item has a place below this number, for as long as it has its value.
  [[nodiscard]] std::size_t large_item_places() const { return shared_.slots(); }
  // No item if there is none in that place.
  [[nodiscard]] Item large_item(std::size_t place) const;

  [[nodiscard]] StoreStats stats() const;
  // Zeroes the counts of events.
  void reset_stats();

 private:
  // What other threads read to choose a store to evict from.
  struct alignas(64) EvictionHints {
    static constexpr std::int64_t kEmpty = -1;

    std::atomic<Instant> reclaimable_at{kNever};
    std::array<std::atomic<std::int64_t>, 2> oldest{kEmpty, kEmpty};  // A Stamp for each Queue.
  };

  // store.cpp: writing and removing.
  [[nodiscard]] bool overwrite(Record record, Record::Shape shape, const Attributes& attributes,
                               const Value& value, Instant now);
  void insert(Key key, Standing standing, Record::Shape shape, const Attributes& attributes,
              const Value& value, Instant now);
  [[nodiscard]] bool secure_room(std::uint64_t hash, bool new_key, Queue queue, Record::Shape shape,
                                 Instant now);
  void remove(std::uint64_t hash, Record record);
  [[nodiscard]] Record move(std::uint64_t hash, Record record, Queue queue);
  void count(Record record, int sign);

  // eviction.cpp: making room.
  [[nodiscard]] Standing standing_of(Record record) const {
    return {log_.queue_of(record), record.frequency(), record.unread()};
  }
  [[nodiscard]] Stamp age_of(Queue queue) const;
  [[nodiscard]] bool is_in_first_burst(Record record) const {
    return burst_length_ != 0 && record.frequency() < Record::kMaxFrequency &&
           log_.queue_of(record) == Queue::small &&
           log_.stamp_of(record) - burst_start_ <= burst_length_;
  }
  [[nodiscard]] bool is_near_eviction(Record record) const;
  void note_first_read(Record record);
  void note_removal(std::uint64_t hash, Record record);
  void update_hints();
  [[nodiscard]] SegmentId worth_compacting() const;
  [[nodiscard]] bool reclaim_step(Instant now);
  [[nodiscard]] bool evict_step(Instant now);
  void evict_from(SegmentId id, Instant now);
  void reprieve(std::uint64_t hash, Record record);
  void discard(std::uint64_t hash, Record record, Instant now);
  bool compact_if_wasteful();
  bool compact(SegmentId id);
  template <typename Visit>
  void for_each_entry(SegmentId id, Visit visit);

  // expiry.cpp: reclaiming without a read.
  bool sweep(Instant now, const Retire& retire);
  bool sweep_flushed();
  // Whether a write should wait for sweep_flushed(): it frees memory fast, or nothing else will.
  [[nodiscard]] bool is_much_flushed() const {
    return databases_.flushed_bytes() >
           (evict_ ? (stats_.item_bytes + stats_.stale_bytes) / 16 : 0);
  }
  void purge(SegmentId id, Instant now);
  void count_expiry(Record record);
  template <typename Keep>
  void filter(SegmentId id, Instant now, Keep keep);

  Arena& arena_;
  const Hasher hasher_;
  Forecast& forecast_;
  const bool evict_;
  Index index_;
  Log log_;
  SharedValues shared_;
  StoreStats stats_;
  Databases databases_;
  std::uint64_t flush_cursor_ = 0;
  // As of the last change: the age of the oldest segment, and the stamps of the small queue's
  // youngest.
  Stamp longest_age_ = 0;
  Stamp burst_start_ = 0;
  Stamp burst_length_ = 0;
  std::size_t reprieve_debt_ = 0;  // Bytes that eviction moved and has not made up for.
  std::shared_ptr<const Policies> policies_ = std::make_shared<Policies>();
  Instant next_sweep_;
  Instant last_full_sweep_;
  bool room_is_reserved_ = false;
  bool full_sweep_ = false;  // The sweep under way reads every record.
  EvictionListener on_eviction_;
  EvictionPolicy policy_;
  EvictionHints hints_;
};

}  // namespace leasehold::store
