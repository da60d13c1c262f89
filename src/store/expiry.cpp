// How a Store reclaims expired items and old stale copies without a read. Each segment knows the
// earliest time in it, so a sweep reads only the segments where something may be due.

#include <algorithm>
#include <chrono>

#include "store/store.h"

namespace leasehold::store {
namespace {

constexpr Duration kSweepInterval = std::chrono::seconds{1};
constexpr Duration kFullSweepInterval = std::chrono::hours{24};

// What ended by this time has been kept for longer than `stale_for`.
Earliest horizon_for(Duration stale_for, Instant now) {
  const Instant time = now - stale_for - Duration{1};
  return {time, time};
}

}  // namespace

bool Store::maintain(Instant now, const Policies& policies) {
  Duration shortest = policies.defaults().stale_for;
  for (const PrefixPolicy& rule : policies.rules()) {
    shortest = std::min(shortest, rule.policy.stale_for);
  }
  bool worked = sweep(horizon_for(shortest, now), &policies, now);
  for (int step = 0; step < 8 && compact_if_wasteful(); ++step) worked = true;
  if (index_.shrink()) worked = true;
  ghosts_.trim(ghost_capacity());
  publish_segments();
  return worked;
}

// Continues the sweep, or starts one if anything has reached the horizon. False if it did neither.
bool Store::sweep(const Earliest& horizon, const Policies* policies, Instant now) {
  if (!log_.sweeping()) {
    if (now < next_sweep_) return false;
    full_sweep_ = now >= last_full_sweep_ + kFullSweepInterval;
    if (!full_sweep_ && !log_.earliest().reached(horizon)) return false;
    if (full_sweep_) last_full_sweep_ = now;
    next_sweep_ = now + kSweepInterval;
    log_.start_sweep();
  }
  // In segments passed over; reading one costs about as much as kPurgeCost of those.
  constexpr int kPurgeCost = 256;
  for (int budget = 8 * kPurgeCost; budget > 0 && log_.sweeping(); --budget) {
    const SegmentId id = log_.next_to_sweep();
    if (full_sweep_ || log_.segment(id).earliest.reached(horizon)) {
      purge(id, horizon, policies, now);
      budget -= kPurgeCost;
    }
    log_.keep_times(log_.segment(id).earliest);
  }
  return true;
}

// Removes a segment's items that have reached the horizon, and that of their policy if one is
// given.
void Store::purge(SegmentId id, const Earliest& horizon, const Policies* policies, Instant now) {
  Earliest remaining;
  std::size_t offset = 0;
  while (char* const entry = log_.next_entry(id, offset)) {
    if (Fragment::begins_at(entry)) continue;
    const Record record{entry};
    const Earliest times = record.earliest();
    const bool ended = record.state() == State::stale ? times.stale <= horizon.stale
                                                      : times.expiry <= horizon.expiry;
    if (ended && (policies == nullptr ||
                  times.reached(horizon_for(policies->of(record.key()).stale_for, now)))) {
      const std::uint64_t hash = hasher_(record.key()).hash;
      leave_ghost_if_hot(hash, record);
      discard(hash, record, now);
    } else {
      remaining.include(times);
      record.cap_idle_time(now);
    }
  }
  log_.segment(id).earliest = remaining;
}

}  // namespace leasehold::store
