// How a Store makes room: by reclaiming what no one will miss, and then by evicting a segment at a
// time.

#include <algorithm>
#include <array>
#include <limits>
#include <span>

#include "store/store.h"
#include "store/tuning.h"

namespace leasehold::store {
namespace {

// Leaves an unchanged cache line clean in the caches of its readers.
template <typename T>
void publish_if_changed(std::atomic<T>& published, T value) {
  if (published.load(std::memory_order_relaxed) != value) {
    published.store(value, std::memory_order_relaxed);
  }
}

}  // namespace

bool Store::make_room(Instant now) {
  policy_.trim(index_.size());
  const bool worked = index_.shrink() || reclaim_step(now) || evict_step(now);
  update_hints();
  return worked;
}

float Store::eviction_priority(Instant now) const {
  constexpr auto kRelaxed = std::memory_order_relaxed;
  if (hints_.reclaimable_at.load(kRelaxed) <= now) return std::numeric_limits<float>::max();
  const auto age = [&](Queue queue) {
    const std::int64_t stamp = hints_.oldest[static_cast<std::size_t>(queue)].load(kRelaxed);
    if (stamp == EvictionHints::kEmpty) return -1.0F;
    return static_cast<float>(arena_.clock() - static_cast<Stamp>(stamp));
  };
  return std::max(age(Queue::small) / policy_.age_ratio(), age(Queue::main));
}

void Store::update_hints() {
  const bool reclaimable =
      log_.first_purgeable() != kNoSegment || worth_compacting() != kNoSegment || is_much_flushed();
  publish_if_changed(hints_.reclaimable_at, reclaimable ? Instant{} : log_.first_expiry().first);
  for (const Queue queue : {Queue::small, Queue::main}) {
    const SegmentId id = log_.oldest(queue);
    publish_if_changed(
        hints_.oldest[static_cast<std::size_t>(queue)],
        id == kNoSegment ? EvictionHints::kEmpty : std::int64_t{log_.segment(id).stamp});
  }
  longest_age_ = std::max(age_of(Queue::small), age_of(Queue::main));
  burst_length_ = policy_.has_evicted() ? age_of(Queue::small) / kBurstDivisor : 0;
  burst_start_ = arena_.clock() - burst_length_;
}

Stamp Store::age_of(Queue queue) const {
  const SegmentId id = log_.oldest(queue);
  return id == kNoSegment ? 0 : arena_.clock() - log_.segment(id).stamp;
}

std::uint32_t Store::oldest_idle_seconds(Instant now) const {
  std::uint32_t longest = 0;
  for (const Queue queue : {Queue::small, Queue::main}) {
    const SegmentId id = log_.oldest(queue);
    std::size_t offset = 0;
    while (char* const entry = id == kNoSegment ? nullptr : log_.next_entry(id, offset)) {
      const Record record = Fragment::begins_at(entry) ? Fragment{entry}.owner() : Record{entry};
      if (record.state() != State::stale) longest = std::max(longest, record.idle_seconds(now));
    }
  }
  return longest;
}

// In the older half of its queue, in a cache that is nearly full.
bool Store::is_near_eviction(Record record) const {
  constexpr std::ptrdiff_t kFreeWeight = 4;
  const std::ptrdiff_t slack = kFreeWeight * std::max<std::ptrdiff_t>(arena_.available(), 0);
  if (!evict_ || 2 * slack >= longest_age_) return false;
  const Stamp age = arena_.clock() - log_.stamp_of(record);
  return age > age_of(log_.queue_of(record)) / 2 + slack;
}

void Store::note_first_read(Record record) {
  if (log_.queue_of(record) == Queue::main) policy_.note_first_read(record.key());
}

// Of an item that was not evicted.
void Store::note_removal(std::uint64_t hash, Record record) {
  policy_.note_removal(hash, standing_of(record), index_.size());
}

SegmentId Store::worth_compacting() const {
  return log_.most_wasteful(evict_ ? kWorthCompactingBytes : 0);
}

// Frees what no one will miss: holes, stale copies, and expired or flushed items. Where those are
// spread too thin to be worth compacting, it looks at only so many segments before something is
// evicted.
bool Store::reclaim_step(Instant now) {
  constexpr int kMostPurges = 64;
  for (int purges = 0; purges < kMostPurges; ++purges) {
    if (compact(worth_compacting()) || (is_much_flushed() && sweep_flushed())) return true;
    const auto [expiry, expiring] = log_.first_expiry();
    if (log_.first_purgeable() != kNoSegment) {
      purge(log_.first_purgeable(), now);
    } else if (expiry <= now) {
      purge(expiring, now);
    } else {
      return purges > 0;  // Another store may have more to reclaim.
    }
  }
  return !evict_ || log_.first_purgeable() != kNoSegment;
}

bool Store::evict_step(Instant now) {
  const bool from_small = static_cast<float>(age_of(Queue::small)) >=
                          policy_.age_ratio() * static_cast<float>(age_of(Queue::main));
  SegmentId id = log_.oldest(from_small ? Queue::small : Queue::main);
  if (id == kNoSegment) id = log_.oldest(from_small ? Queue::main : Queue::small);
  if (id == kNoSegment || (!evict_ && log_.segment(id).live != 0)) return false;

  const Queue queue = log_.segment(id).queue;
  log_.start_emptying(id);
  evict_from(id, now);
  if (log_.segment(id).live != 0) return true;
  log_.drop(id);
  // The last value may have left a hole in the next segment. Compacting that would give the oldest
  // items a new life.
  const SegmentId next = log_.oldest(queue);
  if (evict_ && next != kNoSegment && log_.segment(next).compactable) log_.start_emptying(next);
  return true;
}

// Empties a segment, but stops at a large value, which frees segments of its own.
void Store::evict_from(SegmentId id, Instant now) {
  const bool on_trial = log_.segment(id).queue == Queue::small;
  const std::size_t spared_from = 1 + reprieve_debt_ / kDebtStepBytes;
  for_each_entry(id, [&](char* entry, std::uint64_t hash) {
    const bool fragment = Fragment::begins_at(entry);
    const Record record = fragment ? Fragment{entry}.owner() : Record{entry};
    if (fragment) hash = record.hash(hasher_);
    const bool alive = record.state() != State::stale && record.earliest().expiry > now;
    if (alive && record.frequency() >= spared_from) {
      reprieve_debt_ += record.total_bytes() - record.shared().bytes;
      record.set_frequency(on_trial ? 0 : record.frequency() - 1);
      reprieve(hash, record);
      return true;
    }
    reprieve_debt_ -= std::min(reprieve_debt_, record.total_bytes() * kMovesPerEviction);
    const bool large = record.has(Record::kShared);
    if (alive) policy_.note_eviction({record.key(), hash}, standing_of(record), index_.size());
    discard(hash, record, now);
    return !large;
  });
}

// Moves a whole item to the end of the main queue.
void Store::reprieve(std::uint64_t hash, Record record) {
  const Record moved = move(hash, record, Queue::main);
  if (moved.shape().fragmented()) {
    std::array<char, kMaxTailBytes> scratch;
    const std::string_view bytes = tail::read(moved, scratch.data());
    tail::release(log_, moved);
    tail::write(log_, moved, bytes);
  }
  if (moved.has(Record::kShared)) log_.add_shared_bytes(Queue::main, moved.shared().bytes);
}

// Removes an item that no one asked to remove, and counts why.
void Store::discard(std::uint64_t hash, Record record, Instant now) {
  const Instant expiry = record.earliest().expiry;
  if (record.state() == State::stale || expiry <= now) {
    if (expiry <= now) count_expiry(record);
    note_removal(hash, record);
  } else {
    ++stats_.evictions;
    if (!record.fetched()) ++stats_.evicted_unfetched;
    if (expiry != kNever) ++stats_.evicted_nonzero;
    stats_.evicted_idle_seconds = record.idle_seconds(now);
    stats_.last_eviction = now;
    if (on_eviction_) on_eviction_(record.key(), now);
  }
  remove(hash, record);
}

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
  log_.start_emptying(id);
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
      const std::uint64_t hash = Fragment::begins_at(entry) ? 0 : Record{entry}.hash(hasher_);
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
