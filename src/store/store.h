#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string_view>

#include "model/clock.h"
#include "model/key.h"
#include "model/policy.h"
#include "model/value.h"

namespace leasehold::store {

// --- arena.h ---------------------------------------------------------------------------------

// All the memory of the cache, in equal segments. Thread-safe. Outlives its stores and any Value.
class Arena {
 public:
  // `ceiling_bytes` is the address space reserved: the most that set_limit may ask for.
  Arena(std::size_t limit_bytes, std::size_t ceiling_bytes);

  [[nodiscard]] std::size_t segment_bytes() const;
  [[nodiscard]] std::size_t used_bytes() const;
  // Segments that can still be taken; negative after the limit was lowered. One relaxed load.
  [[nodiscard]] std::ptrdiff_t available() const;
  void set_limit(std::size_t limit_bytes);

  // How many whole segments stage() takes for a value of this size: none for a small one.
  [[nodiscard]] std::size_t segments_for(std::size_t value_bytes) const;
  // Copies the bulk of a large value into segments, outside any shard's lock. The tail still
  // borrows from `bytes`. Nothing when too few segments are free.
  [[nodiscard]] std::optional<Value> stage(std::string_view bytes);
};

// --- hasher.h --------------------------------------------------------------------------------

// A hash keyed at start. Its top 8 bits choose the shard; the store uses the rest.
class Hasher {
 public:
  explicit Hasher(std::uint64_t seed);
  [[nodiscard]] Key operator()(std::string_view key) const;
};

// --- item.h ----------------------------------------------------------------------------------

enum class State : std::uint8_t {
  current,
  marked,  // Outdated by `md I`; lives, like a current item, until it expires.
  stale,   // A stale copy: evicted first, and reclaimed `stale_for` after `stale_since`.
};

struct Attributes {
  State state = State::current;
  std::uint32_t flags = 0;
  Instant expires_at = kNever;  // Exact to the millisecond. Not kept for a stale copy.
  std::uint64_t sequence = 0;   // Write order in the shard, below 2^52. Not kept for a stale copy.
  std::optional<std::uint64_t> chosen_cas;  // Set by `E`. Not kept for a stale copy.
  Instant stale_since;                      // Kept unless current.
};

// A view of a stored item, valid until the next call that changes its store (read() does not).
class Item {
 public:
  explicit operator bool() const;
  [[nodiscard]] std::string_view key() const;
  [[nodiscard]] Attributes attributes() const;  // Inline and cheap: this is on the hit path.
  [[nodiscard]] std::size_t value_bytes() const;
  [[nodiscard]] std::size_t total_bytes() const;
  [[nodiscard]] bool fetched() const;                           // Read since it was written.
  [[nodiscard]] std::uint32_t idle_seconds(Instant now) const;  // Since it was read or written.
};

// --- store.h ---------------------------------------------------------------------------------

struct StoreStats {
  std::uint64_t items = 0;  // Current and marked.
  std::uint64_t item_bytes = 0;
  std::uint64_t stale_items = 0;
  std::uint64_t stale_bytes = 0;
  std::uint64_t dead_bytes = 0;
  std::uint64_t index_bytes = 0;  // With the ghosts.
  std::uint64_t evictions = 0;    // Of unexpired current or marked items.
  std::uint64_t evicted_unfetched = 0;
  std::uint64_t reclaimed = 0;  // Expired, and removed without a read.
  std::uint64_t expired_unfetched = 0;
  std::uint64_t compactions = 0;

  StoreStats& operator+=(const StoreStats& other);
};

// One shard's items. Not thread-safe, except where a function says so.
class Store {
 public:
  // With `evict` false (`-M`) a full store refuses writes instead of dropping live items.
  Store(Arena& arena, const Hasher& hasher, bool evict);

  // Hints. Safe without the shard's lock.
  void prefetch_bucket(std::uint64_t hash) const;
  void prefetch_item(std::uint64_t hash) const;

  // Finds an item in any state, expired or not, and changes nothing.
  [[nodiscard]] Item find(Key key);
  // Counts an access, for eviction, fetched() and idle_seconds().
  void note_read(Item item, Instant now);
  // Copies the tail to `scratch`, which holds Arena::segment_bytes(), and shares the rest.
  [[nodiscard]] Value read(Item item, char* scratch) const;

  // Stores a value from Arena::stage in place of `old`, which is find(key), and keeps the key's
  // standing in eviction. On failure the key is left with no item at all.
  [[nodiscard]] bool put(Key key, Item old, const Attributes& attributes, const Value& value,
                         Instant now);
  // Changes attributes only. Making a stale copy never fails; a failure removes the item.
  bool update(Key key, Item item, const Attributes& attributes, Instant now);
  void erase(Key key, Item item);
  // Drops everything at once, in time proportional to the segments held.
  void clear();

  // Works towards giving the arena a segment back, by compacting or else evicting. Bounded work;
  // false when this store has nothing more to give.
  bool make_room(Instant now);
  [[nodiscard]] std::size_t segments() const;  // Safe without the shard's lock.

  // A bounded slice of background work: reclaims what expired or went stale more than its key's
  // `stale_for` ago, and compacts. True when more is waiting. Nearly free when nothing is due.
  bool maintain(Instant now, const Policies& policies);

  // Visits a few hundred items at most, starting at `cursor` (first 0), and returns the next
  // cursor (0 at the end). An item present throughout a scan is visited at least once, whatever
  // changes between the calls. Any number is a valid cursor, so a random one samples.
  // The visitor may erase the item or make it a stale copy, and nothing else.
  std::uint64_t scan(std::uint64_t cursor, const std::function<void(Item)>& visit);

  [[nodiscard]] StoreStats stats() const;
};

}  // namespace leasehold::store
