#include "cache/census.h"

#include <algorithm>
#include <cmath>
#include <mutex>
#include <numeric>
#include <string>
#include <vector>

#include "model/group.h"

namespace leasehold::cache {
namespace {

struct Amount {
  std::uint64_t items = 0;
  std::uint64_t bytes = 0;

  void add(std::uint64_t item_bytes) {
    ++items;
    bytes += item_bytes;
  }
};

// The items met of one kind, small or large.
class Stratum {
 public:
  // Under the shard's lock. It only copies the key, so that others get the lock between steps.
  void meet(const Shard& shard, store::Item item) {
    const store::Attributes attributes = item.attributes();
    if (attributes.state == store::State::stale) return;
    met_.add(item.total_bytes());
    if (shard.items.store().is_flushed(item) ||
        shard.items.end_of(item.unhashed_key(), attributes) <= shard.now.at) {
      return;
    }
    keys_ += item.key();
    unnamed_.push_back({item.key().size(), item.total_bytes()});
  }

  void name_groups(const Policies& policies) {
    std::string_view keys = keys_;
    for (const auto [key_bytes, total_bytes] : unnamed_) {
      const std::string_view key = keys.substr(0, key_bytes);
      keys.remove_prefix(key_bytes);
      const GroupName name{key, policies.match(key)};
      auto group = groups_.find(name.text());
      if (group == groups_.end()) group = groups_.emplace(name.text(), Amount{}).first;
      group->second.add(total_bytes);
    }
    keys_.clear();
    unnamed_.clear();
  }

  [[nodiscard]] Amount met() const { return met_; }

  // Those that were met stand for `whole`.
  void add_to(UsageByGroup& totals, Amount whole) const {
    const auto scale = [](std::uint64_t part, std::uint64_t met, std::uint64_t all) {
      const double share = static_cast<double>(part) / static_cast<double>(met);
      return static_cast<std::uint64_t>(std::llround(share * static_cast<double>(all)));
    };
    for (const auto& [name, amount] : groups_) {
      GroupUsage& total = totals[name];
      total.items_seen += amount.items;
      total.items += scale(amount.items, met_.items, whole.items);
      total.bytes += scale(amount.bytes, met_.bytes, whole.bytes);
    }
  }

 private:
  struct Unnamed {
    std::size_t key_bytes;
    std::size_t total_bytes;
  };

  Amount met_;
  std::string keys_;  // Those of the next, end to end.
  std::vector<Unnamed> unnamed_;
  std::map<std::string, Amount, std::less<>> groups_;
};

// Takes steps through the shards' indexes in turn. False if it did not get to their ends.
bool meet_small_items(Shards shards, const Policies& policies, Stratum& stratum) {
  constexpr std::size_t kMostSteps = 2 * kCensusItems;  // An index may be nearly empty.
  struct Scan {
    Shard* shard;
    std::uint64_t cursor = 0;
  };
  std::vector<Scan> scans;
  for (const auto& shard : shards) scans.push_back({shard.get()});
  std::size_t visited = 0;
  std::size_t steps = 0;
  while (!scans.empty()) {
    for (auto& [shard, cursor] : scans) {
      if (visited > kCensusItems || ++steps > kMostSteps) return false;
      {
        const std::lock_guard lock{shard->mutex};
        const Shard& locked = *shard;
        cursor = shard->items.store().scan(cursor, [&](store::Item item) {
          ++visited;
          if (!item.large()) stratum.meet(locked, item);
        });
      }
      stratum.name_groups(policies);
    }
    std::erase_if(scans, [](const Scan& scan) { return scan.cursor == 0; });
  }
  return true;
}

// Looks at one in each `stride` of the shard's places for large values. Which one varies, since
// groups may take places in turn.
void meet_large_items(const Shard& shard, std::size_t places, std::size_t stride,
                      const Policies& policies, Stratum& stratum) {
  constexpr int kPlacesPerStep = 64;
  constexpr std::uint64_t kOddMultiplier = 0x9e3779b97f4a7c15;
  for (std::size_t first = 0; first < places;) {
    {
      const std::lock_guard lock{shard.mutex};
      for (int left = kPlacesPerStep; left > 0 && first < places; --left, first += stride) {
        const std::size_t place = first + ((first + places) * kOddMultiplier >> 32) % stride;
        if (const store::Item item = shard.items.store().large_item(place)) {
          stratum.meet(shard, item);
        }
      }
    }
    stratum.name_groups(policies);
  }
}

}  // namespace

UsageByGroup take_census(Shards shards, const Policies& policies) {
  store::StoreStats all;
  std::vector<std::size_t> places;
  for (const auto& shard : shards) {
    const std::lock_guard lock{shard->mutex};
    all += shard->items.store().stats();
    places.push_back(shard->items.store().large_item_places());
  }
  UsageByGroup groups;

  if (all.items > all.large_items) {
    Stratum small;
    const Amount whole{all.items - all.large_items, all.item_bytes - all.large_item_bytes};
    const bool complete = meet_small_items(shards, policies, small);
    small.add_to(groups, complete ? small.met() : whole);
  }
  if (all.large_items > 0) {
    Stratum large;
    // Places stay when their values go. An empty one costs far less to look at.
    constexpr std::size_t kMostPlaces = 16 * kCensusLargeItems;
    const std::size_t stride =
        1 + std::max((all.large_items - 1) / kCensusLargeItems,
                     std::reduce(places.begin(), places.end()) / kMostPlaces);
    for (std::size_t index = 0; index < shards.size(); ++index) {
      meet_large_items(*shards[index], places[index], stride, policies, large);
    }
    large.add_to(groups, stride == 1 ? large.met() : Amount{all.large_items, all.large_item_bytes});
  }
  return groups;
}

}  // namespace leasehold::cache
