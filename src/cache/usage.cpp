// What each group takes from the cache and gets from it, and what other sizes would do.

#include <algorithm>
#include <utility>

#include "cache/cache.h"
#include "cache/census.h"

namespace leasehold::cache {
namespace {

// Adds the census to the totals. The largest groups apply for their names first.
void add_census(const UsageByGroup& census, const Policies& policies, lease::GroupList& list,
                UsageByGroup& totals) {
  constexpr std::uint64_t kBusyOneIn = 256;
  std::vector<const UsageByGroup::value_type*> by_size;
  GroupUsage all;
  for (const auto& entry : census) {
    by_size.push_back(&entry);
    all.items += entry.second.items;
    all.bytes += entry.second.bytes;
  }
  std::ranges::stable_sort(by_size, std::greater{},
                           [](const auto* entry) { return entry->second.bytes; });
  for (const auto* entry : by_size) {
    const auto& [name, group] = *entry;
    using enum lease::GroupList::Claim;
    const bool large = group.items * kBusyOneIn > all.items || group.bytes * kBusyOneIn > all.bytes;
    const auto claim = policies.match(name).prefix == name ? rule : large ? busy : seen;
    GroupUsage& total = totals[list.join(name, claim) ? name : std::string{}];
    total.items_seen += group.items_seen;
    total.items += group.items;
    total.bytes += group.bytes;
  }
}

}  // namespace

std::vector<MissPrediction> Cache::predictions() const {
  return forecast_.predictions(read_totals());
}

Usage Cache::usage() const {
  Usage usage{.predictions = predictions()};
  for (auto& [name, group] : usage_by_group()) {
    group.prefix = name;
    usage.groups.push_back(std::move(group));
  }
  return usage;
}

UsageByGroup Cache::usage_by_group() const {
  UsageByGroup totals;
  for (const auto& shard : shards_) {
    const std::lock_guard lock{shard->mutex};
    shard->usage.add_to(totals);
  }
  const auto in_force = policies();
  add_census(take_census(shards_, *in_force), *in_force, usage_groups_, totals);
  return totals;
}

store::ReadTotals Cache::read_totals() const {
  store::ReadTotals totals;
  for (const auto& shard : shards_) {
    const std::lock_guard lock{shard->mutex};
    totals.hits += shard->usage.reads().hits;
    totals.misses += shard->usage.reads().misses;
  }
  return totals;
}

// Where nothing is evicted, memory decides which writes are refused, and that is not modelled.
void Cache::restart_forecast() {
  if (options_.evict) forecast_.restart(limit_bytes_ - plan_.set_aside, read_totals());
}

Instant Cache::review_usage(Instant now) {
  forecast_.fade(read_totals());
  if (usage_groups_.is_crowded()) {
    const UsageByGroup groups = usage_by_group();
    std::vector<lease::GroupList::Activity> activities;
    for (const auto& [name, group] : groups) {
      activities.push_back({.name = name,
                            .events = group.hits + group.misses + group.evictions,
                            .standing = group.items,
                            .merit = group.bytes});
    }
    const auto dropped = usage_groups_.drop_quietest(activities, *policies());
    for (const auto& shard : shards_) {
      const std::lock_guard lock{shard->mutex};
      for (const std::string& name : dropped) shard->usage.forget_group(name);
    }
  }
  return now + std::chrono::minutes{1};
}

}  // namespace leasehold::cache
