#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>

#include "model/key.h"
#include "model/policy.h"
#include "store/arena.h"
#include "store/ghosts.h"
#include "store/record.h"
#include "store/segment.h"
#include "store/tuning.h"

namespace leasehold::store {

// Why a value is written, as far as its writer knows.
enum class WriteCause : std::uint8_t { unknown, miss };

// An item's place in eviction.
struct Standing {
  Queue queue = Queue::small;
  unsigned frequency = 0;
  bool unread = false;  // Written with no miss before it, so its first read proves no reuse.
};

// The age at which the small queues' items leave, as a part of the main queues'. All stores share
// one, since each alone may see too few items to learn it. Thread-safe, though a change may be
// lost.
class alignas(64) AgeRatio {
 public:
  explicit AgeRatio(std::size_t stores) : stores_(stores) {}

  [[nodiscard]] float get() const { return ratio_.load(std::memory_order_relaxed); }
  // A store with that many items would have had a hit, had the queue been a little longer.
  void favour(Queue queue, std::size_t items);

 private:
  const std::size_t stores_;
  std::atomic<float> ratio_ = kFirstAgeRatio;
};

// What a store learns from its traffic: which queue a new key enters, and how long the small queue
// keeps items. docs/storage.md gives the rules. `items` is always the number in the store.
class EvictionPolicy {
 public:
  EvictionPolicy(Arena& arena, AgeRatio& age_ratio)
      : age_ratio_(age_ratio), ghosts_(arena), just_evicted_{Ghosts{arena}, Ghosts{arena}} {}

  // They divide keys into groups.
  void set_policies(std::shared_ptr<const Policies> policies) { policies_ = std::move(policies); }

  [[nodiscard]] Standing place(Key key, WriteCause cause);

  // Whether place() would take a write of this key for a fill, whatever its cause.
  [[nodiscard]] bool was_missed(std::uint64_t hash) const {
    return recent_misses_[hash % recent_misses_.size()] == Ghosts::fingerprint_of(hash);
  }

  void note_miss(std::uint64_t hash, std::size_t items);
  // Of an unread item in the main queue.
  void note_first_read(std::string_view key);
  void note_eviction(Key key, Standing standing, std::size_t items);
  // Lets the refill of a key that was being read skip the small queue.
  void note_removal(std::uint64_t hash, Standing standing, std::size_t items);

  [[nodiscard]] float age_ratio() const { return age_ratio_.get(); }
  [[nodiscard]] bool has_evicted() const { return !ghosts_.empty(); }

  void trim(std::size_t items);
  // Forgets the keys, but not what they taught.
  void clear();
  [[nodiscard]] std::size_t pages() const;

 private:
  [[nodiscard]] std::int16_t& score_of(std::string_view key);
  void add_score(std::string_view key, int change);
  [[nodiscard]] std::uint16_t& recent_miss(std::uint64_t hash) {
    return recent_misses_[hash % recent_misses_.size()];
  }

  AgeRatio& age_ratio_;
  std::shared_ptr<const Policies> policies_ = std::make_shared<Policies>();
  Ghosts ghosts_;
  std::array<Ghosts, 2> just_evicted_;  // By Queue.
  // Fingerprints, so that a fill is known for one whichever connection brings it.
  std::array<std::uint16_t, 2048> recent_misses_{};
  // By a hash of the group: whether its unread items come to be read.
  std::array<std::int16_t, 256> scores_{};
};

}  // namespace leasehold::store
