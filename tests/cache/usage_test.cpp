#include <atomic>
#include <map>
#include <thread>
#include <tuple>
#include <vector>

#include "cache/census.h"
#include "direct.h"

namespace leasehold::cache {

class GroupsUsage : public testing::Test {
 protected:
  static constexpr std::size_t kHeaderBytes = 13;
  static constexpr std::size_t kLargeHeaderBytes = 21;

  // Of a shape that no other number has, such as "xbcd:1".
  static std::string key_of_own_shape(int number) {
    std::string name = "x";
    for (; number > 0; number /= 26) name += static_cast<char>('a' + number % 26);
    return name + ":1";
  }
  // Numbered so that all are of one length.
  static std::string numbered(const std::string& prefix, int number) {
    return prefix + std::to_string(1'000'000 + number);
  }

  void put(const std::string& prefix, int count, std::size_t bytes, Instant expires_at = kNever) {
    const std::string value(bytes, 'v');
    for (int number = 0; number < count; ++number) {
      ASSERT_TRUE(ana.put(cache.key(numbered(prefix, number)), value, expires_at));
    }
  }
  void get(const std::string& key) { std::ignore = ana.ask(cache.key(key), Get{}); }
  void pass(Duration time) {
    ana.context.now += time;
    Maintainer maintainer;
    std::ignore = cache.maintain(maintainer, ana.context);
  }

  std::map<std::string, GroupUsage> groups() {
    std::map<std::string, GroupUsage> by_name;
    for (const GroupUsage& group : cache.usage().groups) by_name[group.prefix] = group;
    return by_name;
  }

  Cache cache{{.memory_bytes = 32 << 20, .threads = 1}, {}, kStart};
  Direct ana{cache};
};

TEST_F(GroupsUsage, IsExactInSmallSlowUse) {
  put("user:", 30, 100);
  put("page:", 2, 100'000);
  put("job:", 5, 10, kStart.at + 1s);
  std::ignore = ana.ask(cache.key(numbered("user:", 0)), Remove{});
  for (int number = 0; number < 40; ++number) get(numbered("user:", number));
  for (int number = 0; number < 3; ++number) {
    std::ignore = ana.ask(cache.key(numbered("page:", number)), LeaseGet{});
  }
  EXPECT_EQ(groups().at("job:").items, 5);
  pass(1s);

  const auto figures = [&](const std::string& name) {
    const GroupUsage group = groups().at(name);
    return std::vector{group.items, group.bytes, group.hits, group.misses, group.evictions};
  };
  using Figures = std::vector<std::uint64_t>;
  EXPECT_EQ(figures("user:"), (Figures{29, 29 * (kHeaderBytes + 12 + 100), 29, 11, 0}));
  EXPECT_EQ(figures("page:"), (Figures{2, 2 * (kLargeHeaderBytes + 12 + 100'000), 2, 1, 0}));
  EXPECT_EQ(groups().size(), 2);

  cache.reset_stats();
  EXPECT_EQ(figures("user:"), (Figures{29, 29 * (kHeaderBytes + 12 + 100), 0, 0, 0}));
}

TEST_F(GroupsUsage, EvictionsCountAgainstTheGroupThatLostItems) {
  put("old:", 20, 500'000);
  put("new:", 100, 500'000);
  const auto all = groups();
  EXPECT_GT(all.at("old:").evictions, 0);
  EXPECT_EQ(all.at("old:").items + all.at("old:").evictions, 20);
  EXPECT_EQ(all.at("new:").items + all.at("new:").evictions, 100);
}

TEST_F(GroupsUsage, IsEstimatedInLargeFastUseAndMissesNoFewLargeValues) {
  static_assert(kCensusItems < 40'000);
  put("user:", 30'000, 20);
  put("cart:", 10'000, 200);
  put("page:", 3, 1'000'000);
  for (int number = 0; number < 100'000; ++number) {
    get(numbered(number % 4 == 0 ? "cart:" : "user:", number % 10'000));
  }
  const auto all = groups();
  EXPECT_NEAR(static_cast<double>(all.at("user:").items), 30'000, 1000);
  EXPECT_NEAR(static_cast<double>(all.at("cart:").bytes), 10'000 * (kHeaderBytes + 12 + 200),
              100'000);
  EXPECT_LT(all.at("user:").items_seen + all.at("cart:").items_seen, kCensusItems + 500);
  EXPECT_EQ(all.at("page:").items, 3);
  EXPECT_EQ(all.at("page:").items_seen, 3);
  EXPECT_EQ(all.at("page:").bytes, 3 * (kLargeHeaderBytes + 12 + 1'000'000));
  EXPECT_NEAR(static_cast<double>(all.at("user:").hits), 75'000, 4000);
  EXPECT_NEAR(static_cast<double>(all.at("cart:").hits), 25'000, 4000);
}

TEST(ManyLargeValues, AreSampledEvenlyThoughGroupsTakeTurns) {
  Cache cache{{.memory_bytes = 128 << 20, .threads = 1}, {}, kStart};
  Direct ana{cache};
  const std::string value(16'000, 'v');
  for (std::size_t number = 0; number < kCensusLargeItems + 400; ++number) {
    ana.put(cache.key((number % 2 == 0 ? "even:" : "odd:") + std::to_string(number)), value);
  }
  const std::vector<GroupUsage> groups = cache.usage().groups;
  ASSERT_EQ(groups.size(), 2);
  for (const GroupUsage& group : groups)
    EXPECT_NEAR(static_cast<double>(group.items), (kCensusLargeItems + 400) / 2.0, 150);
}

TEST_F(GroupsUsage, FollowsAPolicyReloadAndCoversKeysWithNoGuard) {
  put("app:users:", 3, 10);
  get(numbered("app:users:", 0));
  cache.set_policies(Policies{{}, {{"app:", {.guard = GuardMode::off}}}});
  get(numbered("app:users:", 0));
  get(numbered("app:users:", 7));
  const auto all = groups();
  EXPECT_EQ(std::tuple(all.at("app:").items, all.at("app:").hits, all.at("app:").misses),
            std::tuple(3, 1, 1));
  EXPECT_EQ(std::tuple(all.at("app:users:").items, all.at("app:users:").hits), std::tuple(0, 1));
}

TEST_F(GroupsUsage, AFloodOfShapesIsBoundedAndTakesNoNameFromFindings) {
  for (int number = 0; number < 2000; ++number) {
    ana.put(cache.key(key_of_own_shape(number)), "v");
    get(key_of_own_shape(number));
  }
  put("late:", 1, 50'000);
  get("price:7");

  std::uint64_t items = 0;
  std::uint64_t hits = 0;
  for (const auto& [name, group] : groups()) {
    items += group.items;
    hits += group.hits;
  }
  EXPECT_EQ(items, 2001);
  EXPECT_NEAR(static_cast<double>(hits), 2000, 128);
  EXPECT_EQ(groups().size(), lease::GroupList::kFirstCome + 2);
  EXPECT_EQ(groups().at("late:").items, 1);
  ASSERT_EQ(cache.findings().prefixes.size(), 1);
  EXPECT_EQ(cache.findings().prefixes[0].prefix, "price:");
}

TEST_F(GroupsUsage, QuietGroupsMakeWayButNotOneThatHoldsItems) {
  put("kept:", 500, 10);
  EXPECT_EQ(groups().size(), 1);
  int shapes = 0;
  for (int minute = 0; minute < 6; ++minute) {
    for (int burst = 0; burst < 30; ++burst, ++shapes) {
      for (int read = 0; read < 20; ++read) get(key_of_own_shape(shapes));
    }
    pass(1min);
    EXPECT_LE(groups().size(), lease::GroupList::kMostKept + 1);
  }
  const std::string last = key_of_own_shape(shapes - 1);
  EXPECT_TRUE(groups().contains(last.substr(0, last.size() - 1)));
  EXPECT_EQ(groups().at("kept:").items, 500);
}

TEST(UsageBesideTraffic, IsReadWhileThreadsEvictAndTheLimitChanges) {
  constexpr std::size_t kBytes = 8 << 20;
  Cache cache{{.memory_bytes = kBytes, .threads = 2}, {}, kStart};
  std::atomic<int> running = 2;
  const auto load = [&](CallerId id) {
    Direct client{cache, id};
    for (int step = 0; step < 6000; ++step) {
      client.context.now += 2ms;
      const int number = step % 2 == 0 ? step : step % 100;
      const std::string key = "row:" + std::to_string(number);
      if (holds<Hit>(client.ask(cache.key(key), Get{}))) continue;
      client.put(cache.key(key), std::string(number % 10 == 0 ? 20'000 : 2000, 'v'));
    }
    --running;
  };
  const std::jthread ana{load, 1};
  const std::jthread ben{load, 2};
  for (std::size_t round = 0; running > 0; ++round) {
    EXPECT_LE(cache.usage().groups.size(), 1);
    if (round < 4) std::ignore = cache.set_memory_limit(kBytes - (round << 20));
  }
  const store::StoreStats all = cache.stats().store;
  const GroupUsage rows = cache.usage().groups.at(0);
  EXPECT_GT(rows.evictions, 0);
  EXPECT_EQ(std::pair(rows.items, rows.bytes), std::pair(all.items, all.item_bytes));
}

}  // namespace leasehold::cache
