#include "rig.h"

namespace leasehold::redis {

class Stall : public testing::Test {
 protected:
  // What a thread finds that last woke at the start.
  std::optional<Duration> wake_at(Duration since_start) {
    rig.context.now += kRigStart.at + since_start - rig.context.now.at;
    return rig.cache.flush_if_stalled(kRigStart.at, rig.context);
  }

  Rig rig{{}, {.memory_bytes = 16 << 20, .flush_after_stall = 2s}};
  User ana{rig};
};

TEST_F(Stall, EmptiesEveryDatabaseAndOvertakesLeases) {
  ana("SET k v\r\nSELECT 15\r\nSET k v");
  const std::string token = ana.lease({"leased"});
  EXPECT_EQ(wake_at(1999ms), std::nullopt);
  EXPECT_EQ(ana("GET k"), "v");
  EXPECT_EQ(wake_at(2s), 2s);
  EXPECT_EQ(ana("GET k"), "nil");
  EXPECT_EQ(ana("LEASE.SET leased " + token + " old"), "0");
  EXPECT_EQ(ana("SELECT 0\r\nGET k"), "nil");
}

TEST_F(Stall, IsFlushedForOnceThoughEveryThreadFindsIt) {
  wake_at(9s);
  ana("SET k new");
  EXPECT_EQ(wake_at(9s + 5ms), std::nullopt);
  EXPECT_EQ(ana("GET k"), "new");
}

TEST_F(Stall, AFillThatWasSentDuringItLivesOnlyTheGuardTtl) {
  rig.cache.set_policies(Policies{{.guard = GuardMode::pooled}, {{"session:", {}}}});
  ana("GET k");
  wake_at(9s);
  EXPECT_EQ(ana("SET k old EX 600\r\nTTL k"), "1");
  EXPECT_EQ(ana("SET session:1 v EX 600\r\nTTL session:1"), "600");
  rig.advance(1s);
  EXPECT_EQ(ana("SET k new EX 600\r\nTTL k"), "600");
}

TEST(StallByDefault, FlushesNothing) {
  Rig rig;
  rig.context.now += 1h;
  EXPECT_EQ(rig.cache.flush_if_stalled(kRigStart.at, rig.context), std::nullopt);
}

}  // namespace leasehold::redis
