#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "model/clock.h"
#include "model/key.h"
#include "model/policy.h"

namespace leasehold {

// What the cache counts. `count` is not a counter but their number.
enum class Counter : std::uint8_t {
  // As in memcached. Only a current value is a hit: Lease, Wait and Stale answers are misses.
  get_hits,
  get_misses,
  get_expired,
  get_flushed,
  cmd_set,
  cmd_flush,
  total_items,
  touch_hits,
  touch_misses,
  delete_hits,
  delete_misses,
  incr_hits,
  incr_misses,
  decr_hits,
  decr_misses,
  cas_hits,
  cas_misses,
  cas_badval,
  store_too_large,
  store_no_memory,
  // The four answers, to reads that asked for a lease in any dialect.
  lease_hits,
  lease_grants,  // Every token given out, with a stale or current value too.
  lease_waits,
  lease_stale,
  lease_parks,          // Reads that parked.
  lease_parks_served,   // Of those, the ones that were given a value.
  lease_parks_refused,  // Reads answered Wait at once because too many were parked.
  lease_releases,
  leases_forgotten,  // For want of memory.
  fills_stored,
  fills_refused,
  fills_handed_off,  // Refused fills that answered at least one parked reader.
  prefix_invalidations,
  prefix_invalidations_delayed,  // Until the sweep had made room for their watermarks.
  floors_widened,                // Floors and embargoes that, for want of memory, cover more keys.
  deletes_repeated,              // By `delete-again-after`.
  deletes_not_repeated,          // For want of memory.
  stall_flushes,
  // The guard.
  guard_misses,
  guard_herd_misses,  // Misses while another connection was loading the same key.
  guard_stale_sets,   // Overtaken fills, whether only seen or also stopped.
  guard_stale_sets_stopped,
  guard_presumed_stale_sets,  // Fills taken for overtaken, their own miss not known exactly.
  guard_possible_stale_sets,  // Stored fills that raced a delete, their own miss not known.
  guard_unproven_fills,       // Stored by `pooled-strict`, though their peer was tainted.
  guard_counters_kept,        // Overtaken sets that left a counter in place.
  guard_approximated,         // Misses and suspicions that, for want of memory, are known only so.
  guard_forgotten,            // Those that are no longer known at all, before their time.
  guard_short_lived,          // Writes cut to `guard-ttl`.
  guard_parks,
  guard_parks_served,
  guard_park_timeouts,
  transfers_delayed,  // Large reads and writes that waited for memory.
  count,
};

struct Counters {
  std::array<std::uint64_t, static_cast<std::size_t>(Counter::count)> values{};

  std::uint64_t& operator[](Counter counter) { return values[static_cast<std::size_t>(counter)]; }
  std::uint64_t operator[](Counter counter) const {
    return values[static_cast<std::size_t>(counter)];
  }
};

// How long parked readers waited.
struct WaitHistogram {
  static constexpr std::array<std::int64_t, 11> kUpperBoundsMs{1,   2,   5,   10,   25,  50,
                                                               100, 250, 500, 1000, 5000};
  std::array<std::uint64_t, kUpperBoundsMs.size() + 1> buckets{};  // Not cumulative.
  Duration total{};
};

// Of one group of keys. Those with no shape, and groups that have no room for a name, fall under
// the empty one.
struct PrefixReport {
  std::string prefix;  // A GroupName.
  GuardMode guard = GuardMode::observe;
  std::uint64_t misses = 0;       // Plain misses that the guard saw.
  std::uint64_t herd_misses = 0;  // As the counters of the same names.
  std::uint64_t stale_sets = 0;
  std::uint64_t stale_sets_stopped = 0;
  std::uint64_t queries_spared = 0;  // Misses served by another caller's load or by a stale copy.
  std::uint64_t fills_refused = 0;
  std::uint64_t presumed_stale_sets = 0;
};

inline constexpr std::array kPrefixCounts{&PrefixReport::misses,
                                          &PrefixReport::herd_misses,
                                          &PrefixReport::stale_sets,
                                          &PrefixReport::stale_sets_stopped,
                                          &PrefixReport::queries_spared,
                                          &PrefixReport::fills_refused,
                                          &PrefixReport::presumed_stale_sets};

// A key that several callers missed at once.
struct ContendedKey {
  std::string key;
  std::uint64_t collisions = 0;
};

// A stale set: `filler` missed, `invalidator` overtook the miss, and `filler` then wrote.
struct Incident {
  std::string key;
  std::string filler;  // Client addresses.
  std::string invalidator;
  Duration missed_unix{};
  Duration invalidated_unix{};
  Duration set_unix{};
  bool stopped = false;  // False under `observe`: the old value went in.
  Database database = 0;
};

// What the guard and the leases have seen. Every list is bounded.
struct Findings {
  std::vector<PrefixReport> prefixes;   // By prefix.
  std::vector<ContendedKey> contended;  // Hottest first.
  std::vector<Incident> incidents;      // Newest first.
};

}  // namespace leasehold
