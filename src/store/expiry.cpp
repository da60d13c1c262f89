// How a Store reclaims expired and flushed items, and old stale copies, without a read. Each
// segment knows the earliest time in it, so a sweep reads only those where something may be due.

#include <algorithm>
#include <chrono>

#include "store/store.h"

namespace leasehold::store {
namespace {

constexpr Duration kSweepInterval = std::chrono::seconds{1};
constexpr Duration kFullSweepInterval = std::chrono::hours{24};

}  // namespace

bool Store::maintain(Instant now, const Retire& retire) {
  bool worked = sweep(now, retire);
  for (int step = 0; step < 8 && sweep_flushed(); ++step) worked = true;
  for (int step = 0; step < 8 && compact_if_wasteful(); ++step) worked = true;
  if (index_.shrink()) worked = true;
  policy_.trim(index_.size());
  update_hints();
  return worked;
}

// Asks keep(record) of each record in a segment, and notes the times of those that it kept. It may
// remove the record or change it in place.
template <typename Keep>
void Store::filter(SegmentId id, Instant now, Keep keep) {
  Earliest remaining;
  std::size_t offset = 0;
  while (char* const entry = log_.next_entry(id, offset)) {
    if (Fragment::begins_at(entry)) continue;
    if (const Record record{entry}; keep(record)) {
      remaining.include(record.earliest());
      record.cap_idle_time(now);
    }
  }
  log_.set_times(id, remaining);
}

// Continues the sweep, or starts one if anything is due. False if it did neither.
bool Store::sweep(Instant now, const Retire& retire) {
  if (!log_.sweeping() && now < next_sweep_) return false;
  const Earliest horizon{.expiry = now,
                         .stale = now - policies_->shortest_stale_for() - Duration{1}};
  if (!log_.sweeping()) {
    full_sweep_ = now >= last_full_sweep_ + kFullSweepInterval;
    if (!full_sweep_ && !log_.earliest().reached(horizon)) return false;
    if (full_sweep_) last_full_sweep_ = now;
    next_sweep_ = now + kSweepInterval;
    log_.start_sweep();
  }
  const auto keep = [&](Record record) {
    const Earliest times = record.earliest();
    if (times.expiry <= now) {
      count_expiry(record);
      retire(Item{record});
    } else if (times.stale <= horizon.stale &&
               times.stale < now - policies_->of(record.key()).stale_for) {
      discard(record.hash(hasher_), record, now);
    }
    return load<Marker>(record.data()) != Marker::hole;
  };
  // In segments passed over; reading one costs about as much as kReadCost of those.
  constexpr int kReadCost = 256;
  for (int budget = 8 * kReadCost; budget > 0 && log_.sweeping(); --budget) {
    const SegmentId id = log_.next_to_sweep();
    if (full_sweep_ || log_.segment(id).earliest.reached(horizon)) {
      filter(id, now, keep);
      budget -= kReadCost;
    }
    log_.keep_times(log_.segment(id).earliest);
  }
  return true;
}

// One step round the index. False if no flushed item is left.
bool Store::sweep_flushed() {
  if (databases_.flushed_records() == 0) return false;
  flush_cursor_ = index_.scan(flush_cursor_, [&](Record record) {
    if (databases_.is_flushed(record)) remove(record.hash(hasher_), record);
  });
  return true;
}

// Removes all of a segment's stale copies and expired items.
void Store::purge(SegmentId id, Instant now) {
  filter(id, now, [&](Record record) {
    if (record.state() != State::stale && record.earliest().expiry > now) return true;
    discard(record.hash(hasher_), record, now);
    return false;
  });
}

void Store::count_expiry(Record record) {
  ++stats_.reclaimed;
  if (!record.fetched()) ++stats_.expired_unfetched;
}

}  // namespace leasehold::store
