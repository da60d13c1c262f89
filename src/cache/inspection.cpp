// Looking at the cache without changing it: statistics, listings and samples.

#include <algorithm>
#include <random>

#include "cache/cache.h"

namespace leasehold::cache {
namespace {

// One step of a scan, under the shard's lock. Returns the next cursor.
std::uint64_t list_current(Shard& shard, std::uint64_t cursor, const Key& prefix,
                           std::vector<ListedItem>& items, std::size_t& visited) {
  const Moment now = shard.now;
  store::Store& store = shard.items.store();
  if (store.databases().records(prefix.database) == 0) return 0;
  return store.scan(cursor, [&](store::Item item) {
    ++visited;
    const store::Attributes attributes = item.attributes();
    if (attributes.state != store::State::current || item.database() != prefix.database ||
        !item.key().starts_with(prefix.text) || store.is_flushed(item) ||
        shard.items.end_of(item.unhashed_key(), attributes) <= now.at) {
      return;
    }
    const bool expires = attributes.expires_at != kNever;
    items.push_back({.key = std::string{item.key()},
                     .expires_unix = expires ? now.to_unix_seconds(attributes.expires_at) : -1,
                     .accessed_unix = now.to_unix_seconds(now.at) - item.idle_seconds(now.at),
                     .cas = shard.cas_of(attributes),
                     .flags = attributes.flags,
                     .value_bytes = item.value_bytes(),
                     .total_bytes = item.total_bytes(),
                     .fetched = item.fetched()});
  });
}

}  // namespace

bool Cache::list(ListCursor& cursor, std::vector<ListedItem>& items, Context& context) {
  if (cursor.shard >= shards_.size()) return false;
  Shard& shard = *shards_[cursor.shard];
  const auto lock = shard.enter(context);
  cursor.position =
      list_current(shard, cursor.position, {.database = cursor.database}, items, cursor.visited);
  if (cursor.position == 0) ++cursor.shard;
  return cursor.shard < shards_.size();
}

std::vector<ListedItem> Cache::sample(std::size_t count, const Key& prefix, Context& context) {
  constexpr std::size_t kMaxSteps = 64;
  std::mt19937_64 random{options_.seed + samples_taken_++};
  std::vector<ListedItem> items;
  const std::size_t first_shard = random();
  std::size_t visited = 0;
  for (std::size_t step = 0; step < kMaxSteps && items.size() < count; ++step) {
    Shard& shard = *shards_[(first_shard + step) % shards_.size()];
    {
      const auto lock = shard.enter(context);
      // A whole step: from a random place inside one, its first keys would hardly ever be drawn.
      const std::uint64_t start = shard.items.store().scan(random(), [](store::Item) {});
      list_current(shard, start, prefix, items, visited);
    }
    if (items.size() < count && step + 1 < kMaxSteps) continue;
    std::ranges::sort(items, {}, &ListedItem::key);
    items.erase(std::ranges::unique(items, {}, &ListedItem::key).begin(), items.end());
  }
  std::ranges::shuffle(items, random);
  items.resize(std::min(items.size(), count));
  return items;
}

CacheStats Cache::stats() const {
  CacheStats stats{.limit_bytes = limit_bytes_,
                   .segment_bytes = arena_.segment_bytes(),
                   .transfer_bytes = transfers_.lent_bytes(),
                   .transfer_limit_bytes = transfers_.limit_bytes()};
  stats.counters[Counter::transfers_delayed] = transfers_.delays();
  std::size_t reserved = 0;
  std::size_t records = older_misses_.bytes();
  for (const auto& shard : shards_) {
    const std::lock_guard lock{shard->mutex};
    shard->statistics.add_to(stats.counters, stats.waits);
    stats.store += shard->items.store().stats();
    reserved += shard->lease_share.bytes() + shard->observing_share.bytes();
    records += shard->record_share.bytes();
    stats.leased_keys += shard->leases.size() + shard->guard.size() + shard->fences.size();
    stats.parked_readers += shard->parked_readers;
    stats.pending_repeats += shard->repeats.size();
    if (shard != shards_.front()) continue;
    stats.pending_repeats += prefixes_.repeats.size();
    reserved += prefixes_.watermarks.reserve().bytes();
    records += prefixes_.share.bytes();
    stats.pending_prefixes = prefixes_.watermarks.size();
  }
  stats.lease_bytes = reserved + records;
  stats.used_bytes = arena_.used_bytes() + reserved + (options_.evict ? 0 : records);
  return stats;
}

store::DatabaseStats Cache::database_stats(Database database) const {
  store::DatabaseStats stats;
  for (const auto& shard : shards_) {
    const std::lock_guard lock{shard->mutex};
    stats += shard->items.store().databases().stats(database);
  }
  return stats;
}

std::uint32_t Cache::oldest_idle_seconds() const {
  std::uint32_t longest = 0;
  for (const auto& shard : shards_) {
    const std::lock_guard lock{shard->mutex};
    longest = std::max(longest, shard->items.store().oldest_idle_seconds(shard->now.at));
  }
  return longest;
}

Findings Cache::findings() const {
  Findings findings;
  for (const auto& shard : shards_) {
    const std::lock_guard lock{shard->mutex};
    shard->statistics.add_to(findings, *shard->policies);
  }
  return findings;
}

void Cache::reset_stats() {
  transfers_.reset_delays();
  forecast_.reset(read_totals());
  const AllShards locks{shards_};
  groups_.clear();
  usage_groups_.clear();
  for (const auto& shard : shards_) {
    shard->watch.reset();
    shard->statistics = lease::Statistics{groups_};
    shard->usage.reset();
    shard->items.store().reset_stats();
  }
}

}  // namespace leasehold::cache
