#include "rig.h"

namespace leasehold::redis {

class RedisGuard : public testing::Test {
 protected:
  void overtake_a_miss() {
    ben("DEL k other");
    ASSERT_EQ(ana("GET k"), "nil");
    ben("DEL k");
  }

  Rig rig{{.guard = GuardMode::exclusive}};
  User ana{rig};
  User ben{rig};
};

TEST_F(RedisGuard, AStaleSetIsDroppedAndItsNeighboursAreStored) {
  for (const char* line : {"SET other v\r\nSET k old EX 9", "SET other v\r\nSETEX k 9 old",
                           "SET other v\r\nSET k old KEEPTTL", "MSET k old other v",
                           "MULTI\r\nMSET other v k old\r\nEXPIRE k 9\r\nEXEC"}) {
    overtake_a_miss();
    EXPECT_THAT(ana(line), HasSubstr("OK"));
    EXPECT_EQ(ben("MGET k other"), "[nil v]") << line;
  }
}

TEST_F(RedisGuard, AStaleAddIsRefusedAndStopsAWholeMsetnx) {
  for (const auto& [line, refusal] :
       {std::pair{"SET k old NX", "nil"}, {"SETNX k old", "0"}, {"MSETNX other v k old", "0"}}) {
    overtake_a_miss();
    EXPECT_EQ(ana(line), refusal);
    EXPECT_EQ(ben("EXISTS k other"), "0") << line;
  }
}

TEST_F(RedisGuard, ARefusedMsetnxLeavesItsOtherKeysGuarded) {
  EXPECT_EQ(ana("SET other v\r\nGET k\r\nMSETNX k old other w"), "0");
  ben("DEL k");
  EXPECT_EQ(ana("SET k old\r\nEXISTS k"), "0");
}

TEST_F(RedisGuard, AWriteThatReturnsTheOldValueIsNeverRefused) {
  for (const char* line : {"GETSET k mine", "SET k mine GET", "SET k mine NX GET"}) {
    overtake_a_miss();
    EXPECT_EQ(ana(line), "nil");
    EXPECT_EQ(ben("GET k"), "mine") << line;
  }
}

TEST_F(RedisGuard, ALateSetLendsItsTtlToACounterThatIncrStarted) {
  ana("GET k");
  ben("INCR k");
  EXPECT_EQ(ana("SET k 0 EX 60\r\nINCR k"), "2");
  EXPECT_EQ(ana("TTL k"), "60");
}

TEST(RedisStrictGuard, JudgesEachKeyByThePeersCount) {
  Rig rig{{.guard = GuardMode::pooled_strict}};
  User ana{rig};
  User ben{rig};
  EXPECT_EQ(ana("MGET a b c d\r\nDEL a c"), "0");
  EXPECT_EQ(ben("MSET a old b v\r\nMGET a b"), "[nil v]");
  EXPECT_EQ(ben("MSETNX d v c old"), "0");
  EXPECT_EQ(ben("MSETNX d v\r\nTTL d"), "-1");
}

TEST(RedisDeleteAgain, SparesEveryKindOfLockAndCounterInItsOwnDatabase) {
  for (const auto& [line, kept] : {std::pair{"SET k 1 NX PX 9000", "1"},
                                   {"SETNX k 1\r\nEXPIRE k 9", "1"},
                                   {"MSETNX k 1", "1"},
                                   {"SET k 1 NX GET", "1"},
                                   {"SETNX k 1\r\nSET k 2 IFEQ 1", "1"},
                                   {"INCR k", "1"},
                                   {"INCRBYFLOAT k 1.5", "1"},
                                   {"SELECT 1\r\nSET k 1", "1"},
                                   {"SET k 1", "0"},
                                   {"GET k\r\nSETNX k 1", "0"}}) {
    Rig rig{{.delete_again_after = 100ms}};
    User ana{rig};
    ana("DEL k");
    ana(line);
    rig.advance(1s);
    EXPECT_EQ(ana("EXISTS k"), kept) << line;
  }
}

TEST_F(RedisGuard, OnlyASingleReadParks) {
  for (const auto& [line, first] : {std::pair{"GET k", "waiting"},
                                    {"MGET k", "waiting"},
                                    {"MGET k k", "[nil nil]"},
                                    {"MULTI\r\nGET k\r\nEXEC", "[nil]"}}) {
    User reader{rig};
    ben("SET k v1\r\nDEL k");
    ana("GET k");
    EXPECT_EQ(reader(line), first);
    ana("SET k v2");
    if (first == std::string{"waiting"}) {
      EXPECT_THAT(reader.resume(), HasSubstr("v2"));
    }
  }
}

TEST_F(RedisGuard, AReadThatSetsAPastExpiryInvalidatesAndNeverParks) {
  const cache::ReadOptions expiring{.may_park = true, .new_expiry = kRigStart.at};
  const auto expect_invalidation = [&](const auto& request) {
    User loader{rig};
    ben("SET k v1\r\nDEL k");
    loader("GET k");
    const std::string token = ana.lease({"k"});
    ASSERT_FALSE(cache::holds<cache::Parked>(
        rig.cache.execute(ben.caller, rig.cache.key("k"), request, rig.context)));
    EXPECT_EQ(ana("LEASE.SET k " + token + " old"), "0");
    EXPECT_EQ(loader("SET k old\r\nEXISTS k"), "0");
  };
  expect_invalidation(cache::Get{expiring});
  expect_invalidation(cache::PublicLeaseGet{expiring});
  expect_invalidation(cache::LeaseGet{expiring, 1s});
}

TEST_F(RedisGuard, NothingLiftsGuardTtl) {
  for (const char* line :
       {"EXPIRE k 99", "PERSIST k", "GETEX k PERSIST", "APPEND k ''\r\nPERSIST k",
        "SETRANGE k 0 o\r\nPERSIST k", "RENAME k moved\r\nPERSIST moved"}) {
    Rig pooled{{.guard = GuardMode::pooled}};
    User user{pooled};
    user("GET k\r\nDEL k\r\nSET k old");
    user(line);
    pooled.advance(999ms);
    EXPECT_EQ(user("EXISTS k moved"), "1") << line;
    pooled.advance(1ms);
    EXPECT_EQ(user("EXISTS k moved"), "0") << line;
  }
}

TEST_F(RedisGuard, AFlushOfOneDatabaseSparesTheFillsOfAnotherEvenIfApproximated) {
  for (int number = 0; number < 6000; ++number) ana("GET k" + std::to_string(number));
  ASSERT_GT(rig.cache.stats().counters[Counter::guard_approximated], 1000);
  ben("SELECT 1\r\nFLUSHDB");
  for (int number = 0; number < 3000; ++number) ana("SET k" + std::to_string(number) + " v");
  EXPECT_EQ(ana("DBSIZE"), "3000");
}

}  // namespace leasehold::redis
