#include <gtest/gtest.h>

#include <atomic>
#include <stdexcept>
#include <string>
#include <thread>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "store/rig.h"

namespace leasehold::store::testing {
namespace {

TEST(Index, ABucketKeepsAllBitsOfEveryLocation) {
  const auto location = [](std::uint64_t slot) { return (slot % 4) << 32 | (0xfffffff0 + slot); };
  Bucket bucket{};
  for (unsigned slot = 0; slot < Bucket::kSlots; ++slot) {
    bucket.set_location(slot, (std::uint64_t{1} << kLocationBits) - 1);
    bucket.set_location(slot, location(slot));
  }
  for (unsigned slot = 0; slot < Bucket::kSlots; ++slot) {
    EXPECT_EQ(bucket.location(slot), location(slot));
  }
  bucket.tags[0] = bucket.tags[11] = bucket.overflow = 200;
  EXPECT_EQ(bucket.match(200), 0b1000'0000'0001U);
}

TEST(Index, TheHashDependsOnTheSeed) {
  EXPECT_EQ(Hasher{1}("key").hash, Hasher{1}("key").hash);
  EXPECT_NE(Hasher{1}("key").hash, Hasher{2}("key").hash);
}

TEST(Index, AScanVisitsLastingKeysOnceWhileTheTableGrowsAndShrinks) {
  constexpr std::size_t kLasting = 1000;
  constexpr std::size_t kAll = 12000;
  Rig rig{16 * kMegabyte};
  rig.fill(0, kLasting, 1);
  std::unordered_map<std::string, int> visits;
  std::uint64_t cursor = 0;
  const auto scan = [&] {
    cursor = rig.store.scan(cursor, [&](Item item) { ++visits[std::string{item.key()}]; });
  };

  scan();
  for (std::size_t n = kLasting; n < kAll; n += 1000) {
    const std::size_t before = rig.store.stats().index_bytes;
    rig.fill(n, n + 1, 1);
    EXPECT_LE(rig.store.stats().index_bytes, before + kSegmentBytes);
    rig.fill(n + 1, n + 1000, 1);
    scan();
  }
  EXPECT_GE(rig.store.stats().index_bytes, 5 * kSegmentBytes);
  EXPECT_EQ(rig.present(0, kAll + 1000), kAll);

  for (std::size_t n = kLasting; n < kAll; ++n) rig.erase(name(n));
  scan();
  rig.settle();
  EXPECT_EQ(rig.store.stats().index_bytes, kSegmentBytes);
  ASSERT_NE(cursor, 0U);
  while (cursor != 0) scan();
  for (std::size_t n = 0; n < kLasting; ++n) ASSERT_EQ(visits[name(n)], 1) << n;
}

TEST(Index, KeysThatOverflowThePagesLastBucketAreAllFound) {
  Rig rig{kMegabyte};
  std::vector<std::string> keys;
  for (std::size_t n = 0; keys.size() < Bucket::kMaxOverflow + 2 * Bucket::kSlots; ++n) {
    if ((rig.hasher(name(n)).hash >> 48 & 0xff) == 0xff) keys.push_back(name(n));
  }
  for (const std::string& key : keys) rig.set(key, key);
  for (const std::string& key : keys) {
    ASSERT_EQ(rig.get(key), key);
    rig.erase(key);
    ASSERT_FALSE(rig.find(key));
  }
}

// The thread sanitizer is the judge of the hints.
TEST(Index, HintsNeedNoLockAndStoresShareAnArena) {
  Rig rig{kMegabyte};
  std::atomic<bool> done = false;
  std::thread neighbour{[&] {
    Store other{rig.arena, rig.hasher, rig.age_ratio, rig.forecast, true};
    for (std::size_t n = 0; !done; ++n) {
      const std::string text = name(n % 5000);
      const Key key = rig.hasher(text);
      prefetch(rig.store.bucket_hint(key.hash));
      if (const char* item = rig.store.item_hint(key.hash)) Index::warm(item);
      std::ignore = rig.store.eviction_priority(Instant{});
      if (n % 64 == 0) other.clear();
      EXPECT_TRUE(other.put(key, {}, {}, {.tail = text}, Instant{}));
    }
  }};
  for (int round = 0; round < 2; ++round) {
    rig.store.clear();
    rig.fill(0, 4000, 10);
    EXPECT_LT(rig.store.segments(), 100U);
  }
  done = true;
  neighbour.join();
  EXPECT_EQ(rig.present(0, 4000), 4000U);
}

// A hint may read a bucket whose segment has just been reused for values.
TEST(Index, AHintFromAGarbledBucketStaysInTheArena) {
  Rig rig{kMegabyte};
  const std::uint64_t hash = rig.hasher("key").hash;
  auto& bucket = *static_cast<Bucket*>(const_cast<void*>(rig.store.bucket_hint(hash)));
  bucket.tags[0] = Bucket::tag_of(hash);
  bucket.set_location(0, (std::uint64_t{1} << kLocationBits) - 1);

  const char* const hint = rig.store.item_hint(hash);
  ASSERT_NE(hint, nullptr);
  ASSERT_LT(rig.arena.id_of(hint), rig.arena.mapped_segments());
  Index::warm(hint);
}

TEST(Arena, ALimitBeyondAddressingIsRefused) {
  EXPECT_THROW(Arena(kMegabyte, std::size_t{1} << 50), std::length_error);
}

}  // namespace
}  // namespace leasehold::store::testing
