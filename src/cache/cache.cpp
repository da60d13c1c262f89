#include "cache/cache.h"

#include <algorithm>
#include <array>
#include <bit>
#include <string>
#include <utility>

#include "cache/parking.h"

namespace leasehold::cache {
namespace {

constexpr std::size_t kMiB = std::size_t{1} << 20;

// At least four for each thread, so that two seldom want the same one, if each can have 2 MiB.
std::size_t shards_for(const CacheOptions& options) {
  const std::size_t wanted = options.threads == 1 ? 1 : std::bit_ceil(options.threads * 4);
  const std::size_t affordable = std::bit_floor(options.memory_bytes / (2 * kMiB));
  return std::clamp<std::size_t>(std::min(wanted, affordable), 1, std::size_t{1} << kShardBits);
}

// A run's numbers start at a million for each millisecond of wall time, above all that an earlier
// run can have used. The seed keeps two runs apart even if the clock was set back. More than 64
// shards, interleaved, could outrun that, so each further 64 start far above.
lease::Sequence sequence_of(std::size_t shard, std::size_t shards, Moment start,
                            std::uint64_t seed) {
  constexpr std::uint64_t kPerMillisecond = 1'000'000;
  constexpr std::size_t kMostInterleaved = 64;
  constexpr std::uint64_t kFarAbove = std::uint64_t{1} << 56;
  const std::uint64_t first =
      (start.unix_time.count() + 1) * kPerMillisecond + seed % kPerMillisecond;
  const std::size_t stride = std::min(shards, kMostInterleaved);
  return {first + shard % stride + shard / stride * kFarAbove, stride};
}

}  // namespace

Cache::Cache(const CacheOptions& options, Policies policies, Moment start)
    : options_(options),
      plan_(options.memory_bytes, options.evict),
      address_space_(std::max(2 * options.memory_bytes, 4096 * kMiB)),
      hasher_(options.seed),
      arena_(options.memory_bytes - plan_.set_aside, address_space_),
      age_ratio_(shards_for(options)),
      forecast_(arena_),
      transfers_(plan_.transfers),
      older_misses_(options.evict ? &arena_ : nullptr, plan_.older_misses()),
      prefixes_(hasher_, options.evict ? &arena_ : nullptr, plan_),
      prefix_sweep_(prefixes_.watermarks),
      limit_bytes_(options.memory_bytes) {
  const std::size_t count = shards_for(options);
  const Shard::Parts parts{arena_,        age_ratio_, forecast_,     hasher_,
                           prefixes_,     transfers_, older_misses_, groups_,
                           usage_groups_, plan_,      count,         options.evict};
  for (std::size_t index = 0; index < count; ++index) {
    shards_.push_back(
        std::make_unique<Shard>(parts, sequence_of(index, count, start, options.seed)));
    shards_.back()->now = start;
  }
  set_policies(std::move(policies));
  restart_forecast();
}

Lookahead Cache::prefetch(std::span<Key> keys) const {
  const auto store_of = [this](std::uint64_t hash) { return &shard_of(hash).items.store(); };
  std::array<const void*, kBatchSize> buckets;  // Found first, to be fetched in a tight loop.
  std::ranges::transform(keys, buckets.begin(),
                         [&](const Key& key) { return store_of(key.hash)->bucket_hint(key.hash); });
  for (const void* bucket : std::span(buckets).first(keys.size())) leasehold::prefetch(bucket);

  if (prefixes_.watermarks.any() && !keys.empty()) [[unlikely]] {
    const std::lock_guard lock{shard_of(keys.front().hash).mutex};
    std::uint32_t possible = prefixes_.watermarks.screen(keys);
    for (Key& key : keys) {
      if (possible % 2 == 0) key.screened_tick = prefixes_.watermarks.newest_tick();
      possible /= 2;
    }
  }

  Lookahead::Hints items{};
  std::ranges::transform(keys, items.begin(),
                         [&](const Key& key) { return store_of(key.hash)->item_hint(key.hash); });
  return Lookahead{items};
}

// The old value may be a megabyte, so it is copied outside the lock, and the copy is used only if
// the item is still the same.
Extend::Answer Cache::perform(Caller& caller, const Key& key, const Extend& request,
                              Context& context) {
  constexpr int kAttempts = 64;
  Shard& shard = shard_of(key.hash);
  const auto locked = [&](auto step, const auto&... arguments) {
    const auto lock = shard.enter(context);
    Call call{shard, caller, key, context};
    return step(call, request, arguments...);
  };
  const std::lock_guard one_at_a_time{shard.extend_mutex};
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    make_room(0, context);
    const Original original = locked(read_original);
    Staging staging = evicting_staging(context);
    const Joined joined = staging.join(original, request);
    if (const auto answer = locked(store_joined, original, joined)) return *answer;
  }
  run_locked(caller, key, FailedWrite{FailedWrite::Cause::no_memory, Intent::change}, context);
  return NoMemory{};
}

void Cache::after_unlock(Caller& caller, Context& context) {
  for (const lease::OpenMiss& miss : caller.displaced_misses) displace(caller, miss, context);
  caller.displaced_misses.clear();
  withdraw(caller, context);
  if (options_.evict && arena_.available() < 0) make_room(0, context);  // Records have grown.
}

void Cache::displace(const Caller& caller, const lease::OpenMiss& miss, Context& context) {
  Shard& shard = shard_of(miss.hash);
  const auto lock = shard.enter(context);
  shard.guard.displace(miss, shard.lease_context(context, caller.id));
}

bool Cache::misses_are_crowded() const { return older_misses_.half_full(); }

void Cache::approximate_old_misses(Caller& caller, Context& context) {
  constexpr int kMostAtOnce = 256;
  for (int left = kMostAtOnce; left > 0; --left) {
    const auto miss = caller.misses.take_older(context.now.at - std::chrono::minutes{1});
    if (!miss) return;
    displace(caller, *miss, context);
  }
}

void Cache::disconnect(Caller& caller, Context& context) {
  if (caller.parked) {
    const std::string text = caller.parked->key;
    const Key parked_key = key(text, caller.parked->database);
    Shard& shard = shard_of(parked_key.hash);
    const auto lock = shard.enter(context);
    abandon_wait({shard, caller, parked_key, context});
  }
  withdraw(caller, context);
  caller.misses.drain([&](const lease::OpenMiss& miss) {
    Shard& shard = shard_of(miss.hash);
    const auto lock = shard.enter(context);
    shard.guard.close(miss);
    shard.guard.serve_next(miss.hash, shard.lease_context(context));
  });
  for (const HeldLeases::Held& held : caller.leases.take_all()) {
    Shard& shard = shard_of(held.hash);
    const auto lock = shard.enter(context);
    shard.leases.disconnect(held.hash, held.token, shard.lease_context(context, caller.id));
  }
}

void Cache::set_policies(Policies policies) {
  const auto shared = std::make_shared<const Policies>(std::move(policies));
  const AllShards locks{shards_};
  prefixes_.watermarks.set_policies(shared);
  for (const auto& shard : shards_) {
    shard->policies = shared;
    shard->items.store().set_policies(shared);
  }
}

std::shared_ptr<const Policies> Cache::policies() const {
  const std::lock_guard lock{shards_.front()->mutex};
  return shards_.front()->policies;
}

}  // namespace leasehold::cache
