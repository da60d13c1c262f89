#pragma once

#include <array>
#include <atomic>
#include <bitset>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "model/clock.h"
#include "model/key.h"
#include "model/policy.h"
#include "model/usage.h"
#include "store/attributes.h"
#include "store/hash_filter.h"
#include "store/miniature.h"
#include "store/recent_prefixes.h"

namespace leasehold::store {

// All the reads that the real cache has ever answered.
struct ReadTotals {
  std::uint64_t hits = 0;
  std::uint64_t misses = 0;
};

// Predicts the misses with other amounts of memory, by running a sample of the keys through a
// Miniature of each size; docs/storage.md has the method. All stores share one. Thread-safe: only a
// sampled key takes its lock, which comes after a shard's.
class Forecast {
 public:
  // It samples nothing until restart().
  explicit Forecast(Arena& arena) : arena_(arena) {}

  // Forgets all it knew, and stands for a cache with that much room for items and their index.
  void restart(std::size_t room_bytes, ReadTotals totals);

  // An item's chance to be sampled is in proportion to its size.
  [[nodiscard]] bool samples(const Key& key, std::size_t value_bytes) const {
    return static_cast<std::uint32_t>(key.hash) <
           bytes_of(key, value_bytes) * chance_per_byte_.load(std::memory_order_relaxed);
  }
  // If this is false and the key is not being sampled, nothing that happens to it matters here.
  [[nodiscard]] bool may_hold(const Key& key) const { return held_.may_hold(key.hash); }

  // What happens in the real cache. Expiry and eviction there are none of its business.
  void note_hit(const Key& key, std::size_t value_bytes, Instant expires_at, Instant now);
  void note_miss(const Key& key, Instant now);
  void note_write(const Key& key, std::size_t value_bytes, const Attributes& attributes,
                  WriteCause cause, const Policies& policies, Instant now);
  void note_update(const Key& key, const Attributes& attributes);
  void note_invalidation(const Key& key);
  void note_prefix_invalidation(const Key& prefix);
  void note_flush(Database database);

  // Halves the weight of the reads so far, if that leaves enough to go by.
  void fade(ReadTotals totals);
  // Leaves the reads so far out of account.
  void reset(ReadTotals totals);
  [[nodiscard]] std::vector<MissPrediction> predictions(ReadTotals totals) const;

 private:
  static constexpr std::array kFactors{0.5, 1.0, 2.0, 4.0};
  static constexpr std::size_t kToday = 1;  // Of those.

  // Of recent reads. The estimates are for the whole cache.
  struct Evidence {
    ReadTotals earlier;  // Left out of account.
    std::uint64_t sampled_reads = 0;
    std::array<double, kFactors.size()> estimated_misses{};  // Only their differences are of use.
    double estimated_unknown_hits = 0;  // Real hits on keys that no miniature held.
  };

  [[nodiscard]] static std::uint64_t bytes_of(const Key& key, std::size_t value_bytes) {
    constexpr std::size_t kIndexBytes = 9;  // With its share of the ghosts.
    return Record::kHeaderBytes + kIndexBytes + key.text.size() + value_bytes;
  }
  [[nodiscard]] std::atomic<std::uint32_t>& settled_slot(const Key& key) {
    return settled_[(key.hash >> 32) % settled_.size()];
  }
  [[nodiscard]] std::uint32_t settled_mark(const Key& key) const {
    return static_cast<std::uint32_t>(key.hash >> 32) + epoch_.load(std::memory_order_relaxed);
  }

  // These need the lock.
  [[nodiscard]] std::optional<Miniature::Copy> find(const Key& key) const;
  [[nodiscard]] Miniature::Copy copy_of(const Key& key, std::size_t value_bytes, Instant expires_at,
                                        Instant now) const;
  [[nodiscard]] double keys_like(const Miniature::Copy& copy) const;
  void note_addition(const Key& key);
  void erase(const Key& key);
  void unsettle_all() { epoch_.fetch_add(1, std::memory_order_relaxed); }
  [[nodiscard]] ReadTotals recent(ReadTotals totals) const;
  [[nodiscard]] bool has_enough(ReadTotals reads, std::uint64_t times) const;

  // Read without the lock.
  alignas(64) std::atomic<std::uint64_t> chance_per_byte_ = 0;  // Out of 2^32.
  HashFilter held_;
  // Keys on which another hit would change nothing, so that a hot one seldom takes the lock. A mark
  // lasts until the next epoch, which comes with every few additions.
  std::array<std::atomic<std::uint32_t>, 2048> settled_{};
  std::atomic<std::uint32_t> epoch_ = 0;

  alignas(64) mutable std::mutex mutex_;  // Guards the rest, and changes to the others.
  Arena& arena_;
  std::uint64_t room_bytes_ = 0;
  std::uint64_t place_bytes_ = 0;                       // An item this large is sure to be sampled.
  std::vector<std::unique_ptr<Miniature>> miniatures_;  // For each factor, once started.
  std::bitset<kDatabases> databases_;                   // Those that may have copies.
  RecentPrefixes prefixes_;
  std::uint64_t additions_ = 0;
  Evidence evidence_;
};

}  // namespace leasehold::store
