// What the cache can express and memcached's protocols cannot.

#include "direct.h"

namespace leasehold::cache {

class CacheKeys : public testing::Test {
 protected:
  Cache cache{{.memory_bytes = 8 << 20, .threads = 2}, Policies{}, kStart};
  Direct ana{cache, 1};
  Direct ben{cache, 2};
};

TEST_F(CacheKeys, AnExpiryIsExactToTheMillisecond) {
  ana.put(cache.key("k"), "v", kStart.at + 1500ms);
  ana.context.now += 1499ms;
  EXPECT_EQ(ana.peek(cache.key("k")), "v");
  ana.context.now += 1ms;
  EXPECT_EQ(ana.peek(cache.key("k")), std::nullopt);
}

TEST_F(CacheKeys, AThreadWhoseClockLagsSeesNoTtlLongerThanWasSet) {
  ana.context.now += 5ms;
  ana.put(cache.key("k"), "v", ana.context.now.at + 60s);
  const Entry entry = std::get<Hit>(ben.ask(cache.key("k"), Get{})).entry;
  EXPECT_EQ(entry.expires_at - ben.context.now.at, 60s);
}

TEST_F(CacheKeys, OfAnyLengthAndDatabaseSurviveEvictionAndRewriting) {
  constexpr std::array<std::size_t, 6> kKeyBytes{8, 251, 252, 255, 1000, kMaxKeyBytes};
  constexpr std::array<std::size_t, 5> kValueBytes{0, 700, 5000, store::kMaxTailBytes, 40'000};
  const auto text_of = [&](int number) {
    std::string text = std::to_string(number / 3);
    text.resize(kKeyBytes.at(number / 3 % kKeyBytes.size()), '.');
    return text;
  };
  const auto value_of = [&](int number) {
    return std::string(kValueBytes.at(number % kValueBytes.size()), static_cast<char>(number));
  };
  const auto database_of = [](int number) { return static_cast<Database>(number % 3); };
  constexpr int kKeys = 3000;
  for (int number = 0; number < kKeys; ++number) {
    const std::string text = text_of(number);
    const Key key = cache.key(text, database_of(number));
    ASSERT_TRUE(ana.put(key, value_of(number)));
    ASSERT_TRUE(holds<Touched>(ana.ask(key, Touch{kStart.at + 1h})));
    ASSERT_TRUE(ana.peek(key) == value_of(number)) << number;
    ASSERT_LE(cache.stats().used_bytes, 8 << 20);
  }
  int kept = 0;
  for (int number = 0; number < kKeys; ++number) {
    const auto value = ana.peek(cache.key(text_of(number), database_of(number)));
    ASSERT_TRUE(!value || value == value_of(number)) << number;
    kept += value ? 1 : 0;
  }
  EXPECT_GT(cache.stats().store.evictions, 0);
  EXPECT_EQ(kept, cache.stats().store.items);
}

TEST_F(CacheKeys, TheGuardStopsAStaleSetOfTheLongestKey) {
  cache.set_policies(Policies{{.guard = GuardMode::exclusive}});
  const std::string text(kMaxKeyBytes, 'k');
  const Key key = cache.key(text, 15);
  ASSERT_TRUE(holds<Miss>(ana.ask(key, Get{})));
  std::ignore = ben.ask(key, Remove{});
  ana.put(key, "old");
  EXPECT_EQ(ana.peek(key), std::nullopt);
}

TEST_F(CacheKeys, DatabasesHaveTheirOwnLeasesFloorsAndPrefixes) {
  const Key zero = cache.key("user:1", 0);
  const Key one = cache.key("user:1", 1);
  const auto fill = [&](const Key& key, const Lease& lease) {
    return holds<Stored>(ana.ask(key, Fill{.value = {.tail = "v"}, .token = lease.token}));
  };
  const Lease on_zero = std::get<Granted>(ana.ask(zero, LeaseGet{})).lease;
  const Lease on_one = std::get<Granted>(ana.ask(one, LeaseGet{})).lease;
  ana.put(cache.key("user:2", 0), "kept");
  ana.put(cache.key("user:2", 1), "invalidated");

  std::ignore = ben.ask(one, Remove{.limits = {.floor = 5}});
  std::ignore = ben.ask(cache.key("user:", 1), RemovePrefix{{.floor = 7}});
  EXPECT_FALSE(fill(one, on_one));
  EXPECT_TRUE(fill(zero, on_zero));
  EXPECT_EQ(std::get<Granted>(ana.ask(one, LeaseGet{})).lease.floor, 7);
  EXPECT_EQ(std::get<Granted>(ana.ask(cache.key("user:3"), LeaseGet{})).lease.floor, std::nullopt);

  // The sweep must tell them apart too.
  for (Maintainer maintainer; cache.stats().pending_prefixes > 0;) {
    ben.context.now += cache.maintain(maintainer, ben.context) - ben.context.now.at;
  }
  EXPECT_EQ(ana.peek(cache.key("user:2", 0)), "kept");
  EXPECT_EQ(ana.peek(cache.key("user:2", 1)), std::nullopt);
}

TEST_F(CacheKeys, TheEmptyPrefixCoversOneWholeDatabase) {
  for (const Database database : {Database{0}, Database{1}}) {
    for (const char* text : {"", "k"}) ASSERT_TRUE(ana.put(cache.key(text, database), "v"));
  }
  std::ignore = ben.ask(cache.key("", 1), RemovePrefix{{.floor = 7}});
  for (const char* text : {"", "k"}) {
    std::array keys{cache.key(text, 0), cache.key(text, 1)};
    cache.prefetch(keys);
    EXPECT_EQ(ana.peek(keys[0]), "v");
    EXPECT_EQ(std::get<Granted>(ana.ask(keys[1], LeaseGet{})).lease.floor, 7);
  }
}

TEST_F(CacheKeys, MissesOfManyLongKeysStayExact) {
  const Policies exclusive{{.guard = GuardMode::exclusive}};
  Cache small{{.memory_bytes = 4 << 20, .threads = 1}, exclusive, kStart};
  Direct direct{small};
  for (std::size_t bytes = 800; bytes <= kMaxKeyBytes; bytes += 32) {
    const std::string text(bytes, 'k');
    ASSERT_TRUE(holds<Miss>(direct.ask(small.key(text), Get{})));
  }
  EXPECT_EQ(small.stats().counters[Counter::guard_approximated], 0);
}

TEST_F(CacheKeys, AListingIsOfOneDatabase) {
  ana.put(cache.key("a", 0), "v");
  ana.put(cache.key("b", 3), "v");
  std::vector<ListedItem> items;
  for (ListCursor cursor{.database = 3}; cache.list(cursor, items, ana.context);) {
  }
  ASSERT_EQ(items.size(), 1);
  EXPECT_EQ(items.front().key, "b");
}

}  // namespace leasehold::cache
