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
  EXPECT_EQ(log.translator.position().text(), "binlog.000001:" + std::to_string(end));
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

TEST(MysqlPending, AnXaCommitOutrunsMariadbsVisiblePosition) {
  MadeLog log;
  log.commit_xa("a");
  Pending pending;
  pending.add(*log.last);
  const auto release = [&](std::uint64_t offset, bool is_committing) {
    const auto asked = [&](const std::string& xid) {
      return xid == spell_xid(1, "a", "") && is_committing;
    };
    return !pending.release(LogPosition{"binlog.000001", offset}, asked).outdated.empty();
  };
  EXPECT_FALSE(release(log.offset - 1, false));
  EXPECT_FALSE(release(log.offset, true));
  EXPECT_TRUE(release(log.offset, false));
  EXPECT_EQ(pending.weight(), 0);
}

TEST(MysqlPending, ALaterGtidProvesNothingOfAnEarlierOne) {
  const std::string uuid(32, '1');
  const auto executed = [&](const char* ranges) { return GtidSet::parse(uuid + ranges); };
  Pending pending;
  Transaction transaction{.gtid = Gtid{{std::string(16, '\x11')}, 7}};
  transaction.outdated.add_prefix(0);
  pending.add(transaction);
  EXPECT_TRUE(pending.release(executed(":1-6:8-9:tag:7"), nullptr).outdated.empty());
  EXPECT_FALSE(pending.release(executed(":1-5:7"), nullptr).outdated.empty());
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
  EXPECT_TRUE(pending.release(LogPosition{"binlog.000002", 4}, nullptr).may_change_schema);
}

}  // namespace
}  // namespace leasehold::follow::mysql
