#include "cache/prefix_sweep.h"

#include <algorithm>
#include <cmath>

#include "cache/shard_locks.h"

namespace leasehold::cache {
namespace {

constexpr Duration kPause{2};
constexpr Duration kIdlePause{100};
constexpr Duration kCheckpointInterval{100};
// The items of one slice, with the reserve empty and with it half full.
constexpr double kFewestItems = 1024;
constexpr double kMostItems = 6144;

}  // namespace

void PrefixSweep::look_at_watermarks(Instant now) {
  const lease::Share& reserve = watermarks_.reserve();
  fullness_ = static_cast<double>(reserve.bytes()) / static_cast<double>(reserve.limit());
  const std::uint64_t tick = watermarks_.newest_tick();
  if (tick == 0 || records_tick_) return;
  if (checkpoints_.empty() ||
      (tick > checkpoints_.back().tick && now >= checkpoints_.back().at + kCheckpointInterval)) {
    checkpoints_.push_back({{position_.lap + 1, position_.shard, position_.cursor}, tick, now});
  }
}

bool PrefixSweep::sweep(Shard& shard, Context& context) {
  if (!records_tick_) {
    const double haste = std::pow(std::min(2 * fullness_, 1.0), 4);
    const auto items = static_cast<std::size_t>(std::lerp(kFewestItems, kMostItems, haste));
    const std::uint64_t next =
        shard.items.sweep(position_.cursor, items, *shard.policies, shard.now.at);
    if (next != 0) {
      position_.cursor = next;
      return false;
    }
    records_tick_ = watermarks_.newest_tick();
  }
  shard.sweep_records(*records_tick_, context);
  if (shard.records_swept_tick() < *records_tick_) return false;
  records_tick_.reset();
  return true;
}

Instant PrefixSweep::step(Shards shards, Context& context) {
  if (!checkpoints_.empty() && checkpoints_.front().due <= position_) {
    const AllShards locks{shards, context};
    const Checkpoint& reached = checkpoints_.front();
    if (!watermarks_.drop(reached.tick, reached.at)) checkpoints_.pop_front();
    look_at_watermarks(shards.front()->now.at);
    if (!checkpoints_.empty()) return context.now.at;
  } else {
    Shard& shard = *shards[position_.shard];
    const auto lock = shard.enter(context);
    look_at_watermarks(shard.now.at);
    if (!checkpoints_.empty() && sweep(shard, context)) {
      const std::size_t next = position_.shard + 1;
      position_ = {position_.lap + next / shards.size(), next % shards.size()};
    }
  }
  if (checkpoints_.empty()) return context.now.at + kIdlePause;
  return context.now.at + (fullness_ < 0.5 ? kPause : Duration::zero());
}

}  // namespace leasehold::cache
