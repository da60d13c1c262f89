#pragma once

#include <cstdint>

#include "lease/call_context.h"
#include "lease/watermarks.h"

namespace leasehold::lease {

// A shard's view of what invalidates keys without visiting them: prefixes, and its own flushes.
// Whatever is kept for a key must be judged against these before it is used.
class BulkInvalidations {
 public:
  explicit BulkInvalidations(const Watermarks& prefixes) : prefixes_(prefixes) {}

  void note_flush(std::uint64_t tick, const CallContext& call) {
    earlier_flush_tick_ = flush_.tick;
    flush_ = {tick, call.now.at, call.now.at, call.address()};
  }
  [[nodiscard]] std::uint64_t flush_tick() const { return flush_.tick; }

  [[nodiscard]] bool any_after(std::uint64_t tick) const {
    return tick < flush_.tick || tick < prefixes_.newest_tick();
  }
  // All that invalidated the key after the tick.
  [[nodiscard]] Watermark after(std::uint64_t tick, Key key) const {
    Watermark all = prefixes_.after(tick, key);
    if (tick < flush_.tick) all.join(flush_);
    if (tick < earlier_flush_tick_) all.first_at = {};  // Its time is no longer known.
    return all;
  }

 private:
  const Watermarks& prefixes_;
  Watermark flush_;
  std::uint64_t earlier_flush_tick_ = 0;
};

}  // namespace leasehold::lease
