#include <gtest/gtest.h>

#include <chrono>
#include <string>

#include "store/rig.h"

namespace leasehold::store::testing {
namespace {

using namespace std::chrono_literals;

TEST(Items, ValuesOnEitherSideOfEverySizeBoundaryComeBack) {
  Rig rig{16 * kMegabyte};
  for (const std::size_t boundary : {std::size_t{1}, Record::kMaxInlineBytes, kMaxTailBytes,
                                     kSegmentBytes, kSegmentBytes + kMaxTailBytes, kMegabyte}) {
    for (const std::size_t size : {boundary - 1, boundary, boundary + 1}) {
      const std::string key(kMaxKeyBytes, static_cast<char>(size));
      ASSERT_TRUE(rig.set(key, pattern(size, size)));
      EXPECT_TRUE(rig.get(key) == pattern(size, size)) << size;
    }
  }
}

TEST(Items, ExtremeAttributesComeBack) {
  Rig rig{kMegabyte};
  const Attributes extreme{.state = State::placeholder,
                           .flags = 0xffffffff,
                           .expires_at = Instant{24h * 365 * 100 + 1ms},
                           .sequence = (std::uint64_t{1} << 49) - 1,
                           .chosen_cas = 0,
                           .stale_since = Instant{-5ms}};
  rig.set("k", "", extreme);
  rig.now += 90h;
  rig.get("k");
  EXPECT_EQ(rig.find("k").attributes(), extreme);
}

TEST(Items, APlainItemCostsThirteenBytes) {
  Rig rig{kMegabyte};
  rig.set("key", "value");
  EXPECT_EQ(rig.find("key").total_bytes(), 13U + 3 + 5);
}

TEST(Items, IdleTimeCountsFromTheLastReadOrWriteAndSurvivesARewrite) {
  Rig rig{kMegabyte};
  rig.set("k", "v");
  rig.set("neighbour", "v");
  rig.now += 7s;
  EXPECT_EQ(rig.find("k").idle_seconds(rig.now), 7U);
  rig.get("k");
  EXPECT_EQ(rig.find("k").idle_seconds(rig.now - 1s), 0U);

  rig.now += 3s;
  ASSERT_TRUE(rig.store.update(rig.hasher("k"), rig.find("k"), {.expires_at = rig.now}, rig.now));
  EXPECT_EQ(rig.find("k").idle_seconds(rig.now), 3U);
  EXPECT_TRUE(rig.find("k").fetched());
}

TEST(Items, IdleTimeStopsAtAWeekInsteadOfWrapping) {
  Rig rig{kMegabyte};
  rig.set("k", "v");
  for (int day = 1; day <= 40; ++day) {
    rig.now += 24h;
    rig.settle();
    EXPECT_EQ(rig.find("k").idle_seconds(rig.now), std::min(day, 7) * 86400U);
  }
}

TEST(Items, ADeleteAndRefillOfTheSameSizeWastesNothing) {
  Rig rig{16 * kMegabyte};
  for (const std::size_t size : {100, 5000, 100000}) {
    rig.store.clear();
    rig.fill(0, 50, size, {.expires_at = rig.now + 1h});
    const std::size_t used = rig.arena.used_bytes();
    for (std::size_t n = 0; n < 50; ++n) ASSERT_TRUE(rig.outdate(name(n)));
    rig.fill(0, 50, size, {.expires_at = rig.now + 2h});
    EXPECT_EQ(rig.arena.used_bytes(), used);
    EXPECT_EQ(rig.store.stats().dead_bytes, 0U);
  }
}

TEST(Items, NoValueSizeWastesATenthOfMemory) {
  for (const std::size_t size : {760, 1030, 2439, 5500, 8300, 15000, 15400, 17000, 100000}) {
    Rig rig{2 * kMegabyte};
    rig.fill(0, 3 * kMegabyte / size, size);
    EXPECT_GT(rig.store.stats().item_bytes, rig.arena.used_bytes() * 9 / 10) << size;
  }
}

TEST(Expiry, ItemsAreRetiredWithoutAReadAndStaleCopiesOnceTheirKeysTimeHasPassed) {
  Rig rig{4 * kMegabyte};
  rig.store.set_policies(std::make_shared<Policies>(
      Policy{.stale_for = 10s}, std::vector<PrefixPolicy>{{"secret:", {.stale_for = 0s}}}));
  rig.fill(0, 2000, 100, {.expires_at = rig.now + 8s});
  for (const char* key : {"secret:deleted", "deleted", "lasting"}) rig.set(key, "v");
  rig.get(name(0));
  EXPECT_FALSE(rig.maintain());
  rig.outdate("secret:deleted");
  rig.outdate("deleted");

  rig.now += 6s;
  rig.settle();
  EXPECT_FALSE(rig.find("secret:deleted"));
  EXPECT_TRUE(rig.find("deleted"));
  EXPECT_EQ(rig.present(0, 2000), 2000U);

  rig.now += 5s;
  rig.settle();
  EXPECT_FALSE(rig.find("deleted"));
  EXPECT_EQ(rig.store.stats().items, 1U);
  EXPECT_EQ(rig.store.stats().reclaimed, 2000U);
  EXPECT_EQ(rig.store.stats().expired_unfetched, 1999U);
  EXPECT_LE(rig.store.segments(), 3U);
}

}  // namespace
}  // namespace leasehold::store::testing
