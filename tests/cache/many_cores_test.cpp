#include <set>

#include "direct.h"

namespace leasehold::cache {

TEST(ManyCores, EachThreadHasAtLeastFourShardsIfMemoryAllows) {
  const auto shards = [](unsigned threads, std::size_t mebibytes) {
    return Cache{{.memory_bytes = mebibytes << 20, .threads = threads}, Policies{}, kStart}
        .shard_count();
  };
  EXPECT_EQ(shards(1, 1024), 1);
  EXPECT_EQ(shards(3, 1024), 16);
  EXPECT_EQ(shards(48, 1024), 256);
  EXPECT_EQ(shards(256, 2048), 1024);
  EXPECT_EQ(shards(48, 64), 32);
}

TEST(ManyCores, NoTwoShardsShareACasValue) {
  Cache cache{{.memory_bytes = 1024 << 20, .threads = 64}, Policies{}, kStart};
  Direct direct{cache};
  std::set<std::uint64_t> seen;
  for (int number = 0; number < 3000; ++number) {
    const Put::Answer answer = direct.ask(cache.key(std::to_string(number)), Put{});
    ASSERT_TRUE(seen.insert(std::get<Stored>(answer).cas).second);
  }
}

TEST(ManyCores, EvictionTakesTheOldFromEveryShard) {
  Cache cache{{.memory_bytes = 256 << 20, .threads = 32}, Policies{}, kStart};
  ASSERT_EQ(cache.shard_count(), 128);
  ASSERT_TRUE(cache.set_memory_limit(64 << 20));
  Direct direct{cache};
  const std::string value(8000, 'v');
  constexpr int kKeys = 20'000;  // About three times what fits.
  for (int number = 0; number < kKeys; ++number) {
    ASSERT_TRUE(direct.put(cache.key(std::to_string(number)), value));
  }
  const auto kept = [&](int first) {
    int count = 0;
    for (int number = first; number < first + 2000; ++number) {
      count += direct.peek(cache.key(std::to_string(number))) ? 1 : 0;
    }
    return count;
  };
  EXPECT_EQ(kept(0), 0);
  EXPECT_EQ(kept(kKeys - 2000), 2000);
}

TEST(ManyCores, EachMaintainerHasItsOwnShards) {
  Cache cache{{.threads = 3}, Policies{{.stale_for = 0ms}}, kStart};
  Direct direct{cache};
  for (int number = 0; number < 900; ++number) {
    direct.put(cache.key(std::to_string(number)), "v", kStart.at + 1s);
  }
  direct.context.now += 2s;
  for (std::size_t number = 0; number < 3; ++number) {
    const std::uint64_t before = cache.stats().store.items;
    Maintainer maintainer{number, 3};
    std::ignore = cache.maintain(maintainer, direct.context);
    EXPECT_NEAR(static_cast<double>(before - cache.stats().store.items), 300, 100);
  }
  EXPECT_EQ(cache.stats().store.items, 0);
}

TEST(ManyCores, OneMaintainerAtATimeIsWokenForTheSweep) {
  Cache cache{{.threads = 2}, Policies{}, kStart};
  Direct direct{cache};
  std::ignore = direct.ask(cache.key("user:"), RemovePrefix{});
  Maintainer first{0, 2};
  Maintainer second{1, 2};
  const auto pause_of = [&](Maintainer& maintainer) {
    return cache.maintain(maintainer, direct.context) - direct.context.now.at;
  };
  EXPECT_LE(pause_of(first), 2ms);
  EXPECT_EQ(pause_of(second), 100ms);

  direct.context.now += 100ms;  // The first is held up.
  EXPECT_LE(pause_of(second), 2ms);
  EXPECT_EQ(pause_of(first), 100ms);
}

}  // namespace leasehold::cache
