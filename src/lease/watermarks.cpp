#include "lease/watermarks.h"

#include <algorithm>

namespace leasehold::lease {

void Watermark::join(const Watermark& other) {
  first_at = std::min(first_at, other.first_at);
  if (other.tick <= tick) return;
  tick = other.tick;
  latest_at = other.latest_at;
  latest_by = other.latest_by;
}

void Watermarks::add(Key prefix, std::uint64_t tick, const CallContext& call) {
  Watermark mark{tick, call.now.at, call.now.at, call.address()};
  if (auto* const repeated = marks_.find(prefix)) {
    repeated->join(mark);
    marks_.entries().touch(*repeated);
  } else {
    marks_.add(prefix, std::move(mark));
  }
  newest_tick_ = tick;
  any_.store(true, std::memory_order_relaxed);
}

Watermark Watermarks::after(std::uint64_t tick, Key key) const {
  Watermark all;
  if (tick >= newest_tick_) return all;
  marks_.for_each_prefix_of(key, [&](const Watermark& mark) {
    if (mark.tick > tick) all.join(mark);
  });
  all.first_at = std::max(all.first_at, swept_at_);
  return all;
}

Instant Watermarks::first_after(std::uint64_t tick, Key key) const {
  Instant first = kNever;
  marks_.for_each_prefix_of(key, [&](const Watermark& mark) {
    if (mark.tick > tick) first = std::min(first, mark.first_at);
  });
  return std::max(first, swept_at_);
}

bool Watermarks::drop(std::uint64_t swept_tick, Instant swept_at) {
  constexpr int kSlice = 256;  // Every shard is locked meanwhile.
  swept_at_ = swept_at;
  for (int left = kSlice; size() != 0; --left) {
    auto& oldest = *marks_.entries().least_recently_used();
    if (oldest.tick > swept_tick) return false;
    if (left == 0) return true;
    marks_.erase(oldest);
  }
  newest_tick_ = 0;
  any_.store(false, std::memory_order_relaxed);
  marks_.entries().trim();
  return false;
}

}  // namespace leasehold::lease
