// What the differential test against Valkey cannot see: time, and what is Leasehold's own.

#include <set>

#include "rig.h"

namespace leasehold::redis {

class Commands : public testing::Test {
 protected:
  Rig rig;
  User ana{rig};
};

TEST_F(Commands, ExpiriesAreExactInEveryForm) {
  for (const char* expiry : {"EX 2", "PX 2000", "EXAT 1800000002", "PXAT 1800000002000"}) {
    Rig own;
    User user{own};
    user("SET k v " + std::string{expiry});
    own.advance(1499ms);
    EXPECT_EQ(user("MULTI\r\nSET k w KEEPTTL\r\nTTL k\r\nPTTL k\r\nPEXPIRETIME k\r\nEXEC"),
              "[OK 1 501 1800000002000]");
    own.advance(500ms);
    EXPECT_EQ(user("GET k"), "w");
    own.advance(1ms);
    EXPECT_EQ(user("GET k"), "nil");
  }
}

TEST_F(Commands, CountersAreSignedAndKeepTheirTtl) {
  EXPECT_EQ(ana("DECRBY n 9223372036854775807\r\nEXPIRE n 9\r\nDECR n"), "-9223372036854775808");
  EXPECT_EQ(ana("DECR n"), "ERR increment or decrement would overflow");
  EXPECT_EQ(ana("TTL n"), "9");
  EXPECT_EQ(ana("INCRBYFLOAT f 10.50\r\nINCRBYFLOAT f 1e-1"), "10.6");
}

TEST_F(Commands, DelexGoesByTheValue) {
  EXPECT_EQ(ana("SET k v\r\nDELEX k IFEQ w"), "0");
  EXPECT_EQ(ana("DELEX k IFNE v"), "0");
  EXPECT_EQ(ana("DELEX k ifeq v"), "1");
  EXPECT_EQ(ana("SET k v\r\nDELEX k IFNE w"), "1");
}

TEST_F(Commands, PartsOfALargeValueAreReadAndWritten) {
  ana(RedisWords{"SET", "k", std::string(50'000, '.')});
  EXPECT_EQ(ana("SETRANGE k 16383 ab\r\nSETRANGE k 49999 yz"), "50001");
  EXPECT_EQ(ana("RENAME k l\r\nGETRANGE l 16382 16385"), ".ab.");
  EXPECT_EQ(ana("GETRANGE l -3 -1"), ".yz");
}

TEST_F(Commands, KeysHaveALimit) {
  EXPECT_EQ(ana(RedisWords{"SET", std::string(4096, 'k'), "v"}), "OK");
  EXPECT_EQ(ana(RedisWords{"MGET", "k", std::string(4097, 'k')}),
            "ERR key is longer than 4096 bytes");
}

TEST_F(Commands, ThoseNotOfferedSaySoAndAreCountedByName) {
  for (const char* line :
       {"EVAL x 0", "hset h f v", "WATCH k", "SUBSCRIBE c", "CLIENT TRACKING on"}) {
    EXPECT_THAT(ana(line), HasSubstr("Leasehold is a string cache"));
  }
  EXPECT_THAT(ana("CLUSTER SLOTS"), HasSubstr("cluster"));
  EXPECT_THAT(ana("client|id"), StartsWith("ERR unknown command"));
  EXPECT_THAT(ana("MULTI\r\nSET k v\r\nHSET h f v\r\nEXEC"), StartsWith("EXECABORT"));
  EXPECT_EQ(ana("GET k"), "nil");
  const auto refused = [&](const char* name) {
    return ana.peer.statistics().commands[rig.host.commands.find(name)->number].rejected.get();
  };
  EXPECT_EQ(refused("hset"), 2);
  EXPECT_EQ(refused("client|tracking"), 1);
}

TEST_F(Commands, NoneIsServedBeforeLogin) {
  ana("SET k secret");
  rig.host.hooks.login = [](auto user, auto password) {
    return user == "default" && password == "sesame";
  };
  const std::set<std::string_view> open{"auth", "hello", "quit", "reset", "post", "host:"};
  for (const Command& command : rig.host.commands.all()) {
    if (open.contains(command.name)) continue;
    std::string line{command.name};
    std::ranges::replace(line, '|', ' ');
    for (int more = 0; more < 4; ++more, line += " k") {
      ASSERT_THAT(User{rig}(line), HasSubstr("NOAUTH")) << line;
    }
  }
  User ben{rig};
  EXPECT_THAT(ben("HELLO 2"), StartsWith("NOAUTH"));
  EXPECT_THAT(ben("HELLO 2 AUTH default wrong"), StartsWith("WRONGPASS"));
  EXPECT_EQ(ben("AUTH sesame\r\nGET k"), "secret");
  EXPECT_THAT(ben("RESET\r\nGET k"), StartsWith("NOAUTH"));
  EXPECT_THAT(ben(RedisWords{"SET", "k", std::string(100'000, 'v')}), HasSubstr("unauthenticated"));
  EXPECT_TRUE(ben.peer.closed());
  EXPECT_EQ(ana("GET k"), "secret");
}

TEST_F(Commands, FlagsRefuseEveryFlushAndListing) {
  Rig closed{{}, {}, {.flush_enabled = false, .listing_enabled = false}};
  User user{closed};
  user("SET k v");
  for (const char* line : {"FLUSHDB", "FLUSHALL ASYNC", "MULTI\r\nFLUSHDB\r\nEXEC"})
    EXPECT_THAT(user(line), HasSubstr("-F"));
  EXPECT_THAT(user("LEASE.INVALIDATE '' PREFIX"), HasSubstr("empty"));
  for (const char* line : {"KEYS *", "SCAN 0", "RANDOMKEY", "LEASEHOLD.SAMPLE 1 k"})
    EXPECT_THAT(user(line), HasSubstr("-X"));
  EXPECT_EQ(user("GET k"), "v");
}

TEST_F(Commands, SamplesSoonReachEveryKey) {
  for (int number = 0; number < 300; ++number) ana("SET k" + std::to_string(number) + " v");
  std::set<std::string> seen;
  for (int draw = 0; draw < 50; ++draw) {
    const RedisReply keys = ana.reply({"LEASEHOLD.SAMPLE", "1000", "k"});
    for (const RedisReply& key : keys.elements) seen.insert(key.text);
  }
  EXPECT_EQ(seen.size(), 300);
}

TEST_F(Commands, AScanMeetsEachLastingKeyOnceInBoundedSteps) {
  for (int number = 0; number < 20'000; ++number) ana("SET old:" + std::to_string(number) + " v");
  std::multiset<std::string> seen;
  int added = 0;
  std::string cursor = "0";
  do {
    const RedisReply page = ana.reply({"SCAN", cursor, "MATCH", "old:*", "COUNT", "1000000"});
    cursor = page.elements.at(0).text;
    ASSERT_LT(std::stoull(cursor), std::uint64_t{1} << 53);
    ASSERT_LT(page.elements.at(1).elements.size(), 2500);
    for (const RedisReply& key : page.elements[1].elements) seen.insert(key.text);
    for (int count = 0; count < 1000; ++count) ana("SET new:" + std::to_string(++added) + " v");
  } while (cursor != "0");
  EXPECT_EQ(seen.size(), 20'000);
  EXPECT_EQ(std::set(seen.begin(), seen.end()).size(), 20'000);
  EXPECT_EQ(ana.reply({"KEYS", "old:*"}).elements.size(), 20'000);
}

}  // namespace leasehold::redis
