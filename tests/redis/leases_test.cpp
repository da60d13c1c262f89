#include "rig.h"

namespace leasehold::redis {

class RedisLeases : public testing::Test {
 protected:
  Rig rig;
  User ana{rig};
  User ben{rig};
};

TEST_F(RedisLeases, EveryInvalidationAndWriteRefusesAnEarlierFill) {
  for (const char* line : {"DEL k",
                           "UNLINK x k",
                           "GETDEL k",
                           "DELIFEQ k v",
                           "DELEX k",
                           "EXPIRE k 0",
                           "PEXPIREAT k 1 NX",
                           "GETEX k PXAT 1",
                           "SET k v EXAT 1",
                           "FLUSHDB",
                           "FLUSHALL",
                           "RENAME k x",
                           "SET x v\r\nRENAME x k",
                           "LEASE.INVALIDATE k",
                           "LEASE.INVALIDATE k PREFIX",
                           "MULTI\r\nLEASE.INVALIDATE k PREFIX\r\nEXEC",
                           "MULTI\r\nFLUSHDB\r\nEXEC",
                           "SET k v",
                           "SET k v XX",
                           "MSET x v k v",
                           "MSETNX k v",
                           "GETSET k v",
                           "INCR k",
                           "APPEND k v",
                           "SETRANGE k 1 v"}) {
    const std::string token = ana.lease({"k"});
    ben(line);
    EXPECT_EQ(ana("LEASE.SET k " + token + " old"), "0") << line;
    EXPECT_NE(ben("GETDEL k"), "old") << line;
  }
}

TEST_F(RedisLeases, NothingElseDoes) {
  for (const char* line :
       {"GET k", "EXISTS k", "EXPIRE k 9", "PERSIST k", "SET k v IFEQ w", "DEL other",
        "SELECT 1\r\nDEL k\r\nFLUSHDB\r\nLEASE.INVALIDATE k PREFIX VERSION 9\r\nSELECT 0"}) {
    const std::string token = ana.lease({"k"});
    ben(line);
    EXPECT_EQ(ben("LEASE.SET k " + token + " v PX 1500"), "1") << line;
    EXPECT_EQ(ben("MULTI\r\nLEASE.GET k\r\nPTTL k\r\nDEL k\r\nEXEC"), "[[hit v nil nil] 1500 1]");
  }
}

TEST_F(RedisLeases, ARefusedFillIsHandedToWhoeverParkedBeforeTheInvalidation) {
  User cleo{rig};
  const std::string token = ana.lease({"k"});
  EXPECT_EQ(ben("LEASE.GET k WAIT 500"), "waiting");
  ana("DEL k");
  EXPECT_EQ(cleo("LEASE.GET k WAIT 500"), "waiting");
  EXPECT_EQ(ana("LEASE.SET k " + token + " v1"), "0");
  EXPECT_EQ(ben.resume(), "[hit v1 nil nil]");
  EXPECT_THAT(cleo.resume(), StartsWith("[lease nil"));
}

TEST_F(RedisLeases, AParkEndsAtItsDeadlineOrWithTheNextRequest) {
  const std::string token = ana.lease({"k"});
  EXPECT_EQ(ben("LEASE.GET k"), "[wait nil nil nil]");
  EXPECT_EQ(ben("MULTI\r\nLEASE.GET k WAIT 500\r\nEXEC"), "[[wait nil nil nil]]");
  ben("LEASE.GET k WAIT 500");
  rig.advance(499ms);
  EXPECT_EQ(ben.resume(), "waiting");
  rig.advance(1ms);
  EXPECT_EQ(ben.resume(), "[wait nil nil nil]");
  ben("LEASE.GET k WAIT 500");
  EXPECT_EQ(ben("PING"), "PONG");
  ben("LEASE.GET k WAIT 500");
  EXPECT_EQ(ana("LEASE.RELEASE k " + token), "1");
  EXPECT_EQ(ana("LEASE.RELEASE k " + token), "0");
  EXPECT_THAT(ben.resume(), StartsWith("[lease nil"));
}

TEST_F(RedisLeases, OnlyAReleaseWithNowSkipsThePace) {
  ana("LEASE.RELEASE paced " + ana.lease({"paced"}));
  EXPECT_EQ(ben("LEASE.GET paced"), "[wait nil nil nil]");

  const std::string token = ana.lease({"k"});
  EXPECT_EQ(ben("LEASE.GET k WAIT 500"), "waiting");
  EXPECT_EQ(ana("LEASE.RELEASE k " + token + " now"), "1");
  EXPECT_THAT(ben.resume(), StartsWith("[lease nil"));
}

TEST_F(RedisLeases, ALateReleaseDoesNotHurryAnothersLease) {
  const std::string token = ana.lease({"k"});
  ben("DEL k");
  rig.advance(100ms);
  ben.lease({"k"});
  EXPECT_EQ(ana("LEASE.RELEASE k " + token + " NOW"), "1");
  EXPECT_EQ(ana("LEASE.GET k"), "[wait nil nil nil]");
}

TEST_F(RedisLeases, AFillThatHasExpiredAnswersParkedReadersAndStoresNothing) {
  const std::string token = ana.lease({"k"});
  EXPECT_EQ(ben("LEASE.GET k WAIT 500"), "waiting");
  ana("LEASE.SET k " + token + " v PXAT 1");
  EXPECT_EQ(ben.resume(), "[hit v nil nil]");
  EXPECT_THAT(ben("LEASE.GET k STALE 1000"), StartsWith("[lease nil"));
}

TEST_F(RedisLeases, StaleCopiesGoToThoseWhoAcceptTheirAge) {
  ana("SET k v1\r\nDEL k");
  rig.advance(100ms);
  EXPECT_THAT(ana("LEASE.GET k STALE 100 LIFETIME 50"),
              testing::MatchesRegex(R"(\[stale v1 [0-9]+ nil\])"));
  EXPECT_EQ(ben("LEASE.GET k STALE 100"), "[stale v1 nil nil]");
  EXPECT_EQ(ben("LEASE.GET k STALE 99"), "[wait nil nil nil]");
  rig.advance(50ms);
  EXPECT_THAT(ben("LEASE.GET k"), StartsWith("[lease"));
}

TEST_F(RedisLeases, ACurrentValueIsLeasedToOneRefresher) {
  ana("SET k v1 PX 1000\r\nSET lasting v1");
  EXPECT_EQ(ana("LEASE.GET k REFRESH 1000"), "[hit v1 nil nil]");
  const std::string token = ana.lease({"k", "REFRESH", "1001"});
  EXPECT_EQ(ben("LEASE.GET k RENEW"), "[hit v1 nil nil]");
  EXPECT_EQ(ana("LEASE.SET k " + token + " v2\r\nGET k"), "v2");
  EXPECT_EQ(ana("LEASE.SET lasting " + ana.lease({"lasting", "renew"}) + " v2"), "1");
}

TEST_F(RedisLeases, FloorsAndEmbargoesRefuseFills) {
  ben("LEASE.INVALIDATE k VERSION 18446744073709551615\r\nLEASE.INVALIDATE e: EMBARGO 100 PREFIX");
  const RedisReply answer = ana.reply({"LEASE.GET", "k"});
  EXPECT_EQ(answer.elements.at(3).text, "18446744073709551615");
  EXPECT_EQ(ana("LEASE.SET k " + answer.elements[2].text + " v VERSION 7"), "0");
  EXPECT_EQ(ana("LEASE.SET k " + ana.lease({"k"}) + " v VERSION 18446744073709551615"), "1");
  EXPECT_EQ(ana("LEASE.SET e:1 " + ana.lease({"e:1"}) + " v"), "0");
  rig.advance(100ms);
  EXPECT_EQ(ana("LEASE.SET e:1 " + ana.lease({"e:1"}) + " v"), "1");
}

TEST_F(RedisLeases, AFillThatIsTooLargeReleasesItsLease) {
  const std::string token = ana.lease({"k"});
  EXPECT_THAT(ana(RedisWords{"LEASE.SET", "k", token, std::string(2 << 20, 'v')}),
              HasSubstr("larger"));
  rig.advance(100ms);
  EXPECT_THAT(ben("LEASE.GET k"), StartsWith("[lease"));
}

TEST_F(RedisLeases, BadOptionsAreRefusedAndChangeNothing) {
  for (const char* line : {"LEASE.GET k WAIT", "LEASE.GET k WAIT -1", "LEASE.GET k RENEW REFRESH 5",
                           "LEASE.GET k SOON", "LEASE.SET k token v", "LEASE.SET k 1 v EX 0",
                           "LEASE.SET k 1 v EX 1 PX 1", "LEASE.RELEASE k -1",
                           "LEASE.RELEASE k 1 SOON", "LEASE.RELEASE k 1 NOW NOW",
                           "LEASE.INVALIDATE k VERSION x", "LEASE.INVALIDATE k EMBARGO"}) {
    EXPECT_THAT(ana(line), StartsWith("ERR")) << line;
  }
  EXPECT_EQ(rig.cache.stats().leased_keys, 0);
}

}  // namespace leasehold::redis
