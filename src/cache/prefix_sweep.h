#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "cache/context.h"
#include "lease/watermarks.h"
#include "model/clock.h"

namespace leasehold::cache {

struct Shard;

// Applies the watermarks to every item, lease and miss, shard by shard, and then drops those that
// are older than the pass. Not thread-safe. It takes the shards' locks itself.
class PrefixSweep {
 public:
  explicit PrefixSweep(lease::Watermarks& watermarks) : watermarks_(watermarks) {}

  // A bounded slice of the work. Returns when the next is due: the fuller the watermarks' reserve,
  // the faster it goes, and from half full it does not pause.
  [[nodiscard]] Instant step(std::span<const std::unique_ptr<Shard>> shards, Context& context);

 private:
  enum class Stage : std::uint8_t { idle, items, records, dropping };

  // Notes how full the reserve is, and starts a pass if one is needed. Needs a shard's lock.
  void look_at_watermarks(const Shard& locked);

  lease::Watermarks& watermarks_;
  double fullness_ = 0;
  Stage stage_ = Stage::idle;
  std::uint64_t tick_ = 0;  // The newest watermark when the pass began.
  Instant began_at_;
  std::size_t shard_ = 0;
  std::uint64_t cursor_ = 0;
};

}  // namespace leasehold::cache
