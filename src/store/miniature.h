#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "model/clock.h"
#include "model/key.h"
#include "store/eviction_policy.h"

namespace leasehold::store {

// A store of a few thousand keys' hashes and no values, which evicts by the same EvictionPolicy as
// a real one. Not thread-safe.
class Miniature {
 public:
  // What stands for an item.
  struct Copy {
    std::uint64_t id = 0;  // Random in all its bits.
    Instant expires_at = kNever;
    Duration lifetime{};  // The TTL that it was written with, if it expires.
    std::uint32_t bytes = 0;
    std::uint32_t prefixes_before = 0;  // See RecentPrefixes.
    Database database = 0;
    std::uint8_t group = 0;  // Matters only for a write that follows no miss.
  };
  enum class Read : std::uint8_t { miss, hit, hit_without_effect };

  // It has room for that many copies, each of which takes at least `place_bytes`.
  Miniature(Arena& arena, std::size_t places, std::uint64_t place_bytes);

  // Valid until the next change.
  [[nodiscard]] const Copy* find(std::uint64_t id) const;
  [[nodiscard]] Read read(std::uint64_t id, Instant now);
  // Leaves a copy that is present as it is, since nobody would have missed it.
  void fill(const Copy& copy, Instant now);
  void write(const Copy& copy, Instant now);
  void set_expiry(std::uint64_t id, Instant expires_at);
  void erase(std::uint64_t id);
  void flush(Database database);

  template <class Visit>
  void for_each(Visit visit) const {
    for (const Node& node : nodes_) {
      if (node.in_use) visit(node.copy);
    }
  }

 private:
  // A place in `nodes_`. The first two are the heads of the queues' rings.
  using Link = std::uint16_t;
  static constexpr Link kNone = 0;

  struct Node {
    Copy copy;
    Standing standing;
    Stamp stamp = 0;
    Link older = kNone;
    Link newer = kNone;
    Link same_bucket = kNone;  // Or the next vacant one.
    bool in_use = false;
  };

  [[nodiscard]] static Link head_of(Queue queue) { return static_cast<Link>(queue); }
  [[nodiscard]] std::size_t bucket_of(std::uint64_t id) const { return id & (buckets_.size() - 1); }
  [[nodiscard]] Link locate(std::uint64_t id) const;
  [[nodiscard]] Link locate_unexpired(std::uint64_t id, Instant now);
  [[nodiscard]] Link oldest(Queue queue) const;
  [[nodiscard]] Stamp age_of(Queue queue) const;
  [[nodiscard]] std::uint64_t charge_for(const Copy& copy) const;

  void insert(const Copy& copy, Standing standing, Instant now);
  void append(Link link);
  void detach(Link link);
  void remove(Link link);
  void discard(Link link);
  void reclaim_expired(Instant now);
  void evict_step(Instant now);

  const std::uint64_t place_bytes_;
  const std::uint64_t room_bytes_;
  AgeRatio age_ratio_{1};
  EvictionPolicy policy_;
  std::vector<Node> nodes_;
  std::vector<Link> buckets_;  // A power of two.
  Link vacant_ = kNone;
  std::size_t size_ = 0;
  std::uint64_t used_bytes_ = 0;
  Stamp clock_ = 0;  // Counts places appended.
  Instant reclaim_at_;
};

}  // namespace leasehold::store
