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

void Watermarks::add(Key prefix, Kind kind, std::uint64_t tick, const CallContext& call) {
  PrefixTable<Watermark>& table = kind == Kind::repeat ? repeats_ : marks_;
  Watermark mark{tick, call.now.at, call.now.at, call.address()};
  if (auto* const known = table.find(prefix)) {
    known->join(mark);
    table.entries().touch(*known);
  } else {
    table.add(prefix, std::move(mark));
  }
  newest_tick_ = tick;
  any_.store(true, std::memory_order_relaxed);
}

template <class Visit>
void Watermarks::for_each_after(std::uint64_t tick, Key key, bool with_repeats, Visit visit) const {
  marks_.for_each_prefix_of(key, [&](const Watermark& mark) {
    if (mark.tick > tick) visit(mark);
  });
  if (!with_repeats || !has_repeats()) return;
  repeats_.for_each_prefix_of(key, [&](const Watermark& mark) {
    if (mark.tick > tick && policies_->of(key.text).repeats_invalidations()) visit(mark);
  });
}

Watermark Watermarks::after(std::uint64_t tick, Key key) const {
  Watermark all;
  if (tick >= newest_tick_) return all;
  for_each_after(tick, key, true, [&](const Watermark& mark) { all.join(mark); });
  all.first_at = std::max(all.first_at, swept_at_);
  return all;
}

Instant Watermarks::first_after(std::uint64_t tick, Key key, bool with_repeats) const {
  Instant first = kNever;
  for_each_after(tick, key, with_repeats,
                 [&](const Watermark& mark) { first = std::min(first, mark.first_at); });
  return std::max(first, swept_at_);
}

bool Watermarks::drop(std::uint64_t swept_tick, Instant swept_at) {
  constexpr int kSlice = 256;  // Every shard is locked meanwhile.
  swept_at_ = swept_at;
  int left = kSlice;
  for (PrefixTable<Watermark>* table : {&marks_, &repeats_}) {
    while (auto* const oldest = table->entries().least_recently_used()) {
      if (oldest->tick > swept_tick) break;
      if (left-- == 0) return true;
      table->erase(*oldest);
    }
    table->entries().trim();
  }
  if (size() == 0) {
    newest_tick_ = 0;
    any_.store(false, std::memory_order_relaxed);
  }
  return false;
}

}  // namespace leasehold::lease
