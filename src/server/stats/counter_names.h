#pragma once

#include <array>
#include <string_view>

#include "model/report.h"

namespace leasehold::server {

// A counter's name in `stats`; /metrics calls it leasehold_NAME_total.
struct CounterName {
  Counter counter;
  std::string_view name;
  std::string_view help;
};

#define LEASEHOLD_COUNTER(name, help) \
  CounterName { Counter::name, #name, help }
inline constexpr std::array kCounterNames{
    LEASEHOLD_COUNTER(get_hits, "Reads that found a current value."),
    LEASEHOLD_COUNTER(get_misses, "Reads that found no current value."),
    LEASEHOLD_COUNTER(get_expired, "Reads that found an expired value."),
    LEASEHOLD_COUNTER(get_flushed, "Reads that found a value removed by a recent flush_all."),
    LEASEHOLD_COUNTER(cmd_set, "Storage commands."),
    LEASEHOLD_COUNTER(cmd_flush, "flush_all commands."),
    LEASEHOLD_COUNTER(total_items, "Values stored."),
    LEASEHOLD_COUNTER(touch_hits, "Touches that found a value."),
    LEASEHOLD_COUNTER(touch_misses, "Touches that found no value."),
    LEASEHOLD_COUNTER(delete_hits, "Deletes that found a value."),
    LEASEHOLD_COUNTER(delete_misses, "Deletes that found no value."),
    LEASEHOLD_COUNTER(incr_hits, "Increments that found a value."),
    LEASEHOLD_COUNTER(incr_misses, "Increments that found no value."),
    LEASEHOLD_COUNTER(decr_hits, "Decrements that found a value."),
    LEASEHOLD_COUNTER(decr_misses, "Decrements that found no value."),
    LEASEHOLD_COUNTER(cas_hits, "Compare-and-swaps that stored."),
    LEASEHOLD_COUNTER(cas_misses, "Compare-and-swaps that found no value."),
    LEASEHOLD_COUNTER(cas_badval, "Compare-and-swaps that found another value."),
    LEASEHOLD_COUNTER(store_too_large, "Writes refused as larger than -I."),
    LEASEHOLD_COUNTER(store_no_memory, "Writes refused for want of memory."),
    LEASEHOLD_COUNTER(lease_hits, "Leased reads answered Hit."),
    LEASEHOLD_COUNTER(lease_grants, "Leases granted."),
    LEASEHOLD_COUNTER(lease_waits, "Leased reads answered Wait."),
    LEASEHOLD_COUNTER(lease_stale, "Leased reads answered with a stale copy."),
    LEASEHOLD_COUNTER(lease_parks, "Leased reads that waited on the server."),
    LEASEHOLD_COUNTER(lease_parks_served, "Parked leased reads that were given a value."),
    LEASEHOLD_COUNTER(lease_parks_refused, "Reads not parked because too many were."),
    LEASEHOLD_COUNTER(lease_releases, "Leases given back without a fill."),
    LEASEHOLD_COUNTER(leases_forgotten, "Leases forgotten for want of memory."),
    LEASEHOLD_COUNTER(fills_stored, "Leased fills that were stored."),
    LEASEHOLD_COUNTER(fills_refused, "Leased fills that were refused."),
    LEASEHOLD_COUNTER(fills_handed_off, "Refused fills that answered a parked reader."),
    LEASEHOLD_COUNTER(prefix_invalidations, "Invalidations of a whole prefix."),
    LEASEHOLD_COUNTER(prefix_invalidations_delayed, "Of those, the ones that waited for room."),
    LEASEHOLD_COUNTER(floors_widened, "Floors and embargoes widened for want of memory."),
    LEASEHOLD_COUNTER(deletes_repeated, "Invalidations repeated by delete-again-after."),
    LEASEHOLD_COUNTER(deletes_not_repeated, "Repeats given up for want of memory."),
    LEASEHOLD_COUNTER(stall_flushes, "Flushes made by --flush-after-stall."),
    LEASEHOLD_COUNTER(guard_misses, "Plain misses that the guard followed."),
    LEASEHOLD_COUNTER(guard_herd_misses, "Plain misses on a key already being loaded."),
    LEASEHOLD_COUNTER(guard_stale_sets, "Plain fills overtaken by an invalidation."),
    LEASEHOLD_COUNTER(guard_stale_sets_stopped, "Overtaken plain fills that were stopped."),
    LEASEHOLD_COUNTER(guard_presumed_stale_sets, "Fills presumed overtaken, and stopped."),
    LEASEHOLD_COUNTER(guard_possible_stale_sets, "Stored fills that raced a delete, untraced."),
    LEASEHOLD_COUNTER(guard_unproven_fills, "Fills that pooled-strict stored without proof."),
    LEASEHOLD_COUNTER(guard_counters_kept, "Overtaken sets that left a counter in place."),
    LEASEHOLD_COUNTER(guard_approximated, "Misses and suspicions kept only approximately."),
    LEASEHOLD_COUNTER(guard_forgotten, "Misses and suspicions forgotten for want of memory."),
    LEASEHOLD_COUNTER(guard_short_lived, "Writes whose life was cut to guard-ttl."),
    LEASEHOLD_COUNTER(guard_parks, "Plain reads that waited for another's load."),
    LEASEHOLD_COUNTER(guard_parks_served, "Parked plain reads that were given a value."),
    LEASEHOLD_COUNTER(guard_park_timeouts, "Parked plain reads that reached guard-wait."),
    LEASEHOLD_COUNTER(transfers_delayed, "Large reads and writes that waited for memory."),
};
#undef LEASEHOLD_COUNTER
static_assert(kCounterNames.size() == static_cast<std::size_t>(Counter::count));

// The counts of a PrefixReport; /metrics calls them leasehold_prefix_NAME_total.
struct PrefixCounterName {
  std::uint64_t PrefixReport::* count;
  std::string_view name;
  std::string_view help;
};

inline constexpr std::array<PrefixCounterName, kPrefixCounts.size()> kPrefixCounterNames{{
    {&PrefixReport::misses, "misses", "Plain misses that the guard followed."},
    {&PrefixReport::herd_misses, "herd_misses", "Plain misses on a key already being loaded."},
    {&PrefixReport::stale_sets, "stale_sets", "Plain fills overtaken by an invalidation."},
    {&PrefixReport::stale_sets_stopped, "stale_sets_stopped", "Of those, the ones stopped."},
    {&PrefixReport::queries_spared, "queries_spared", "Misses that needed no query of their own."},
    {&PrefixReport::fills_refused, "fills_refused", "Leased fills that were refused."},
    {&PrefixReport::presumed_stale_sets, "presumed_stale_sets",
     "Fills presumed overtaken, and stopped."},
}};

}  // namespace leasehold::server
