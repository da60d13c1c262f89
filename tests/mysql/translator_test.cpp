#include <gmock/gmock.h>

#include "follow/mysql/pending.h"
#include "mysql/made_log.h"

namespace leasehold::follow::mysql {
namespace {

constexpr int kUnknownType = 99;

TEST(MysqlTranslator, AnUnknownEventCostsEveryPrefixUnlessItMayBeIgnored) {
  MadeLog log;
  log.begin();
  log.insert("users", 1);
  EXPECT_EQ(log.send(kUnknownType, "", 0x80), "-");
  EXPECT_EQ(log.commit(), "user:1");

  log.begin();
  EXPECT_EQ(log.send(kUnknownType), "-");
  EXPECT_EQ(log.commit(), "user:* post:*");
  EXPECT_TRUE(log.last->unlogged.contains(Unlogged::unreadable));

  EXPECT_EQ(log.send(kUnknownType), "user:* post:*");
}

TEST(MysqlTranslator, AnUnknownEventMayHaveBeenTheCommit) {
  MadeLog log;
  log.begin();
  EXPECT_EQ(log.heartbeat(), "-");
  log.send(kUnknownType);
  EXPECT_EQ(log.heartbeat(), "user:* post:*");

  log.begin();
  log.send(kUnknownType);
  log.begin();
  EXPECT_EQ(log.commit(), "user:* post:*");
}

TEST(MysqlTranslator, RowsThatCannotBeReadCostOnlyTheirTablesPrefix) {
  MadeLog log;
  log.begin();
  log.map("users", kUnknownType);
  log.rows("anything");
  log.map("sessions", kUnknownType);
  log.rows("anything");
  log.insert("posts", 1);
  EXPECT_EQ(log.commit(), "post:1 user:*");

  log.begin();
  log.map("posts");
  log.rows({'\0', '\1'});
  EXPECT_EQ(log.commit(), "post:*");
}

TEST(MysqlTranslator, ATableMapEndsWithItsStatement) {
  MadeLog log;
  log.begin();
  log.insert("sessions", 1);
  log.rows('\0' + number(1, 4));
  EXPECT_EQ(log.commit(), "user:* post:*");
}

TEST(MysqlTranslator, RefusesADamagedOrMisplacedEvent) {
  MadeLog log;
  log.turn_on_checksums();
  EXPECT_THROW(log.commit(), BrokenLog);
  log.begin();
  EXPECT_THROW(log.begin(), BrokenLog);
  std::string commit = log.frame(16, number(0, 8));
  commit[kEventHeaderBytes] = '\1';
  EXPECT_THROW((void)log.translator.take(commit), BrokenLog);
  EXPECT_EQ(log.commit(), "");
}

TEST(MysqlTranslator, ResumesBeforeATransactionThatWasCutOff) {
  MadeLog log;
  log.begin();
  log.commit();
  const std::uint64_t end = log.offset;
  log.begin();
  log.insert("users", 1);
  log.translator.rewind();
  EXPECT_EQ(log.translator.position().file, "binlog.000001");
  EXPECT_EQ(log.translator.position().offset, end);
  log.begin();
  EXPECT_EQ(log.commit(), "");
}

TEST(MysqlTranslator, CountsOnPastFourGibibytesOfOneFile) {
  MadeLog log;
  log.begin();
  for (int gibibytes = 0; gibibytes < 5; ++gibibytes) {
    log.offset += std::uint64_t{1} << 30;
    log.insert("sessions", 1);
  }
  log.commit();
  EXPECT_EQ(log.translator.position().offset, log.offset);
  log.rotate("binlog.000002");
  EXPECT_GT(log.translator.position().rank(), (LogPosition{"binlog.000001", log.offset}.rank()));
}

TEST(MysqlTranslator, PreparedTransactionsShareOneCeiling) {
  MadeLog log;
  for (const std::string xid : {"a", "b"}) {
    log.begin();
    for (int id = 1; id <= 3; ++id) log.insert("users", id);
    EXPECT_EQ(log.prepare(xid), "");
  }
  EXPECT_EQ(log.commit_xa("b"), "user:*");
  EXPECT_EQ(log.commit_xa("a"), "user:1 user:2 user:3");
  EXPECT_EQ(log.commit_xa("a"), "user:* post:*");
}

TEST(MysqlGtids, ALaterOneProvesNothingOfAnEarlierOne) {
  const Gtid seventh{{std::string(16, '\x11')}, 7};
  const std::string uuid(32, '1');
  EXPECT_FALSE(GtidSet::parse(uuid + ":1-6:8-9:tag:7").contains(seventh));
  EXPECT_TRUE(GtidSet::parse(std::string(32, '0') + ":1,\n" + uuid + ":1-5:7").contains(seventh));
}

TEST(MysqlCommitGroups, APositionProvesOnlyWhatACommitOrACheckpointExplains) {
  MadeLog log;
  const auto commit = [&] {
    log.begin();
    log.commit();
    return log.last->end;
  };
  const auto proven_by = [&](std::uint64_t visible) {
    return log.translator.groups().proven_by(visible);
  };
  const std::uint64_t first = commit();
  const std::uint64_t second = commit();
  EXPECT_EQ(proven_by(first), first);
  EXPECT_EQ(proven_by(second), second);

  log.rotate("binlog.000002");
  EXPECT_LT(proven_by(log.translator.position().rank()), first);
  const std::uint64_t third = commit();
  EXPECT_EQ(proven_by(third + 1), first);

  log.send(161, number(13, 4) + "binlog.000002");
  EXPECT_GT(proven_by(log.translator.position().rank()), second);
  EXPECT_LT(proven_by(log.translator.position().rank()), third);
}

TEST(MysqlCommitGroups, NeitherAGroupsMembersNorATransactionSentAgainCountAsGroups) {
  MadeLog log;
  for (int member = 0; member < 3; ++member) {
    log.send(162, std::string(12, '\0') + '\2' + number(77, 8));
    log.commit();
  }
  const std::uint64_t end = log.offset;
  for (int attempt = 0; attempt < 3; ++attempt) {
    log.offset = end;
    log.begin();
    log.translator.rewind();
  }
  EXPECT_EQ(log.translator.groups().proven_by(UINT64_MAX), 0);
}

TEST(MysqlPending, WhatIsReleasedEarlyIsReleasedAgainAndHoldsNothingUp) {
  MadeLog log;
  log.begin(/*stands_alone=*/true);
  log.query("drop table users");
  Pending pending;
  pending.add(*log.last);
  const auto always = [](const Transaction&) { return true; };
  Pending::Released early;
  pending.release_early(always, early);
  EXPECT_TRUE(pending.empty() && pending.weight() == 0 && pending.has_repeats());

  Pending::Released again;
  pending.release(always, again);
  EXPECT_EQ(early.outdated.prefixes(), RuleSet{0});
  EXPECT_EQ(again.outdated.prefixes(), RuleSet{0});
  EXPECT_FALSE(pending.has_repeats());
}

TEST(MysqlPending, NothingIsReadPastAChangeOfSchemaUntilThatIsVisible) {
  MadeLog log;
  Pending pending;
  for (const char* ddl : {"truncate users", "alter table users add age int"}) {
    EXPECT_FALSE(pending.awaits_schema());
    log.begin(/*stands_alone=*/true);
    EXPECT_EQ(log.query(ddl), "user:*");
    pending.add(*log.last);
  }
  EXPECT_TRUE(pending.awaits_schema());
  Pending::Released released;
  pending.release([](const Transaction&) { return true; }, released);
  EXPECT_TRUE(released.may_change_schema);
}

}  // namespace
}  // namespace leasehold::follow::mysql
