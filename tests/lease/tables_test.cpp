#include <gtest/gtest.h>

#include <map>
#include <random>
#include <set>
#include <string>

#include "lease/aging_filter.h"
#include "lease/approximations.h"
#include "lease/key_table.h"
#include "lease/share.h"
#include "model/hasher.h"

namespace leasehold::lease {
namespace {

using namespace std::chrono_literals;

struct Number {
  std::uint64_t value = 0;
};

TEST(KeyTables, AgreeWithAMapAsTheyGrowAndShrinkAndGiveAllMemoryBack) {
  const Hasher hasher{1};
  Share share{0};
  KeyTable<Number> table{share};
  std::map<std::string, std::uint64_t> model;
  std::mt19937_64 random;
  for (const std::uint64_t adding_in_ten : {9, 1, 8, 0}) {
    for (int step = 0; step < 20'000; ++step) {
      const std::string key = std::to_string(random() % 3000);
      auto* const entry = table.find(hasher(key));
      ASSERT_EQ(entry != nullptr, model.contains(key));
      const bool adding = random() % 10 < adding_in_ten;
      if (entry == nullptr) {
        if (adding) table.add(hasher(key), {model[key] = random()});
        continue;
      }
      ASSERT_EQ(entry->value, model[key]);
      table.set_pinned(*entry, random() % 8 == 0);
      if (adding) continue;
      table.erase(*entry);
      model.erase(key);
    }
    ASSERT_EQ(table.size(), model.size());
  }
  for (const auto& [key, value] : model) table.erase(*table.find(hasher(key)));
  table.trim();
  EXPECT_EQ(share.bytes(), 0);
}

TEST(KeyTables, ASweepOffersEveryEntryThatWasLeftAlone) {
  Share share{0};
  KeyTable<Number> table{share};
  std::set<std::uint64_t> owed;
  for (std::uint64_t hash = 0; hash < 1000; ++hash)
    owed.insert(table.add({.hash = hash}).key().hash);
  table.start_sweep();
  std::uint64_t added = 1000;
  while (auto* const entry = table.next_to_sweep()) {
    const std::uint64_t hash = entry->key().hash;
    owed.erase(hash);
    table.add({.hash = added++});
    if (auto* const next = table.find({.hash = hash + 1}); next != nullptr && hash % 4 == 0) {
      owed.erase(hash + 1);
      hash % 8 == 0 ? table.erase(*next) : table.touch(*next);
    }
  }
  EXPECT_TRUE(owed.empty());
}

TEST(AgingFilters, RememberUntilTheirTimeAndThenHoldNoMemory) {
  Share share{1 << 20};
  AgingFilter filter{share, 16};
  const Hasher hasher{1};
  const auto hash = [&](int second) { return hasher(std::to_string(second)).hash; };
  for (int second = 0; second < 300; ++second) {
    const Instant now{std::chrono::seconds{second}};
    EXPECT_EQ(filter.add(hash(second), now + 60s, now), 0);
    EXPECT_TRUE(filter.contains(hash(std::max(second - 59, 0)), now));
    EXPECT_FALSE(filter.contains(hash(second - 121), now));
  }
  filter.expire(Instant{360s});
  EXPECT_EQ(share.bytes(), 0);
}

TEST(AgingFilters, StayExactToOneInAThousandUnderAnyLoadAndSayWhatTheyForget) {
  Share share{1 << 20};
  AgingFilter filter{share, 16};
  std::mt19937_64 random;
  std::size_t forgotten = 0;
  // Four generations, so that both of the last two are as full as they get.
  for (int count = 0; count < 4 * 25 * 1024; ++count) {
    forgotten += filter.add(random(), Instant{60s}, {});
  }
  EXPECT_EQ(forgotten, 2 * 25 * 1024);
  int mistaken = 0;
  for (int count = 0; count < 500'000; ++count) mistaken += filter.contains(random(), {}) ? 1 : 0;
  EXPECT_LT(mistaken, 500);
}

TEST(RecentPrefixes, WhenFullStillCoverOnlyTheirOwnKeys) {
  Share share{1 << 20};
  const Hasher hasher{1};
  RecentPrefixes recent{hasher, share};
  const auto tenant = [](int number) { return "tenant:" + std::to_string(100'000 + number) + ":"; };
  const auto covered = [&](int first, int end) {
    int count = 0;
    for (int number = first; number < end; ++number) {
      count += recent.may_cover(hasher(tenant(number) + "user:7"), {}) ? 1 : 0;
    }
    return count;
  };
  constexpr int kInvalidated = 50'000;
  for (int number = 0; number < kInvalidated; ++number) {
    ASSERT_EQ(recent.add(hasher(tenant(number)), Instant{60s}, {}), 0);
  }
  EXPECT_EQ(covered(0, kInvalidated), kInvalidated);
  EXPECT_EQ(covered(kInvalidated, 3 * kInvalidated), 0);
}

}  // namespace
}  // namespace leasehold::lease
