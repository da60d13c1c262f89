#include "cache/prefix_sweep.h"

#include "cache/all_shards.h"

namespace leasehold::cache {
namespace {

constexpr Duration kPause{2};
constexpr Duration kIdlePause{100};
// The items of one slice, with the reserve empty and with it half full.
constexpr double kFewestItems = 1024;
constexpr double kMostItems = 6144;

}  // namespace

void PrefixSweep::look_at_watermarks(const Shard& locked) {
  const lease::Share& reserve = watermarks_.reserve();
  fullness_ = static_cast<double>(reserve.bytes()) / static_cast<double>(reserve.limit());
  if (stage_ != Stage::idle || watermarks_.newest_tick() == 0) return;
  stage_ = Stage::items;
  tick_ = watermarks_.newest_tick();
  began_at_ = locked.now.at;
}

Instant PrefixSweep::step(Shards shards, Context& context) {
  if (stage_ == Stage::dropping) {
    const AllShards locks{shards, context};
    if (!watermarks_.drop(tick_, began_at_)) stage_ = Stage::idle;
    look_at_watermarks(*shards.front());
  } else {
    Shard& shard = *shards[shard_];
    const auto lock = shard.enter(context);
    look_at_watermarks(shard);
    if (stage_ == Stage::items) {
      const double items =
          kFewestItems + (kMostItems - kFewestItems) * std::min(2 * fullness_, 1.0);
      cursor_ = shard.shelf.sweep(cursor_, static_cast<std::size_t>(items), *shard.policies,
                                  shard.now.at);
      if (cursor_ == 0) stage_ = Stage::records;
    }
    if (stage_ == Stage::records) {
      shard.sweep_records(tick_, context);
      if (shard.records_swept_tick() >= tick_) {
        shard_ = (shard_ + 1) % shards.size();
        stage_ = shard_ == 0 ? Stage::dropping : Stage::items;
      }
    }
  }
  if (stage_ == Stage::idle) return context.now.at + kIdlePause;
  return context.now.at + (fullness_ < 0.5 ? kPause : Duration::zero());
}

}  // namespace leasehold::cache
