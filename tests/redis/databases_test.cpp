#include <map>
#include <random>

#include "rig.h"

namespace leasehold::redis {

TEST(Databases, AFlushIsImmediateAndExactAndItsMemoryComesBack) {
  Rig rig;
  User zero{rig};
  User one{rig};
  one("SELECT 1");
  for (int number = 0; number < 3000; ++number) {
    for (User* user : {&zero, &one}) (*user)("SET k" + std::to_string(number) + " v EX 5");
  }
  one("DEL k1\r\nFLUSHDB");
  EXPECT_EQ(one("MULTI\r\nDBSIZE\r\nGET k2\r\nSET k3 new\r\nEXEC"), "[0 nil OK]");
  EXPECT_THAT(one("LEASE.GET k1 STALE 9000"), StartsWith("[lease"));
  EXPECT_EQ(one("KEYS *"), "[k3]");
  EXPECT_EQ(zero("DBSIZE"), "3000");
  rig.advance(1s);
  EXPECT_EQ(rig.cache.stats().store.items, 3001);

  rig.cache.flush(rig.context.now.at, rig.context);  // memcached's flush_all.
  EXPECT_EQ(zero("DBSIZE"), "0");
  rig.context.now += 5s;
  rig.advance(1ms);  // Its items expire before the sweep finds them, and must leave no stale copy.
  EXPECT_EQ(one("GET k3"), "new");
  for (int number = 0; number < 3000; ++number) {
    ASSERT_THAT(zero("LEASE.GET k" + std::to_string(number) + " STALE 9000"), StartsWith("[lease"));
  }
}

TEST(Databases, WhatWasFlushedMakesRoomBeforeAnythingIsEvictedOrRefused) {
  for (const bool evict : {true, false}) {
    Rig rig{{}, {.memory_bytes = 8 << 20, .threads = 2, .evict = evict}};
    User user{rig};
    const auto fill = [&](const std::string& prefix, int count) {
      for (int number = 0; number < count; ++number) {
        ASSERT_EQ(user(RedisWords{"SET", prefix + std::to_string(number), std::string(500, 'v')}),
                  "OK");
      }
    };
    fill("kept", 1000);
    user("SELECT 1");
    for (const char* prefix : {"a", "b", "c"}) {
      fill(prefix, 7000);
      user("FLUSHDB");
    }
    EXPECT_EQ(user("SELECT 0\r\nDBSIZE"), "1000");
    EXPECT_EQ(rig.cache.stats().store.evictions, 0);
  }
}

TEST(Databases, AFewLargeFlushedValuesAmongManySmallOnesMakeRoomToo) {
  Rig rig{{}, {.memory_bytes = 16 << 20, .threads = 2, .evict = false}};
  User user{rig};
  for (int number = 0; number < 60'000; ++number) user("SET " + std::to_string(number) + " v");
  user("SELECT 1");
  const auto store = [&](int number) {
    return user(RedisWords{"SET", std::to_string(number), std::string(100'000, 'v')});
  };
  int stored = 0;
  while (store(stored) == "OK") ++stored;
  user("FLUSHDB");
  for (int number = 5; number < stored; ++number) ASSERT_EQ(store(1000 + number), "OK") << number;
}

TEST(Databases, TheirCountsFollowEveryKindOfChange) {
  Rig rig{{}, {.memory_bytes = 4 << 20, .threads = 1}};
  User user{rig};
  std::mt19937 random{1};
  const auto key = [&] { return " k" + std::to_string(random() % 40); };
  for (int round = 0; round < 3000; ++round) {
    const std::array<std::string, 10> changes{"SET" + key() + " 1",
                                              "SET" + key() + " 22 EX 900",
                                              "DEL" + key(),
                                              "PERSIST" + key(),
                                              "EXPIRE" + key() + " 700",
                                              "INCR" + key(),
                                              "RENAME" + key() + key(),
                                              "SELECT " + std::to_string(random() % 3),
                                              "APPEND" + key() + " 0",
                                              random() % 10 == 0 ? "FLUSHDB" : "PING"};
    user(changes.at(random() % changes.size()));
    if (random() % 50 == 0) rig.advance(100ms);
    if (round % 20 != 0) continue;
    User counter{rig};
    for (Database database = 0; database < 3; ++database) {
      counter("SELECT " + std::to_string(database));
      const std::vector<RedisReply> keys = counter.reply({"KEYS", "*"}).elements;
      const store::DatabaseStats stats = rig.cache.database_stats(database);
      ASSERT_EQ(stats.values, keys.size());
      ASSERT_EQ(stats.expiring, std::ranges::count_if(keys, [&](const RedisReply& each) {
                  return counter("TTL " + each.text) != "-1";
                }));
    }
  }
}

}  // namespace leasehold::redis
