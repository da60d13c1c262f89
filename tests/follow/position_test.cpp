#include "follow/position.h"

#include <gtest/gtest.h>

#include "follow/primary.h"
#include "follow/timing.h"

namespace leasehold::follow {
namespace {

using namespace std::chrono_literals;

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

TEST(Lag, CountsFromTheFirstSightingThatTheCacheLacks) {
  const Steady::time_point start;
  LagMeter meter;
  meter.source_at(10, start);
  meter.source_at(20, start + 1s);
  meter.cache_at(15);
  EXPECT_EQ(meter.lag(start + 5s), 4s);
  meter.restart_at(3, start + 6s);
  EXPECT_EQ(meter.lag(start + 7s), 6s);
  meter.cache_at(3);
  EXPECT_EQ(meter.lag(start + 8s), 0s);
}

TEST(Backoff, DoublesUpToItsCeiling) {
  Backoff backoff(1s, 3s);
  for (const auto expected : {1s, 2s, 3s, 3s}) EXPECT_EQ(backoff.next(), expected);
  backoff.reset();
  EXPECT_EQ(backoff.next(), 1s);
}

}  // namespace
}  // namespace leasehold::follow
