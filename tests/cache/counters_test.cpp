#include "scene.h"

namespace leasehold::fake {

// A rate limiter that reads, starts the counter if it is missing, and increments.
class RacyCounter : public Scene, public testing::WithParamInterface<GuardMode> {
 protected:
  RacyCounter() { use({.guard = GetParam()}); }
  static std::string increment(Actor& actor) {
    return actor.send({.op = Op::increment, .delta = 1});
  }
};

INSTANTIATE_TEST_SUITE_P(Guard, RacyCounter,
                         testing::Values(GuardMode::exclusive, GuardMode::pooled_strict));

TEST_P(RacyCounter, ALateStartLeavesTheCountAndIsNoStaleSet) {
  for (Actor* request : {&ana, &ben, &cleo}) request->get();
  for (Actor* request : {&ana, &ben, &cleo}) {
    EXPECT_EQ(request->set("0", request == &ana ? 60 : 5), "ok");
    EXPECT_EQ(increment(*request), "ok");
  }
  EXPECT_EQ(dev.meta({}), "hit 3");
  EXPECT_EQ(dev.last.ttl_s, 60);
  EXPECT_EQ(counted(Counter::guard_stale_sets) + counted(Counter::guard_presumed_stale_sets), 0);
  EXPECT_EQ(counted(Counter::guard_counters_kept), 2);
}

TEST_P(RacyCounter, ALateStartLendsItsTtl) {
  ben.get();
  ana.get();
  ana.set("0");
  increment(ana);
  ben.set("0", 60);
  EXPECT_EQ(dev.meta({}), "hit 1");
  EXPECT_EQ(dev.last.ttl_s, 60);
}

TEST_P(RacyCounter, ArithmeticStillOvertakesAndAPlainWriteEndsTheCounter) {
  ana.get();
  ASSERT_EQ(increment(writer), "absent");
  ana.set("4");
  EXPECT_EQ(ana.get(), "miss");

  writer.set("5");
  increment(writer);
  writer.set("9");
  EXPECT_EQ(dev.get(), "hit 9");
  ana.set("4");
  EXPECT_EQ(dev.get(), "miss");
}

using ObservedCounter = Scene;

TEST_F(ObservedCounter, IsOverwrittenAsOnMemcachedAndRaisesNoAlarm) {
  for (Actor* request : {&ana, &ben, &cleo}) request->get();
  ana.set("0");
  ana.send({.op = Op::increment, .delta = 1});
  ben.set("0");
  cleo.set("0");
  EXPECT_EQ(dev.get(), "hit 0");
  EXPECT_EQ(counted(Counter::guard_stale_sets), 0);
}

}  // namespace leasehold::fake
