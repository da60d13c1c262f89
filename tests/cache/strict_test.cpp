#include <deque>

#include "crowd.h"

namespace leasehold::fake {

// Ana and Ben have connections of one pool. The others are each a peer of their own.
class Strict : public Scene {
 protected:
  Strict() { use({.guard = GuardMode::pooled_strict}); }
  std::string peek() { return dev.meta({.op = Op::peek}); }
  std::int64_t ttl_s() { return peek() == "miss" ? 0 : dev.last.ttl_s; }

  Actor ana{server, "web"};
  Actor ben{server, "web"};
};

TEST_F(Strict, AFillOnAnotherConnectionIsProvenAndKeepsItsTtl) {
  ana.get();
  ben.set("v1", 600);
  EXPECT_EQ(ttl_s(), 600);
}

TEST_F(Strict, ATaintLastsUntilThePeerHasNoOpenMiss) {
  ana.get();
  writer.remove();
  ben.get();
  EXPECT_EQ(ana.set("v2"), "ok");
  EXPECT_EQ(peek(), "miss");
  EXPECT_EQ(ben.add("v1"), "not stored");
  EXPECT_EQ(counted(Counter::guard_presumed_stale_sets), 2);

  ana.get();
  ben.set("v2");
  EXPECT_EQ(peek(), "hit v2");
}

TEST_F(Strict, EveryKindOfInvalidationTaintsEvenOnTheSameConnection) {
  const std::vector<std::function<void()>> tainters{
      [&] { ana.remove(); },     [&] { ben.set("", -1); },
      [&] { server.flush(); },   [&] { writer.meta({.op = Op::remove_prefix, .key = "price"}); },
      [&] { writer.set("v2"); }, [&] { ben.send({.op = Op::increment}); }};
  for (const auto& taint : tainters) {
    ASSERT_EQ(ana.get(), "miss");
    taint();
    ben.set("v1");
    EXPECT_EQ(peek(), "miss");
  }
}

TEST_F(Strict, OnePeersTaintDoesNotHoldAnother) {
  ana.get();
  writer.remove();
  cleo.get();
  cleo.set("v2");
  EXPECT_EQ(peek(), "hit v2");
}

TEST_F(Strict, AfterTheHoldATaintedFillIsStoredForTheGuardTtl) {
  ana.get();
  ana.get();
  pass(100ms);
  writer.remove();
  pass(150ms);
  ben.set("v1");
  EXPECT_EQ(peek(), "miss");
  pass(1ms);
  ben.set("v1");
  EXPECT_EQ(ttl_s(), 1);
  EXPECT_EQ(counted(Counter::guard_unproven_fills), 1);
}

TEST_F(Strict, TheHoldRunsFromTheLastMissBeforeTheLatestTaint) {
  ana.get();
  writer.remove();
  pass(300ms);
  ana.get();
  writer.remove();
  pass(200ms);
  ben.set("v2");
  EXPECT_EQ(peek(), "miss");
}

TEST_F(Strict, ATaintedFillNeverReplacesAProvenValue) {
  ana.get();
  writer.remove();
  cleo.get();
  cleo.set("v2");
  pass(900ms);
  ben.set("v1");
  EXPECT_EQ(peek(), "miss");
}

TEST_F(Strict, AnAbandonedMissIsForgottenAndNeverShortensValuesForGood) {
  ana.get();
  writer.remove();
  for (int second = 0; second < 5; ++second) {
    pass(1s);
    ASSERT_EQ(ana.get(), "miss");
    ben.set("v2", 600);
  }
  EXPECT_EQ(ttl_s(), 600);

  pass(5s);
  writer.remove();
  ana.get();
  const std::uint64_t unproven = counted(Counter::guard_unproven_fills);
  ben.set("v3");
  EXPECT_EQ(counted(Counter::guard_unproven_fills), unproven);
}

TEST_F(Strict, DjangosReadAfterARefusedAddIsNotCounted) {
  ana.get();
  writer.remove();
  ASSERT_EQ(ana.add("v1"), "not stored");
  ana.get();
  writer.remove();
  ben.get();
  EXPECT_EQ(ben.add("v3"), "ok");
}

TEST_F(Strict, AnAddThatFindsAValueLowersTheCount) {
  ana.get();
  ben.get();
  ana.add("v1");
  ASSERT_EQ(ben.add("v1"), "not stored");
  writer.remove();
  ana.get();
  EXPECT_EQ(ana.add("v2"), "ok");
}

TEST_F(Strict, AWriterOnTheReadersOwnHostLeavesTheOldValueOnlyTheGuardTtl) {
  ana.get();
  ben.set("v2");
  ana.set("v1");
  EXPECT_EQ(ttl_s(), 1);
}

TEST_F(Strict, AfterTheHoldASetReplacesACounterForTheGuardTtl) {
  ana.get();
  ana.get();
  ana.set("5");
  ana.send({.op = Op::increment, .delta = 1});
  pass(1s);
  ben.set("100");
  EXPECT_EQ(peek(), "hit 100");
  EXPECT_EQ(ttl_s(), 1);
}

TEST_F(Strict, WritesFarFromAnyMissKeepTheirTtl) {
  writer.set("v1", 600);
  writer.remove();
  writer.set("v2", 600);
  EXPECT_EQ(ttl_s(), 600);

  writer.remove();
  ana.get();
  ana.set("v3");
  pass(5s);
  writer.set("v4", 600);
  EXPECT_EQ(ttl_s(), 600);
}

TEST_F(Strict, AReaderWokenToLoadIsCountedForItsOwnPeer) {
  writer.set("v0");
  writer.remove();
  cleo.get();
  ASSERT_EQ(ana.get(), "parked");
  writer.remove();
  ASSERT_EQ(ana.answer(), "miss");
  writer.remove();
  ben.set("v1");
  EXPECT_EQ(peek(), "miss");
}

TEST_F(Strict, TheLastRefusalWakesAReaderWhicheverConnectionItCameOn) {
  Actor third{server, "web"};
  writer.set("v0");
  writer.remove();
  ana.get();
  writer.remove();
  ben.get();
  ASSERT_EQ(cleo.get(), "parked");
  third.set("v1");
  EXPECT_EQ(cleo.answer(), "parked");
  third.set("v2");
  EXPECT_EQ(cleo.answer(), "miss");
}

TEST_F(Strict, BeyondTheCeilingOfPeersAnOldValueStillLivesOnlyTheGuardTtl) {
  std::deque<Actor> crowd;
  while (crowd.size() <= lease::PeerCounts::kMostPeersOfKey) crowd.emplace_back(server).get();
  EXPECT_EQ(counted(Counter::guard_approximated), 1);
  writer.remove();
  crowd.back().set("v1");
  EXPECT_EQ(ttl_s(), 1);
}

TEST(StrictBystanders, FillsKeepTheirTtlWhenTheCountsOverflowAndTheMemoryComesBack) {
  Crowd crowd{8, Policies{{.guard = GuardMode::pooled_strict}}};
  const Server::Connection reader = crowd.server.connect("web");
  const Server::Connection filler = crowd.server.connect("web");
  const Keys rows{"row:", 10'000};
  crowd.each(reader, rows, kGet);
  ASSERT_GT(crowd.counted(Counter::guard_approximated), 0);
  crowd.each(crowd.own, {"other:", 2000}, kDelete);
  crowd.each(filler, rows, kSet);
  EXPECT_GE(crowd.kept(rows, 3600), 9990);

  crowd.server.close(reader);
  crowd.server.advance(3min);
  EXPECT_EQ(crowd.stats().lease_bytes, 0);
}

}  // namespace leasehold::fake
