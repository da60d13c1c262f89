// Random histories of a store against a std::map. A failure prints RC_PARAMS to replay it.

#include <gtest/gtest.h>
#include <rapidcheck.h>
#include <rapidcheck/gtest.h>

#include <algorithm>
#include <array>
#include <deque>
#include <map>
#include <random>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "store/rig.h"

namespace leasehold::store::testing {
namespace {

struct Setting {
  std::size_t limit;
  bool evict = true;
  bool loses_items = false;  // Only a store that is short of memory may drop a live item.
  bool changes_limit = false;
  std::size_t ceiling = 256 * kMegabyte;
};

// Each step is a number, from which all its choices follow, so a history shrinks by dropping steps.
class History {
 public:
  explicit History(const Setting& setting)
      : setting_(setting), limit_(setting.limit), rig_(limit_, setting.evict, setting.ceiling) {}

  void step(std::uint32_t seed) {
    random_.seed(seed);
    random_.discard(2);
    const std::size_t kind = below(40);
    if (kind < 32) {
      const std::size_t largest = std::array<std::size_t, 5>{8, 200, 1500, 17000, 70000}[below(5)];
      for (std::size_t count = below(16); count-- > 0;) use_key(largest);
    } else if (kind < 34) {
      rig_.now += Duration{below(8000)};
      rig_.maintain();
    } else if (kind < 38) {
      continue_scan();
    } else if (kind == 38 && setting_.changes_limit) {
      limit_ = setting_.limit / 2 + below(setting_.limit);
      rig_.arena.set_limit(limit_);
      pinned_.clear();
      RC_ASSERT(rig_.make_available(0));
    } else if (below(8) == 0) {
      rig_.store.clear();
      model_.clear();
      unvisited_.clear();
    }
    RC_ASSERT(rig_.arena.used_bytes() <= limit_);
  }

  void finish() {
    rig_.now += Duration{1000};
    rig_.settle();
    StoreStats tally;
    for (const auto& [key, entry] : std::map{model_}) {
      const Item item = check(key);
      if (!item) continue;
      const bool stale = entry.attributes.state == State::stale;
      ++(stale ? tally.stale_items : tally.items);
      (stale ? tally.stale_bytes : tally.item_bytes) += item.total_bytes();
      RC_ASSERT(end_of(entry) >= rig_.now - policies_.defaults().stale_for - Duration{1000});
    }
    const StoreStats stats = rig_.store.stats();
    RC_ASSERT(stats.items == tally.items && stats.item_bytes == tally.item_bytes);
    RC_ASSERT(stats.stale_items == tally.stale_items && stats.stale_bytes == tally.stale_bytes);
    RC_ASSERT(setting_.loses_items || stats.evictions == 0U);

    while (!pinned_.empty()) unpin();
    for (const auto& [key, entry] : model_) rig_.erase(key);
    while (rig_.store.make_room(rig_.now)) {
    }
    RC_ASSERT(rig_.store.segments() == 0U && rig_.store.stats().dead_bytes == 0U);
    RC_ASSERT(rig_.arena.used_bytes() < rig_.store.stats().index_bytes + kSegmentBytes);
  }

 private:
  struct Entry {
    Attributes attributes;
    std::string value;
    bool fetched = false;
  };

  std::size_t below(std::size_t bound) { return random_() % bound; }

  static Instant end_of(const Entry& entry) {
    const Attributes& attributes = entry.attributes;
    return attributes.state == State::stale ? attributes.stale_since : attributes.expires_at;
  }

  Attributes any_attributes() {
    Attributes result{.state = below(3) == 0 ? static_cast<State>(below(4)) : State::current};
    if (below(3) == 0) result.flags = static_cast<std::uint32_t>(random_() * 2 + 1);
    if (result.state != State::current) {
      result.stale_since = std::array{Instant{}, rig_.now, kNever}[below(3)];
    }
    if (result.state == State::stale) {
      result.expired = below(2) == 0;
      return result;
    }
    if (result.state == State::current && below(6) == 0) result.expiry_limit = rig_.now;
    result.origin = static_cast<Origin>(below(3));
    result.sequence = (std::uint64_t{random_()} << 18 | below(1 << 18));
    if (below(3) == 0) result.expires_at = rig_.now + Duration{below(20000)};
    if (below(6) == 0) result.chosen_cas = ~std::uint64_t{0} * below(3);
    return result;
  }

  void use_key(std::size_t largest) {
    const std::size_t number = below(1 + below(300));
    const std::string key = name(number, std::string(number % 7 == 0 ? 247 : number % 20, 'k'));
    const Item item = check(key);
    const std::size_t action = item ? below(8) : 0;
    if (action < 3) {
      const std::size_t size = action == 2 ? item.value_bytes() : below(largest);
      const Entry entry{any_attributes(), pattern(size, random_())};
      rig_.cause = below(2) == 0 ? WriteCause::miss : WriteCause::unknown;
      if (stored(key, rig_.set(key, entry.value, entry.attributes))) model_[key] = entry;
    } else if (action == 3) {
      const Attributes attributes = any_attributes();
      if (stored(key, rig_.store.update(rig_.hasher(key), item, attributes, rig_.now))) {
        model_[key].attributes = attributes;
      }
    } else if (action == 4) {
      invalidate(key, item);
    } else {
      rig_.store.note_read(item, rig_.now);
      model_[key].fetched = true;
      Value value = rig_.store.read(item, rig_.scratch.data());
      value.tail = {};
      if (value.shared) pinned_.emplace_back(value, value.to_string());
      if (pinned_.size() > 2) unpin();
    }
    check(key);
  }

  // After a failure the model stays as it was, and so must the item.
  bool stored(const std::string& key, bool succeeded) {
    RC_ASSERT(succeeded || !setting_.evict || setting_.changes_limit);
    RC_ASSERT(!succeeded || static_cast<bool>(rig_.find(key)));
    return succeeded;
  }

  void invalidate(const std::string& key, Item item) {
    if (below(2) == 0) {
      rig_.store.erase(rig_.hasher(key), item);
      return forget(key);
    }
    Attributes& attributes = model_[key].attributes;
    attributes = {.state = State::stale, .flags = attributes.flags, .stale_since = rig_.now};
    rig_.store.make_stale(item, rig_.now);
  }

  void unpin() {
    RC_ASSERT(pinned_.front().first.to_string() == pinned_.front().second);
    pinned_.pop_front();
  }

  void forget(const std::string& key) {
    model_.erase(key);
    unvisited_.erase(key);
  }

  // Compares a key's item with the model, which learns here of the items that may vanish.
  Item check(const std::string& key) {
    const Item item = rig_.find(key);
    const auto known = model_.find(key);
    if (known == model_.end()) {
      RC_ASSERT(!item);
    } else if (const Entry& entry = known->second; item) {
      RC_ASSERT(item.key() == key && item.attributes() == entry.attributes &&
                item.fetched() == entry.fetched && item.value_bytes() == entry.value.size() &&
                rig_.value_of(item) == entry.value);
    } else {
      const bool spent = entry.attributes.state == State::stale || end_of(entry) <= rig_.now;
      RC_ASSERT(setting_.loses_items || (!setting_.evict && spent) ||
                entry.attributes.expires_at <= rig_.now ||
                end_of(entry) < rig_.now - policies_.defaults().stale_for);
      forget(key);
    }
    return item;
  }

  void continue_scan() {
    if (cursor_ == 0) {
      visited_.clear();
      for (const auto& [key, entry] : model_) unvisited_.insert(key);
    }
    for (std::size_t calls = 1 + below(8); calls > 0; --calls) {
      cursor_ = rig_.store.scan(cursor_, [&](Item item) {
        const std::string key{item.key()};
        RC_ASSERT(model_.contains(key) && visited_.insert(key).second);
        unvisited_.erase(key);
        if (below(10) == 0) invalidate(key, item);
      });
      if (cursor_ == 0) break;
    }
    if (cursor_ != 0) return;
    for (const std::string& key : std::exchange(unvisited_, {})) RC_ASSERT(!check(key));
  }

  const Setting setting_;
  const Policies policies_;
  std::size_t limit_;
  Rig rig_;
  std::minstd_rand random_;
  std::map<std::string, Entry> model_;
  std::deque<std::pair<Value, std::string>> pinned_;  // Large values that a reader still holds.
  std::uint64_t cursor_ = 0;
  std::set<std::string> unvisited_;  // Present since the scan began.
  std::set<std::string> visited_;
};

void play(const Setting& setting) {
  const auto steps = *rc::gen::container<std::vector<std::uint32_t>>(
      rc::gen::noShrink(rc::gen::resize(rc::kNominalSize, rc::gen::arbitrary<std::uint32_t>())));
  History history{setting};
  for (const std::uint32_t step : steps) history.step(step);
  history.finish();
}

RC_GTEST_PROP(StoreModel, KeepsEverythingWhileMemoryLasts, ()) { play({.limit = 64 * kMegabyte}); }

RC_GTEST_PROP(StoreModel, LosesItemsButNeverMixesThemUpWhenFull, ()) {
  play({.limit = kMegabyte / 2, .loses_items = true});
}

RC_GTEST_PROP(StoreModel, RefusesWritesButLosesNothingLiveWithoutEviction, ()) {
  play({.limit = kMegabyte / 3, .evict = false});
}

RC_GTEST_PROP(StoreModel, FollowsAChangingLimitWithAlignedRecords, ()) {
  play({.limit = kMegabyte / 2,
        .loses_items = true,
        .changes_limit = true,
        .ceiling = std::size_t{80} << 30});
}

}  // namespace
}  // namespace leasehold::store::testing
