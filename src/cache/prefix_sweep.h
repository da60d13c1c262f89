#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <span>

#include "cache/context.h"
#include "lease/watermarks.h"
#include "model/clock.h"

namespace leasehold::cache {

struct Shard;

// Applies the watermarks to every item, lease and miss, going round the shards. A watermark is
// dropped a whole lap after it was raised. Not thread-safe. It takes the shards' locks itself.
class PrefixSweep {
 public:
  explicit PrefixSweep(lease::Watermarks& watermarks) : watermarks_(watermarks) {}

  // A bounded slice of the work. Returns when the next is due: the fuller the watermarks' reserve,
  // the faster it goes, and from half full it does not pause.
  [[nodiscard]] Instant step(std::span<const std::unique_ptr<Shard>> shards, Context& context);

 private:
  // Among the items. A shard's leases and misses are swept after its last item.
  struct Position {
    std::uint64_t lap = 0;
    std::size_t shard = 0;
    std::uint64_t cursor = 0;

    auto operator<=>(const Position&) const = default;
  };

  // The watermarks up to `tick` were there at this time, and are done with on reaching `due`.
  struct Checkpoint {
    Position due;
    std::uint64_t tick = 0;
    Instant at;
  };

  // Needs a shard's lock.
  void look_at_watermarks(Instant now);
  // Returns whether the shard is done.
  [[nodiscard]] bool sweep(Shard& shard, Context& context);

  lease::Watermarks& watermarks_;
  double fullness_ = 0;
  Position position_;
  std::optional<std::uint64_t> records_tick_;  // While the shard's records are being swept.
  std::deque<Checkpoint> checkpoints_;         // Ten for each second of a lap, at most.
};

}  // namespace leasehold::cache
