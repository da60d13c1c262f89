#include <gtest/gtest.h>

#include <algorithm>
#include <chrono>
#include <random>
#include <string>

#include "store/rig.h"
#include "store/tuning.h"

namespace leasehold::store::testing {
namespace {

using namespace std::chrono_literals;

// A megabyte holds about 2,200 of these.
constexpr std::size_t kValueBytes = 400;

TEST(Eviction, KeysThatAreReadOutliveAFloodOfKeysThatAreNot) {
  Rig rig{kMegabyte};
  rig.fill(0, 200, kValueBytes, {.sequence = 42});
  for (std::size_t n = 0; n < 200; n += 2) rig.get(name(n));
  rig.fill(1000, 7000, kValueBytes);

  EXPECT_EQ(rig.present(0, 200), 100U);
  EXPECT_EQ(rig.get(name(8)), pattern(kValueBytes, 8));
  EXPECT_EQ(rig.find(name(8)).attributes().sequence, 42U);
  const StoreStats stats = rig.store.stats();
  EXPECT_EQ(stats.items + stats.evictions, 6200U);
  EXPECT_EQ(stats.evicted_unfetched, stats.evictions);
  EXPECT_LE(rig.arena.used_bytes(), kMegabyte);
}

TEST(Eviction, AKeyThatReturnsSoonOrWasHotWhenDeletedSkipsItsTrial) {
  Rig rig{kMegabyte};
  rig.fill(0, 2600, kValueBytes);
  const std::size_t evicted = rig.store.stats().evictions;
  rig.fill(evicted - 10, evicted, kValueBytes);
  for (const char* key : {"hot", "cold"}) rig.set(key, "v");
  rig.fill(5000, 5700, kValueBytes);
  rig.get("hot");
  for (const char* key : {"hot", "cold"}) {
    rig.erase(key);
    rig.set(key, "v");
  }

  rig.fill(10000, 13000, kValueBytes);
  EXPECT_EQ(rig.present(evicted - 10, evicted), 10U);
  EXPECT_TRUE(rig.find("hot"));
  EXPECT_FALSE(rig.find("cold"));
}

TEST(Eviction, HolesStaleCopiesAndExpiredItemsGoBeforeLiveOnes) {
  for (const bool evict : {true, false}) {
    for (const std::string way : {"erase", "outdate", "expire"}) {
      Rig rig{kMegabyte, evict};
      for (std::size_t n = 0; n < 2000; ++n) {
        const bool expires = way == "expire" && n % 2 == 1;
        rig.fill(n, n + 1, kValueBytes, {.expires_at = expires ? rig.now + 1s : kNever});
      }
      for (std::size_t n = 1; n < 2000; n += 2) {
        if (way == "erase") rig.erase(name(n));
        if (way == "outdate") rig.outdate(name(n));
      }
      rig.now += 1s;
      rig.fill(2000, 3000, kValueBytes);
      EXPECT_EQ(rig.present(2000, 3000), 1000U) << way;
      EXPECT_EQ(rig.store.stats().evictions, 0U) << way;
    }
  }
}

TEST(Eviction, AWriteMovesLittleEvenWhenEveryItemIsHot) {
  Rig rig{4 * kMegabyte};
  std::size_t count = 0;
  for (; rig.arena.available() > 0; ++count) {
    rig.fill(count, count + 1, 2000);
    for (int read = 0; read < 3; ++read) rig.store.note_read(rig.find(name(count)), rig.now);
  }
  int steps = 0;
  for (; rig.arena.available() < 1; ++steps) ASSERT_TRUE(rig.store.make_room(rig.now));
  EXPECT_LT(steps, 64) << "of 256 segments";
}

TEST(Eviction, ChurnWithChangingSizesStaysWithinATenthOfTheFirstFill) {
  constexpr std::size_t kKeys = 4000;
  Rig rig{64 * kMegabyte};
  std::minstd_rand random;
  const auto refill = [&](std::size_t n) { rig.fill(n, n + 1, 200 + random() % 800); };
  for (std::size_t n = 0; n < kKeys; ++n) refill(n);
  const std::size_t first = rig.arena.used_bytes();
  std::size_t peak = 0;
  for (std::size_t step = 0; step < 3 * kKeys; ++step) {
    const std::size_t n = random() % kKeys;
    ASSERT_TRUE(rig.outdate(name(n)));
    refill(n);
    peak = std::max(peak, rig.arena.used_bytes());
  }
  EXPECT_LT(peak, first + first / 10);
}

TEST(Eviction, LargeValuesTakeOverTheMemoryOfSmallOnesAndOfTheirIndex) {
  Rig rig{kMegabyte};
  rig.fill(0, 20000, 20);
  const std::size_t index_bytes = rig.store.stats().index_bytes;
  rig.fill(100000, 100040, 50000);
  EXPECT_GE(rig.present(100000, 100040), 17U);
  EXPECT_LT(rig.store.stats().index_bytes, index_bytes / 2);
}

TEST(Eviction, LargeValuesLeaveOneAtATime) {
  Rig rig{2 * kMegabyte};
  rig.fill(0, 40, 4 * kSegmentBytes);
  EXPECT_GE(rig.store.stats().items, 29U);
}

TEST(Eviction, LargeValuesThatCameAndWentLeaveNoSegmentBehind) {
  for (const bool evict : {true, false}) {
    for (const std::string way : {"erase", "outdate", "expire", "shrink"}) {
      Rig rig{2 * kMegabyte, evict};
      rig.fill(0, 1000, kValueBytes);
      const std::string large(kSharedBytesPerSegment, 'v');
      for (std::size_t n = 1000; n < 1200; ++n) {
        const Instant expiry = way == "expire" ? rig.now + 1s : kNever;
        ASSERT_TRUE(rig.set(name(n), large, {.expires_at = expiry})) << way;
        if (way == "erase") rig.erase(name(n));
        if (way == "outdate") rig.outdate(name(n));
        if (way == "shrink") rig.set(name(n), "v");
        rig.now += 1s;
      }
      EXPECT_EQ(rig.store.stats().evictions, 0U) << way;
    }
  }
}

TEST(Eviction, AReaderKeepsAnEvictedLargeValueAndItsMemoryUntilItIsDone) {
  Rig rig{kMegabyte};
  rig.fill(0, 1, 8 * kSegmentBytes);
  Value held = rig.store.read(rig.find(name(0)), rig.scratch.data());
  rig.fill(1, 30, 8 * kSegmentBytes);
  ASSERT_FALSE(rig.find(name(0)));
  EXPECT_TRUE(held.to_string() == pattern(8 * kSegmentBytes, 0));

  const std::ptrdiff_t available = rig.arena.available();
  held = {};
  EXPECT_EQ(rig.arena.available(), available + 8);
}

TEST(Eviction, AfterTheLimitIsLoweredOneWriteDoesNotPayForAll) {
  Rig rig{2 * kMegabyte};
  rig.fill(0, 2000, 1000);
  rig.arena.set_limit(kMegabyte);
  ASSERT_TRUE(rig.set("k", pattern(15000, 0)));
  EXPECT_GT(rig.arena.used_bytes(), kMegabyte * 3 / 2);
  rig.fill(2000, 2100, 1000);
  EXPECT_LE(rig.arena.used_bytes(), kMegabyte);
}

TEST(Eviction, WithoutItAFailedWriteLeavesTheOldValue) {
  Rig rig{kMegabyte, false};
  rig.set("k", "old");
  rig.fill(0, 3000, kValueBytes);
  EXPECT_EQ(rig.present(0, 2000), 2000U);
  EXPECT_FALSE(rig.set("k", pattern(5000, 0)));
  EXPECT_EQ(rig.get("k"), "old");
  EXPECT_TRUE(rig.outdate(name(0)));
}

}  // namespace
}  // namespace leasehold::store::testing
