#pragma once

#include <array>
#include <cstdint>

#include "lease/call_context.h"
#include "lease/watermarks.h"

namespace leasehold::lease {

// A shard's view of what invalidates keys without visiting them: prefixes, and its own flushes.
// Whatever is kept for a key must be judged against these before it is used.
class BulkInvalidations {
 public:
  explicit BulkInvalidations(const Watermarks& prefixes) : prefixes_(prefixes) {}

  void note_flush(Database database, std::uint64_t tick, const CallContext& call) {
    flushes_[database] = {{tick, call.now.at, call.now.at, call.address()}, flush_tick(database)};
    newest_flush_tick_ = tick;
  }
  [[nodiscard]] std::uint64_t flush_tick(Database database) const {
    return flushes_[database].latest.tick;
  }

  [[nodiscard]] bool any_after(std::uint64_t tick) const {
    return tick < newest_flush_tick_ || tick < prefixes_.newest_tick();
  }
  // All that invalidated the key after the tick.
  [[nodiscard]] Watermark after(std::uint64_t tick, Key key) const {
    Watermark all = prefixes_.after(tick, key);
    const Flushes& flushes = flushes_[key.database];
    if (tick < flushes.latest.tick) all.join(flushes.latest);
    if (tick < flushes.earlier_tick) all.first_at = {};  // Its time is no longer known.
    return all;
  }

 private:
  struct Flushes {
    Watermark latest;
    std::uint64_t earlier_tick = 0;
  };

  const Watermarks& prefixes_;
  std::uint64_t newest_flush_tick_ = 0;
  std::array<Flushes, kDatabases> flushes_;
};

}  // namespace leasehold::lease
