#include "crowd.h"

namespace leasehold::fake {

class Prefixes : public Scene {
 protected:
  void invalidate(std::string_view prefix) {
    ASSERT_EQ(writer.meta({.op = Op::remove_prefix, .key = prefix}), "ok");
  }
};

TEST_F(Prefixes, InvalidationTakesEffectAtOnceAndOnlyThere) {
  writer.set("v1");
  writer.send({.op = Op::set, .key = "page:1", .value = "kept"});
  ana.ask("price:8");
  ben.ask("page:2");
  EXPECT_EQ(writer.meta({.op = Op::remove_prefix, .key = "price:", .version = 5}), "ok");

  EXPECT_EQ(cleo.ask_or_stale(), "stale v1 + lease");
  EXPECT_EQ(cleo.last.floor, 5);
  EXPECT_EQ(dev.get("page:1"), "hit kept");
  EXPECT_EQ(ana.fill_key("price:8", "old", 9), "refused");
  EXPECT_EQ(ben.fill_key("page:2", "fine"), "stored");
  EXPECT_EQ(cleo.fill("v2", 5), "stored");
  pass(2s);
  EXPECT_EQ(dev.get(), "hit v2");
}

TEST_F(Prefixes, TheSweepRetiresWhatNobodyReads) {
  for (int key = 0; key < 3000; ++key) {
    writer.send({.op = Op::set, .key = (key % 3 == 0 ? "b:" : "a:") + std::to_string(key)});
  }
  writer.meta({.op = Op::remove_prefix, .key = "a:"});
  std::vector<ListedItem> listed;
  for (cache::ListCursor cursor; server.cache().list(cursor, listed, server.context());) {
  }
  EXPECT_EQ(listed.size(), 1000);
  pass(2s);
  EXPECT_EQ(server.cache().stats().store.items, 1000);
  EXPECT_EQ(ana.get("a:1"), "miss");
}

TEST_F(Prefixes, NoneIsLostWhenManyArePending) {
  const auto key = [](int number) { return std::to_string(number) + ":row"; };
  for (int number = 0; number < 600; ++number) writer.send({.op = Op::set, .key = key(number)});
  for (int number = 0; number < 600; ++number) {
    writer.meta({.op = Op::remove_prefix, .key = std::to_string(number) + ":"});
  }
  for (int number = 0; number < 600; ++number) ASSERT_EQ(ana.get(key(number)), "miss");
}

TEST_F(Prefixes, ARepeatIsOneWatermarkAndStaleCopiesAgeFromTheFirst) {
  writer.set("v1");
  pass(1ms);
  invalidate("price:");
  pass(50ms);
  ana.send({.op = Op::set, .key = "price:8", .value = "between"});
  invalidate("price:");
  EXPECT_EQ(server.cache().stats().pending_prefixes, 1);
  EXPECT_EQ(ben.get("price:8"), "miss");
  EXPECT_EQ(ana.ask_or_stale(49), "lease");
  EXPECT_EQ(ben.ask_or_stale(50), "stale v1 + wait");
}

TEST_F(Prefixes, OneRepeatedForEverStillLeavesYoungStaleCopies) {
  for (int count = 0; count < 10'000; ++count) {
    invalidate("price:");
    pass(2ms);
  }
  writer.set("v1");
  invalidate("price:");
  EXPECT_EQ(ana.ask_or_stale(1000), "stale v1 + lease");
}

TEST_F(Prefixes, ARefusedFillAnswersOnlyThoseWhoParkedBeforeTheInvalidation) {
  ana.ask();
  ben.wait();
  invalidate("price:");
  cleo.wait();
  EXPECT_EQ(ana.fill("v1"), "refused");
  EXPECT_EQ(ben.answer(), "hit v1");
  EXPECT_EQ(cleo.answer(), "lease");

  invalidate("price:");  // With no one parked, so the lease learns of it late.
  dev.wait();
  invalidate("price:");
  EXPECT_EQ(cleo.fill("v2"), "refused");
  EXPECT_EQ(dev.answer(), "lease");
}

TEST_F(Prefixes, ALeaseGrantedBetweenTwoCountsAsOvertakenAtItsGrant) {
  pass(1ms);
  invalidate("price:");
  pass(30ms);
  ana.ask();
  pass(30ms);
  invalidate("price:");
  EXPECT_EQ(ana.fill("v1"), "refused");
  EXPECT_EQ(ben.ask_or_stale(29), "lease");
  EXPECT_EQ(cleo.ask_or_stale(30), "stale v1 + wait");
}

TEST_F(Prefixes, LeasesAndMissesStayOvertakenOnceTheWatermarkIsDropped) {
  use({.guard = GuardMode::exclusive});
  ana.ask();
  ben.get("price:8");
  invalidate("price:");
  pass(1s);
  ASSERT_EQ(server.cache().stats().pending_prefixes, 0);
  EXPECT_EQ(ana.fill("v1"), "refused");
  ben.send({.op = Op::set, .key = "price:8", .value = "v1"});
  EXPECT_EQ(cleo.get("price:8"), "miss");
  EXPECT_EQ(server.cache().findings().incidents.at(0).invalidator, "client-5");
}

TEST_F(Prefixes, AKeyThatWasPrefetchedBeforeItsInvalidationIsStillJudged) {
  writer.set("v1");
  invalidate("page:");
  Key key = server.cache().key(kKey);
  server.cache().prefetch({&key, 1});
  invalidate("price:");
  cache::Caller reader{99, "reader"};
  EXPECT_TRUE(cache::holds<cache::Miss>(
      server.cache().execute(reader, key, cache::Peek{}, server.context())));
}

TEST(ManyPrefixes, RepeatingOneLeavesTheOthersAlone) {
  for (const bool evict : {true, false}) {
    Crowd crowd{64, {}, evict};
    const Keys pages{"page:", 500};
    crowd.each(crowd.own, pages, kSet);
    for (int count = 0; count < 300; ++count) crowd.each(crowd.own, {"product", 1}, kDeletePrefix);
    crowd.each(crowd.own, {"user:", 1, ":"}, kDeletePrefix);
    EXPECT_EQ(crowd.kept(pages), 500);
  }
}

TEST(ManyPrefixes, WhenTheReserveIsFullTheyAreAnsweredLateAndStayExact) {
  Crowd crowd{8};
  const Keys invalidated{"tenant:", 5000, ":name"};
  const Keys others{"tenant:", 5000, "x:name"};
  crowd.each(crowd.own, invalidated, kSet);
  crowd.each(crowd.own, others, kSet);
  EXPECT_EQ(crowd.each(crowd.own, {"tenant:", 5000, ":"}, kDeletePrefix), 5000);
  EXPECT_GT(crowd.counted(Counter::prefix_invalidations_delayed), 0);
  EXPECT_EQ(crowd.counted(Counter::prefix_invalidations), 5000);
  EXPECT_EQ(crowd.kept(invalidated), 0);
  EXPECT_EQ(crowd.kept(others), 5000);
  crowd.server.advance(1s);
  EXPECT_EQ(crowd.stats().pending_prefixes, 0);
  EXPECT_EQ(crowd.stats().store.items, 5000);
}

}  // namespace leasehold::fake
