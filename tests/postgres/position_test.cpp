#include "follow/postgres/position.h"

#include <gtest/gtest.h>

#include "follow/postgres/primary.h"

namespace leasehold::follow::postgres {
namespace {

TEST(Positions, AreReadAndWrittenAsPostgresDoes) {
  EXPECT_EQ(parse_lsn("16/B374D848"), 0x16B374D848);
  EXPECT_EQ(format_lsn(0x1600000008), "16/8");
  EXPECT_THROW((void)parse_lsn("16"), source::Error);
}

TEST(Snapshots, ALaterCommitBeingVisibleProvesNothing) {
  const Snapshot snapshot("100:104:100,102");
  EXPECT_TRUE(snapshot.sees(99));
  EXPECT_TRUE(snapshot.sees(103));
  EXPECT_FALSE(snapshot.sees(102));
  EXPECT_TRUE(snapshot.sees_all_before(100));
  EXPECT_FALSE(snapshot.sees_all_before(101));
}

TEST(Snapshots, AbsenceFromTheRunningListProvesNothing) {
  const Snapshot snapshot("100:100:");
  EXPECT_FALSE(snapshot.sees(100));
  EXPECT_FALSE(snapshot.sees(101));
}

TEST(Snapshots, XidsAreWidenedAcrossAnEpoch) {
  const Snapshot after_wrap("8589934590:8589934597:8589934590,8589934595");  // 2 * 2^32 + 5.
  EXPECT_TRUE(after_wrap.sees(0xFFFFFFFF));
  EXPECT_FALSE(after_wrap.sees(0xFFFFFFFE));
  EXPECT_FALSE(after_wrap.sees(3));
  EXPECT_TRUE(after_wrap.sees(4));
  EXPECT_FALSE(after_wrap.sees(5));
  EXPECT_FALSE(Snapshot("8589934590:8589934590:").sees(3));
}

TEST(Standbys, AreMatchedByWildcardOrNameInAnyCase) {
  for (const char* setting : {"*", "ANY 1 (a,*)", "\"*\"", "a, LeaseHold", "2(\"leasehold\",b)"}) {
    EXPECT_TRUE(names_standby(setting, "leasehold")) << setting;
  }
  for (const char* setting : {"", "FIRST 1 (a, b)", "leasehold_replica"}) {
    EXPECT_FALSE(names_standby(setting, "leasehold")) << setting;
  }
}

}  // namespace
}  // namespace leasehold::follow::postgres
