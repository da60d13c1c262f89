// The budget for long requests, transactions and long replies: at -m 16, a pool of 2 MiB and 4 MiB
// for one connection.

#include <deque>

#include "rig.h"

namespace leasehold::redis {

class RedisMemory : public testing::Test {
 protected:
  Rig rig;
  User ana{rig};
  User ben{rig};
  const std::string page = std::string(100'000, 'v');
};

TEST_F(RedisMemory, AMultiThatNeverEndsIsRefusedAndFreed) {
  ana("MULTI");
  int queued = 0;
  std::string reply;
  while ((reply = ana("SET k v")) == "QUEUED") ASSERT_LT(++queued, 10'000);
  EXPECT_THAT(reply, HasSubstr("may hold 4194304 bytes"));
  EXPECT_GT(queued, 8000);
  for (int more = 0; more < 100; ++more) ana(RedisWords{"SET", "k", page});
  EXPECT_EQ(rig.host.memory.lent_bytes(), 0);
  EXPECT_THAT(ana("EXEC"), StartsWith("EXECABORT"));
  EXPECT_EQ(ana("GET k"), "nil");
}

TEST_F(RedisMemory, ARequestOrAReplyBeyondTheLimitIsRefused) {
  RedisWords write{"MSET"};
  for (int number = 0; number < 50; ++number) write.insert(write.end(), {"k", page});
  EXPECT_THAT(ana(write), HasSubstr("may hold"));
  ana(RedisWords{"SET", "k", page});
  RedisWords read(50, "k");
  read.front() = "MGET";
  EXPECT_THAT(ana(read), HasSubstr("may hold"));

  ana(RedisWords{"MULTI"});
  ana(RedisWords{"SET", "new", page});
  for (int number = 0; number < 50; ++number) ana("GET new");
  EXPECT_THAT(ana("EXEC"), StartsWith("EXECABORT"));
  EXPECT_EQ(ana("EXISTS k new"), "1");
  EXPECT_EQ(rig.host.memory.lent_bytes(), 0);
}

TEST_F(RedisMemory, TransactionsThatOutgrowThePoolTogetherAllFinish) {
  std::deque<User> users;
  for (int number = 0; number < 6; ++number) users.emplace_back(rig)("MULTI");
  const std::string write = fake::encode({"SET", "k", page});
  for (int round = 0; round < 20; ++round) {
    for (User& user : users) user.peer.receive(write);
    ASSERT_LE(rig.host.memory.lent_bytes(), rig.host.memory.limit_bytes());
  }
  EXPECT_TRUE(rig.host.memory.has_queue());
  EXPECT_EQ(ben("MULTI\r\nSET small v\r\nEXEC"), "[OK]");
  EXPECT_EQ(ben(RedisWords{"SET", "large", page}), "OK");
  for (User& user : users) user.peer.receive("EXEC\r\n");
  for (std::size_t round = 0; round < users.size(); ++round) {
    for (User& user : users) user.peer.receive();
  }
  for (User& user : users) EXPECT_THAT(user.peer.take_replies(), HasSubstr("*20\r\n+OK"));
  EXPECT_EQ(rig.host.memory.lent_bytes(), 0);
}

TEST_F(RedisMemory, ALongReplyIsCountedUntilItHasBeenSentAndShorterOnesPassIt) {
  ana(RedisWords{"SET", "k", page});
  const auto read = [](std::size_t keys) {
    RedisWords words(keys + 1, "k");
    words.front() = "MGET";
    return words;
  };
  ana.peer.receive(fake::encode(read(25)));
  EXPECT_GT(rig.host.memory.lent_bytes(), 2'400'000);
  EXPECT_GT(User{rig}(read(15)).size(), 1'500'000);
  EXPECT_EQ(ben(read(25)), "waiting");
  std::deque<User> crowd;  // Whose own words would fill the pool.
  for (int count = 0; count < 8; ++count) {
    RedisWords words = read(25);
    words.resize(3000, "absent");
    EXPECT_EQ(crowd.emplace_back(rig)(words), "waiting");
  }
  User small{rig};
  small(RedisWords{"SET", "medium", std::string(35'000, 'v')});
  EXPECT_GT(small("MGET medium medium").size(), 70'000);

  crowd.clear();
  EXPECT_GT(ana.peer.take_replies().size(), 2'500'000);
  EXPECT_GT(ben.resume().size(), 2'500'000);
  EXPECT_EQ(rig.host.memory.lent_bytes(), 0);
}

TEST_F(RedisMemory, InAFullCacheATransactionEvictsLittleMoreThanItWrites) {
  const std::string value(1000, 'v');
  const auto evictions = [&] { return rig.cache.stats().store.evictions; };
  int keys = 0;
  while (evictions() == 0) ana(RedisWords{"SET", std::to_string(keys++), value, "EX", "900"});
  const auto evicted_by = [&](int commands, const auto& command) {
    const std::uint64_t before = evictions();
    ana("MULTI");
    for (int number = 1; number <= commands; ++number) ana(command(std::to_string(keys - number)));
    EXPECT_THAT(ana("EXEC"), StartsWith("["));
    return evictions() - before;
  };
  EXPECT_EQ(evicted_by(5000, [](const std::string& key) { return "EXPIRE " + key + " 99"; }), 0);
  EXPECT_LT(evicted_by(3000, [](const std::string& key) { return "INCRBYFLOAT f" + key + " 1"; }),
            1200);
  EXPECT_LT(evicted_by(2000, [&](const std::string& key) { return "SET new" + key + " " + value; }),
            3000);
  ana(RedisWords{"SET", "log", page});
  EXPECT_LT(evicted_by(30, [](const std::string&) { return "GET log\r\nAPPEND log x"; }), 600);
  EXPECT_LE(rig.cache.stats().used_bytes, 16 << 20);
}

TEST_F(RedisMemory, WritesFarLargerThanDeclaredStayWithinTheLimit) {
  Rig full{{}, {.memory_bytes = 4 << 20, .threads = 1, .evict = false}};
  User user{full};
  user("MULTI");
  for (int number = 0; number < 1500; ++number)
    user("INCRBYFLOAT f" + std::to_string(number) + " 1e4000");
  EXPECT_THAT(user("EXEC"), HasSubstr("OOM"));
  EXPECT_LE(full.cache.stats().used_bytes, 4 << 20);
}

TEST_F(RedisMemory, ATransactionThatWouldHoldItsLocksTooLongIsRefused) {
  ana(RedisWords{"SET", "log", page});
  ana("MULTI");
  for (int number = 0; number < 3000; ++number) ana("APPEND log x");
  EXPECT_THAT(ana("EXEC"), HasSubstr("may copy 268435456 bytes"));
  EXPECT_EQ(ana("STRLEN log"), "100000");
}

TEST_F(RedisMemory, ManyUpdatesOfOneKeyEvictNothing) {
  ana(RedisWords{"MSET", "bystander", page, "log", page});
  ana("MULTI");
  for (int number = 0; number < 500; ++number) ana("APPEND log x");
  EXPECT_THAT(ana("EXEC"), testing::EndsWith(" 100500]"));
  EXPECT_EQ(ana("EXISTS bystander"), "1");
}

TEST_F(RedisMemory, AFullCacheThatCannotEvictStillReadsAndDeletes) {
  Rig full{{}, {.memory_bytes = 4 << 20, .threads = 1, .evict = false}};
  User user{full};
  user("MSET a 1 b 2 c 3 lock mine");
  const std::string value(3000, 'v');
  for (int number = 0; user(RedisWords{"SET", std::to_string(number), value}) == "OK"; ++number) {
  }
  EXPECT_THAT(user(RedisWords{"MSET", "a", page, "new", page}), StartsWith("OOM"));
  EXPECT_THAT(user(RedisWords{"SET", "b", page, "NX"}), StartsWith("OOM"));
  EXPECT_EQ(user("MGET a b new"), "[nil 2 nil]");
  EXPECT_EQ(user("MULTI\r\nDEL b\r\nGETDEL c\r\nDELIFEQ lock mine\r\nEXEC"), "[1 3 1]");
}

}  // namespace leasehold::redis
