#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "lease/key_table.h"
#include "lease/ledger.h"
#include "lease/open_misses.h"
#include "lease/turn.h"
#include "lease/waiter.h"
#include "model/policy.h"

namespace leasehold::lease {

// What happened to a key while a miss on it was open.
struct Hindsight {
  bool overtaken = false;
  bool refilled = false;  // A value has been stored since.
  // Who overtook it, and when. Unknown when `overtaken` is only presumed, for want of memory.
  std::optional<Instant> overtaken_at;
  std::string overtaken_by;
};

// Leases for clients that take none: a plain miss opens one, unseen.
//
// Short of memory it errs towards "overtaken" and "suspect", for all the keys of a hash slot.
// Not thread-safe; performs no I/O.
class Guard {
 public:
  Guard(Sequence& sequence, Ledger& ledger, std::size_t budget_bytes)
      : sequence_(sequence), ledger_(ledger), table_(budget_bytes) {}

  [[nodiscard]] Miss open(Key key, Miss::Kind kind, const PrefixPolicy& rule, const Turn& turn);
  // Follow with settle(), once the command that spent the miss has had its effect.
  Hindsight close(const Miss& miss);
  // If nobody is loading the key any more, wakes one parked reader to do it.
  void settle(std::uint64_t hash, const Turn& turn);
  // Whether the key may have been invalidated at or after that time.
  [[nodiscard]] bool slot_invalidated_since(std::uint64_t hash, Instant since) const;

  // Readers only park on a key that lately had a value.
  void note_lost_value(Key key, Instant now);
  // False when the reader should miss at once.
  [[nodiscard]] bool park(Key key, Waiter& waiter);
  void unpark(Key key, Waiter& waiter, const Turn& turn);
  [[nodiscard]] bool has_waiters(Key key) const;

  void invalidate(Key key, const Turn& turn);
  void invalidate_prefix(std::string_view prefix, const Turn& turn);
  // A write by somebody who was not filling a miss.
  void overtake(Key key, const Turn& turn);
  // `delivery` may be null if nobody is parked.
  void note_stored(Key key, const std::shared_ptr<const Delivery>& delivery,
                   const Policies& policies, const Turn& turn);

  // `pooled`: when a value written now must expire at the latest, and one merely touched.
  [[nodiscard]] Instant limit_for_write(Key key, const Policy& policy, Instant now);
  [[nodiscard]] Instant limit_for_touch(Key key, Instant now) const;

  void sweep(const Turn& turn);
  [[nodiscard]] std::size_t size() const { return table_.size(); }
  [[nodiscard]] std::size_t bytes() const { return table_.bytes(); }

 private:
  // What `pooled` knows of a key, or of a hash slot.
  struct Suspicion {
    Duration lifetime{};
    Instant loading_until;
    Instant suspect_until;
    Instant short_lived_until;

    void invalidate(Instant now);
    void join(const Suspicion& other);
    [[nodiscard]] bool matters(Instant now) const;
  };

  struct State {
    std::uint64_t since_tick = 0;  // Earlier misses were forgotten.
    std::uint32_t open_misses = 0;
    std::uint32_t loaders = 0;  // Loading misses since the last overtake or stored value.
    std::uint32_t unproven_herd = 0;
    bool parking_ended = false;
    std::uint64_t overtaken_tick = 0;
    std::uint64_t stored_tick = 0;
    Instant overtaken_at;
    std::string overtaken_by;
    Instant had_value_until;
    Suspicion suspicion;
    WaiterQueue waiters;
  };
  using Entry = KeyTable<State>::Entry;

  Entry& obtain(Key key, Instant now);
  Miss open(Entry& entry, Miss::Kind kind, Instant now);
  void count_herd(Key key, const PrefixPolicy& rule, std::uint32_t misses);
  void overtake(Entry& entry, const Turn& turn);
  void settle(Entry& entry, const Turn& turn);  // May erase the entry.
  [[nodiscard]] std::size_t suspicion_slot(Key key) const { return key.hash % suspicions_.size(); }

  Sequence& sequence_;
  Ledger& ledger_;
  KeyTable<State> table_;
  // The first instant after each slot's latest invalidation.
  std::array<Instant, 1024> clean_since_{};
  std::array<Suspicion, 128> suspicions_{};  // Take over from keys that had to be forgotten.
};

}  // namespace leasehold::lease
