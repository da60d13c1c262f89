#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>

#include "lease/call_context.h"
#include "lease/prefix_table.h"
#include "lease/share.h"
#include "model/clock.h"
#include "model/policy.h"

namespace leasehold::lease {

// One or more invalidations of many keys at once.
struct Watermark {
  std::uint64_t tick = 0;  // Of the latest, in every shard's sequence. 0 for none.
  Instant first_at = kNever;
  Instant latest_at;
  Address latest_by;

  explicit operator bool() const { return tick != 0; }
  void join(const Watermark& other);
};

// The invalidated prefixes whose keys have not all been dealt with yet. Each is exact: when the
// reserve is full, a new one must wait. The cache has one of these, for all its shards.
class Watermarks {
 public:
  // One made by `delete-again-after` applies only to the keys whose policy asks for it.
  enum class Kind : std::uint8_t { requested, repeat };

  Watermarks(const Hasher& hasher, std::size_t reserve_bytes)
      : reserve_(reserve_bytes), marks_(hasher, reserve_), repeats_(hasher, reserve_) {}

  void set_policies(std::shared_ptr<const Policies> policies) { policies_ = std::move(policies); }

  [[nodiscard]] bool has_room_for(Key prefix, Kind kind = Kind::requested) const {
    return !reserve_.full() || (kind == Kind::repeat ? repeats_ : marks_).find(prefix) != nullptr;
  }
  // The tick must be later than any before, in any shard.
  void add(Key prefix, Kind kind, std::uint64_t tick, const CallContext& call);

  // 0 while there is none.
  [[nodiscard]] std::uint64_t newest_tick() const { return newest_tick_; }
  // Whether there may be any. This alone is safe without a lock.
  [[nodiscard]] bool any() const { return any_.load(std::memory_order_relaxed); }
  // See PrefixTable::screen.
  [[nodiscard]] std::uint32_t screen(std::span<const Key> keys) const {
    return marks_.screen(keys) | (has_repeats() ? repeats_.screen(keys) : 0);
  }
  // All that invalidated the key after the tick.
  [[nodiscard]] Watermark after(std::uint64_t tick, Key key) const;
  // Only the first_at of that. Some items are spared repeats.
  [[nodiscard]] Instant first_after(std::uint64_t tick, Key key, bool with_repeats) const;

  // Everything older than the tick, which was the newest at that time, has been dealt with. Drops
  // some of the watermarks that makes needless, and returns whether any are left.
  bool drop(std::uint64_t swept_tick, Instant swept_at);

  [[nodiscard]] std::size_t size() const {
    return marks_.entries().size() + repeats_.entries().size();
  }
  [[nodiscard]] const Share& reserve() const { return reserve_; }

 private:
  [[nodiscard]] bool has_repeats() const { return repeats_.entries().size() != 0; }
  template <class Visit>
  void for_each_after(std::uint64_t tick, Key key, bool with_repeats, Visit visit) const;

  std::uint64_t newest_tick_ = 0;
  std::atomic<bool> any_ = false;
  // A prefix that is repeated for ever is never dropped, but its earlier times no longer matter.
  Instant swept_at_;
  Share reserve_;
  PrefixTable<Watermark> marks_;  // Each by tick.
  PrefixTable<Watermark> repeats_;
  std::shared_ptr<const Policies> policies_;
};

}  // namespace leasehold::lease
