#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include "lease/approximations.h"
#include "lease/bulk_invalidations.h"
#include "lease/call_context.h"
#include "lease/key_table.h"
#include "lease/open_misses.h"
#include "lease/peer_counts.h"
#include "lease/sequence.h"
#include "lease/share.h"
#include "lease/statistics.h"
#include "lease/table_sweep.h"
#include "lease/waiter.h"
#include "model/policy.h"

namespace leasehold::lease {

// What happened to a key while a miss on it was open.
struct MissOutcome {
  bool known = true;  // Otherwise its record was given up: ask Guard::may_be_overtaken.
  bool overtaken = false;
  bool refilled = false;  // A value has been stored since.
  Instant overtaken_at;
  Address overtaken_by;
};

// Leases for clients that take none: a plain miss opens one, unseen.
//
// Short of memory, it keeps what `exclusive` and `pooled` need approximately, and forgets the rest.
// A key under `pooled-strict` is then left with `pooled`'s protection.
// Not thread-safe; performs no I/O.
class Guard {
 public:
  static constexpr Duration kApproximatedFor = std::chrono::minutes{1};

  // Records that decide an answer go in `enforcing`, and the others in `observing`.
  Guard(Sequence& sequence, const BulkInvalidations& bulk, const RecentPrefixes& recent_prefixes,
        Statistics& statistics, Share& observing, Share& enforcing);

  [[nodiscard]] OpenMiss open(Key key, OpenMiss::Kind kind, const PrefixPolicy& rule,
                              const CallContext& call);
  // Follow with serve_next(), once the request that spent the miss has had its effect.
  MissOutcome close(const OpenMiss& miss);
  // If nobody is loading the key any more, wakes one parked reader to do it.
  void serve_next(std::uint64_t hash, const CallContext& call);

  // Closes a miss that the caller has no room for, though it may yet fill it.
  void displace(const OpenMiss& miss, const CallContext& call);
  // `exclusive`: whether the caller may have a displaced miss on the key,
  [[nodiscard]] bool may_have_missed(Key key, const CallContext& call) const;
  // and whether such a miss, or one whose record was given up, may have been overtaken.
  [[nodiscard]] bool may_be_overtaken(Key key, Instant now) const;
  // Until then, prefix invalidations must be told to RecentPrefixes.
  [[nodiscard]] Instant approximates_until() const;

  // Readers park on a key that lately had a value, or whose group's misses are nearly all filled.
  void note_lost_value(Key key, Instant lost_at, Instant now);
  // False when the reader should miss at once.
  [[nodiscard]] bool park(Key key, const PrefixPolicy& rule, Waiter& waiter);
  void unpark(Key key, Waiter& waiter, const CallContext& call);
  [[nodiscard]] bool has_waiters(Key key);

  void invalidate(Key key, const CallContext& call);
  // Applies a bulk invalidation of the prefix at once to the keys that have parked readers.
  void wake_prefix(std::string_view prefix, const CallContext& call);
  void flush(Database database, const CallContext& call);
  // A write by somebody who had no exact miss. If it may be the fill of their displaced one, it
  // must not make their own next write look stale, so it overtakes only exact misses.
  void overtake(Key key, bool may_be_fill, const CallContext& call);
  // `delivery` may be null if nobody is parked.
  void note_stored(Key key, const std::shared_ptr<const Delivery>& delivery, bool proven,
                   const PrefixPolicy& rule, const CallContext& call);

  // The pooled modes: whether a value written now may be a stale set.
  [[nodiscard]] bool is_suspect(Key key, Instant now);

  // `pooled-strict`, which also counts for each peer the misses that open() has opened.
  void count_miss(Key key, PeerId peer, const Policy& policy, Instant now);
  [[nodiscard]] Proof judge(Key key, PeerId peer, bool has_value, const Policy& policy,
                            Instant now);
  void count_fill(Key key, PeerId peer, bool stored, const Policy& policy, const CallContext& call);
  // For a write with no miss, before it is stored.
  void suspect(Key key, Instant now);
  // And after: it may be the fill of a miss that is known only so, which must keep its TTL.
  void suspect_approximately(Key key, Instant now) {
    approximate_suspicions_.overtake(key.hash, now);
  }

  // Gives up a few records if the enforcing share is full.
  void shed_records(Instant now) { shed(enforcing_, nullptr, now); }
  // True when more is due.
  bool sweep(const SweepStep& step, const CallContext& call);
  // Every record has been judged against the bulk invalidations up to this tick.
  [[nodiscard]] std::uint64_t swept_tick() const;
  [[nodiscard]] std::size_t size() const { return observing_.keys.size() + enforcing_.keys.size(); }

 private:
  // What the pooled modes know of a key.
  struct Suspicion {
    Duration lifetime{};
    Instant loading_until;
    Instant suspect_until;

    // Takes the first and the latest of one or more invalidations.
    void invalidate(Instant first, Instant latest);
    [[nodiscard]] bool matters(Instant now) const;
    [[nodiscard]] Instant last_miss() const { return loading_until - lifetime; }
  };

  struct State {
    std::uint64_t since_tick = 0;  // Earlier misses were given up.
    std::uint64_t judged_tick = 0;
    std::uint64_t overtaken_tick = 0;
    std::uint64_t stored_tick = 0;  // Or when every load was known to have ended.
    Instant overtaken_at;
    Address overtaken_by;
    Instant had_value_until;
    Suspicion suspicion;
    WaiterQueue waiters;
    std::uint32_t open_misses = 0;
    std::uint32_t overtaken_misses = 0;  // Of those.
    std::uint32_t loaders = 0;           // Loading misses since the last overtake or stored value.
    std::uint32_t unproven_herd = 0;
    GuardMode mode = GuardMode::observe;  // At the latest miss.
    bool in_enforcing = false;
    bool parking_ended = false;
    bool sampled = false;  // By its group's FillHistory, since a value was last stored.
  };
  using Entry = KeyTable<State>::Entry;

  struct Table {
    explicit Table(Share& memory) : share(memory), keys(memory) {}

    Share& share;
    KeyTable<State> keys;  // Those with parked readers are pinned.
    TableSweep sweep;
  };

  [[nodiscard]] Table& table_of(const Entry& entry) {
    return entry.in_enforcing ? enforcing_ : observing_;
  }
  // Entries are reached only through these two, which first apply any bulk invalidations.
  template <class Predicate>
  [[nodiscard]] Entry* find_if(std::uint64_t hash, Predicate matches);
  [[nodiscard]] Entry* find(Key key);
  void catch_up(Entry& entry);

  Entry& obtain(Key key, bool enforcing, Instant now);
  void shed(Table& table, const Entry* kept, Instant now);
  void erase(Entry& entry);
  void approximate(const Entry& entry, Instant now);
  [[nodiscard]] bool expects_fill(const Entry& entry, const PrefixPolicy& rule, Instant now);
  OpenMiss open(Entry& entry, OpenMiss::Kind kind, Instant now);
  void count_herd(Key key, const PrefixPolicy& rule, std::uint32_t misses);
  void overtake_misses(Entry& entry, Instant at, const Address& by);
  void serve_next(Entry& entry, const CallContext& call);  // May erase the entry.

  Sequence& sequence_;
  const BulkInvalidations& bulk_;
  Statistics& statistics_;
  Table observing_;
  Table enforcing_;
  PeerCounts peers_;                    // Only of keys that have an entry.
  ApproximateKeys approximate_misses_;  // Also each pair of a key and a caller that missed it.
  ApproximateKeys approximate_suspicions_;
};

}  // namespace leasehold::lease
