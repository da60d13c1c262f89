// The budget for long requests, transactions and long replies: at -m 16, a pool of 1 MiB and 4 MiB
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

TEST_F(RedisMemory, ALongReplyIsCountedUntilItHasBeenSent) {
  ana(RedisWords{"SET", "k", page});
  RedisWords read(21, "k");
  read.front() = "MGET";
  ana.peer.receive(fake::encode(read));
  EXPECT_GT(rig.host.memory.lent_bytes(), 1'900'000);
  EXPECT_EQ(ben(read), "waiting");
  EXPECT_GT(ana.peer.take_replies().size(), 2'000'000);
  EXPECT_GT(ben.resume().size(), 2'000'000);
  EXPECT_EQ(rig.host.memory.lent_bytes(), 0);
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
