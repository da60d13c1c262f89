// How a Store makes room: compaction, then S3-FIFO (Yang et al., SOSP 2023) a segment at a time.

#include <algorithm>
#include <array>
#include <span>

#include "store/store.h"
#include "store/tuning.h"

namespace leasehold::store {

bool Store::make_room(Instant now) {
  ghosts_.trim(ghost_capacity());
  const bool worked = index_.shrink() || reclaim_step(now) || evict_step(now);
  publish_segments();
  return worked;
}

// Frees what no one will miss: holes, stale copies and expired items.
bool Store::reclaim_step(Instant now) {
  const std::size_t worthwhile = evict_ ? kWorthCompactingBytes : 0;
  if (compact(log_.most_wasteful(worthwhile))) return true;
  if (const SegmentId ripe = log_.first_ripe(); ripe != kNoSegment) {
    purge(ripe, {.expiry = now, .stale = kNever}, nullptr, now);
    return true;
  }
  const std::uint64_t before = stats_.reclaimed;
  const std::ptrdiff_t available = arena_.available();
  const bool swept = sweep({.expiry = now, .stale = Instant::min()}, nullptr, now);
  if (!evict_) return swept;
  // A sweep may be long and gain little, so it holds eviction back only while it yields segments.
  return stats_.reclaimed != before &&
         (arena_.available() > available || compact(log_.most_wasteful(worthwhile)));
}

bool Store::evict_step(Instant now) {
  const auto [small_bytes, main_bytes] = queue_bytes_;
  const bool from_small = small_bytes * 100 >= (small_bytes + main_bytes) * kSmallQueuePercent;
  SegmentId id = log_.oldest(from_small ? Queue::small : Queue::main);
  if (id == kNoSegment) id = log_.oldest(from_small ? Queue::main : Queue::small);
  if (id == kNoSegment || (!evict_ && log_.segment(id).live != 0)) return false;

  const Queue queue = log_.segment(id).queue;
  log_.condemn(id);
  evict_from(id, now);
  if (log_.segment(id).live != 0) return true;
  log_.drop(id);
  // The last value may have left a hole in the next segment. Compacting that would give the oldest
  // items a new life.
  const SegmentId next = log_.oldest(queue);
  if (evict_ && next != kNoSegment && log_.segment(next).compactable) log_.condemn(next);
  return true;
}

// Empties a segment, but stops at a large value, which frees segments of its own.
void Store::evict_from(SegmentId id, Instant now) {
  const bool on_trial = log_.segment(id).queue == Queue::small;
  const std::size_t spared_from = 1 + reprieve_debt_ / kDebtStepBytes;
  for_each_entry(id, [&](char* entry, std::uint64_t hash) {
    const bool fragment = Fragment::begins_at(entry);
    const Record record = fragment ? Fragment{entry}.owner() : Record{entry};
    if (fragment) hash = hasher_(record.key()).hash;
    const bool alive = record.state() != State::stale && record.earliest().expiry > now;
    if (alive && record.frequency() >= spared_from) {
      reprieve_debt_ += record.total_bytes() - record.shared().bytes;
      record.set_frequency(on_trial ? 0 : record.frequency() - 1);
      reprieve(hash, record);
      return true;
    }
    reprieve_debt_ -= std::min(reprieve_debt_, record.total_bytes() * kMovesPerEviction);
    const bool large = record.has(Record::kShared);
    if (alive && on_trial) ghosts_.add(hash, ghost_capacity());
    if (!alive) leave_ghost_if_hot(hash, record);
    discard(hash, record, now);
    return !large;
  });
}

// Moves a whole item to the end of the main queue.
void Store::reprieve(std::uint64_t hash, Record record) {
  const Record moved = move(hash, record, Queue::main);
  if (!moved.shape().fragmented()) return;
  std::array<char, kMaxTailBytes> scratch;
  const std::string_view bytes = tail::read(moved, scratch.data());
  tail::release(log_, moved);
  tail::write(log_, moved, bytes);
}

// Removes an item that no one asked to remove, and counts why.
void Store::discard(std::uint64_t hash, Record record, Instant now) {
  if (record.state() != State::stale) {
    const bool expired = record.earliest().expiry <= now;
    ++(expired ? stats_.reclaimed : stats_.evictions);
    if (!record.fetched()) ++(expired ? stats_.expired_unfetched : stats_.evicted_unfetched);
  }
  remove(hash, record);
}

// Lets the refill of a key that was being read skip the small queue. Until the first eviction there
// are no ghosts, and nothing to gain.
void Store::leave_ghost_if_hot(std::uint64_t hash, Record record) {
  if (ghosts_.empty()) return;
  if (record.frequency() > 0 || log_.queue_of(record) == Queue::main) {
    ghosts_.add(hash, arena_.available() > 0 ? ghost_capacity() : 0);
  }
}

std::size_t Store::ghost_capacity() const { return index_.size() * kGhostPercent / 100; }

// Keeps holes from raising resident memory while the limit is still far off.
bool Store::compact_if_wasteful() {
  constexpr std::size_t kNegligibleBytes = 2 * kSegmentBytes;
  constexpr std::size_t kWastePerSegment = kSegmentBytes / kWasteDivisor;
  if (log_.dead_bytes() <= kNegligibleBytes + log_.segments() * kWastePerSegment) return false;
  return compact(log_.most_wasteful(kWastePerSegment));
}

// Moves what is left in a segment to the end of its queue, and frees it. False for kNoSegment.
bool Store::compact(SegmentId id) {
  if (id == kNoSegment) return false;
  const Queue queue = log_.segment(id).queue;
  log_.condemn(id);
  for_each_entry(id, [&](char* entry, std::uint64_t hash) {
    if (Fragment::begins_at(entry)) {
      tail::move(log_, Fragment{entry});
    } else {
      static_cast<void>(move(hash, Record{entry}, queue));
    }
    return true;
  });
  log_.drop(id);
  ++stats_.compactions;
  return true;
}

// Calls visit(entry, hash) on each record and fragment (which has no hash) until it returns false.
// It reads ahead so that the index's cache misses overlap. `visit` may make holes anywhere.
template <typename Visit>
void Store::for_each_entry(SegmentId id, Visit visit) {
  struct Pending {
    char* entry;
    std::uint64_t hash;
  };
  std::array<Pending, 32> batch;
  for (std::size_t offset = 0; log_.segment(id).live != 0;) {
    std::size_t size = 0;
    while (size < batch.size()) {
      char* const entry = log_.next_entry(id, offset);
      if (entry == nullptr) break;
      const std::uint64_t hash = Fragment::begins_at(entry) ? 0 : hasher_(Record{entry}.key()).hash;
      prefetch(index_.bucket_hint(hash));
      batch[size++] = {entry, hash};
    }
    if (size == 0) return;
    for (const auto& [entry, hash] : std::span{batch.data(), size}) {
      if (load<Marker>(entry) != Marker::hole && !visit(entry, hash)) return;
    }
  }
}

}  // namespace leasehold::store
