#pragma once

#include <cstddef>
#include <cstdint>
#include <memory_resource>
#include <vector>

#include "lease/call_context.h"
#include "lease/key_table.h"
#include "model/clock.h"
#include "model/policy.h"

namespace leasehold::lease {

// What `pooled-strict` makes of a write.
enum class Proof : std::uint8_t { no_miss, proven, unproven, refused };

// For `pooled-strict`: how many misses each peer has open on each key, which goes by its hash. A
// fill cannot be traced to its own miss, but while none of a peer's misses is older than an
// invalidation, none of its fills is. docs/guard.md has the rule. Not thread-safe.
class PeerCounts {
 public:
  static constexpr std::size_t kMostPeersOfKey = 128;

  explicit PeerCounts(std::pmr::memory_resource& memory) : memory_(memory), keys_(memory) {}

  // False if the key has no room for another peer.
  [[nodiscard]] bool raise(std::uint64_t hash, PeerId peer, const Policy& policy, Instant now);
  // True if that was the key's last open miss.
  bool lower(std::uint64_t hash, PeerId peer, const Policy& policy, Instant now);
  void taint(std::uint64_t hash);
  void note_stored(std::uint64_t hash, bool proven);
  void forget(std::uint64_t hash);
  void trim() { keys_.trim(); }

  [[nodiscard]] Proof judge(std::uint64_t hash, PeerId peer, bool has_value, const Policy& policy,
                            Instant now) const;

 private:
  struct Count {
    PeerId peer = 0;
    std::uint32_t open = 0;
    Instant last_miss;
    Instant last_tainted_miss = kNever;  // Before the latest taint. kNever while there is none.

    [[nodiscard]] bool lapsed(const Policy& policy, Instant now) const {
      return now >= last_miss + policy.lease_lifetime;
    }
  };
  struct Counts {
    std::pmr::vector<Count> peers;  // Those above zero.
    bool proven = false;            // Of the value last stored.
  };

  std::pmr::memory_resource& memory_;
  KeyTable<Counts> keys_;
};

}  // namespace leasehold::lease
