#include <deque>

#include "scene.h"

namespace leasehold::fake {

using Parking = Scene;

TEST_F(Parking, AnyStoredValueWakesTheParked) {
  ana.ask();
  ASSERT_EQ(ben.wait(), "parked");
  ASSERT_EQ(cleo.wait(), "parked");
  ana.fill("v1");
  EXPECT_EQ(ben.answer(), "hit v1");
  EXPECT_EQ(cleo.answer(), "hit v1");

  writer.remove();
  ana.ask();
  ASSERT_EQ(ben.wait(), "parked");
  writer.set("v2");
  EXPECT_EQ(ben.answer(), "hit v2");
  EXPECT_EQ(server.cache().stats().parked_readers, 0);
}

TEST_F(Parking, AtItsDeadlineAReaderIsToldToWait) {
  ana.ask();
  ben.wait(250);
  pass(249ms);
  EXPECT_EQ(ben.answer(), "parked");
  pass(1ms);
  EXPECT_EQ(ben.answer(), "wait");
}

TEST_F(Parking, ARefusedFillAnswersOnlyThoseWhoCameBeforeTheOvertake) {
  ana.ask();
  ben.wait();
  writer.remove();
  cleo.wait();
  writer.remove();
  dev.wait();

  EXPECT_EQ(ana.fill("v1"), "refused");
  EXPECT_EQ(ben.answer(), "hit v1");
  EXPECT_EQ(cleo.answer(), "lease");
  EXPECT_EQ(dev.answer(), "parked");

  // The second fill is refused too, and still answers the last of them.
  writer.remove();
  EXPECT_EQ(cleo.fill("v3"), "refused");
  EXPECT_EQ(dev.answer(), "hit v3");
  EXPECT_EQ(counted(Counter::fills_handed_off), 2);
  EXPECT_EQ(writer.get(), "miss");
}

TEST_F(Parking, UnknownSpentAndReleasedTokensAnswerNoOne) {
  ana.ask();
  writer.remove();
  ana.fill("v1");
  ben.ask();
  ben.release();
  pass(100ms);
  ASSERT_EQ(cleo.ask(), "lease");
  dev.wait();
  for (Actor* filler : {&ana, &ben, &writer}) EXPECT_EQ(filler->fill("x"), "refused");
  EXPECT_EQ(dev.answer(), "parked");
}

TEST_F(Parking, TheLongestWaitingReaderGetsEachGrant) {
  ana.ask();
  ben.wait();
  cleo.wait();
  pass(5s);
  EXPECT_EQ(ben.answer(), "lease");
  EXPECT_EQ(dev.ask(), "wait");
  ben.release();
  EXPECT_EQ(cleo.answer(), "parked");
  pass(100ms);
  EXPECT_EQ(cleo.answer(), "lease");
}

TEST_F(Parking, TheGrantIsOnTimeWhenTheFirstInLineHasLeft) {
  ana.meta({.vivify = 1, .wait_ms = 0});
  pass(13ms);
  ben.wait(200);
  cleo.wait();
  dev.wait();
  pass(300ms);
  cleo.reconnect();
  pass(686ms);
  EXPECT_EQ(dev.answer(), "parked");
  pass(1ms);
  EXPECT_EQ(dev.answer(), "lease");
}

TEST_F(Parking, AGrantThatWasNeverHeardPassesOn) {
  ana.ask();
  writer.remove();
  ben.wait();
  cleo.wait();
  server.wakeup_delay = [] { return 10ms; };
  ana.fill("refused");
  ben.reconnect();
  pass(10ms);
  EXPECT_EQ(cleo.answer(), "lease");
}

TEST_F(Parking, AValueReachesTheParkedThoughDeletedBeforeTheyWake) {
  server.wakeup_delay = [] { return 10ms; };
  const std::string large(100'000, 'x');
  ana.ask();
  ben.wait();
  ana.fill(large);
  server.flush();
  writer.send({.op = Op::set, .key = "other", .value = std::string(100'000, 'y')});
  pass(10ms);
  EXPECT_TRUE(ben.last.text == large);
}

TEST_F(Parking, ARequestBehindAParkedReadAnswersItAtOnce) {
  ana.ask();
  ASSERT_EQ(ben.wait(), "parked");
  EXPECT_EQ(ben.get("other"), "miss");
  EXPECT_EQ(ben.previous_answer(), "wait");
}

TEST_F(Parking, AReaderWhoAcceptsTheStaleCopyDoesNotPark) {
  writer.set("v1");
  writer.remove();
  ana.ask();
  pass(1s);
  EXPECT_EQ(ben.meta({.wait_ms = 500, .stale_age_ms = 1000}), "stale v1 + wait");
  EXPECT_EQ(ben.meta({.wait_ms = 500, .stale_age_ms = 999}), "parked");
}

TEST_F(Parking, AFullQueueAnswersWaitAtOnce) {
  ana.ask();
  std::deque<Actor> crowd;
  while (crowd.size() < lease::kMaxParkedPerKey) {
    ASSERT_EQ(crowd.emplace_back(server).wait(), "parked");
  }
  EXPECT_EQ(ben.wait(), "wait");
  EXPECT_EQ(counted(Counter::lease_parks_refused), 1);
  ana.fill("v1");
  EXPECT_EQ(crowd.back().answer(), "hit v1");
}

}  // namespace leasehold::fake
