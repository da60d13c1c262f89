#include "scene.h"

namespace leasehold::fake {

using StaleCopies = Scene;

TEST_F(StaleCopies, AgeCountsFromTheFirstInvalidation) {
  writer.set("v1");
  writer.remove();
  pass(3s);
  writer.remove();
  EXPECT_EQ(ana.ask_or_stale(2999), "lease");
  EXPECT_EQ(ben.ask_or_stale(3000), "stale v1 + wait");
  pass(7s);
  EXPECT_EQ(ben.ask_or_stale(), "lease");
}

TEST_F(StaleCopies, AnExpiredValueAgesFromItsExpiry) {
  writer.set("v1", 2);
  pass(3s);
  EXPECT_EQ(ana.ask_or_stale(999), "lease");
  EXPECT_EQ(ben.ask_or_stale(1000), "stale v1 + wait");
}

TEST_F(StaleCopies, NoneIsKeptWhenThePolicySaysSo) {
  use({.stale_for = 0s});
  writer.set("secret");
  writer.remove();
  EXPECT_EQ(ana.ask_or_stale(), "lease");
  writer.remove();
  ana.fill("secret");
  EXPECT_EQ(ben.ask_or_stale(), "lease");
  EXPECT_EQ(server.cache().stats().store.stale_items, 0);
}

TEST_F(StaleCopies, ARefusedFillFromALaterLeaseReplacesIt) {
  writer.set("v1");
  writer.remove();
  ana.ask();
  pass(1s);
  writer.remove();
  ASSERT_EQ(ben.ask(), "lease");
  pass(1s);
  writer.remove();
  pass(1s);

  ben.fill("v3");
  ana.fill("v2");
  EXPECT_EQ(cleo.ask_or_stale(999), "lease");
  EXPECT_EQ(dev.ask_or_stale(1000), "stale v3 + wait");
}

TEST_F(StaleCopies, AFillOlderThanTheCopyDoesNotReplaceIt) {
  ana.ask();
  writer.set("v2");
  writer.remove();
  ana.fill("v1");
  EXPECT_EQ(ben.ask_or_stale(), "stale v2 + lease");
}

TEST_F(StaleCopies, AFlushDropsThemAndNoEarlierFillBringsOneBack) {
  writer.set("v1");
  writer.remove();
  ana.ask();
  server.flush();
  EXPECT_EQ(ana.fill("v2"), "refused");
  EXPECT_EQ(ben.ask_or_stale(), "lease");
}

TEST_F(StaleCopies, ClassicCommandsSeeNone) {
  writer.set("1");
  writer.remove();
  ana.ask();
  EXPECT_EQ(ben.get(), "miss");
  EXPECT_EQ(writer.send({.op = Op::increment}), "absent");
  EXPECT_EQ(writer.send({.op = Op::touch, .exptime = 5}), "absent");
  EXPECT_EQ(writer.send({.op = Op::append, .value = "x"}), "not stored");
  EXPECT_EQ(writer.remove(), "absent");
  EXPECT_EQ(writer.add("2"), "ok");
}

using Floors = Scene;

TEST_F(Floors, ALaggingReplicasValueIsRefusedAndAnswersNoOne) {
  writer.meta({.op = Op::remove, .version = 20});
  ana.ask();
  EXPECT_EQ(ana.last.floor, 20);
  ben.wait();
  cleo.wait();
  dev.wait();
  EXPECT_EQ(ana.fill("v1", 19), "refused");
  EXPECT_EQ(ben.answer(), "lease");
  EXPECT_EQ(ben.fill("v1"), "refused");
  EXPECT_EQ(ana.ask_or_stale(), "wait");
  EXPECT_EQ(cleo.fill("v2", 20), "stored");
  EXPECT_EQ(dev.answer(), "hit v2");
}

TEST_F(Floors, AFloorOnlyRisesAndOutlivesFlushesAndDeletes) {
  writer.meta({.op = Op::remove, .version = 20});
  writer.meta({.op = Op::remove, .version = 10});
  writer.remove();
  server.flush();
  ana.ask();
  EXPECT_EQ(ana.last.floor, 20);
}

TEST_F(Floors, APlainSetIgnoresIt) {
  writer.meta({.op = Op::remove, .version = 20});
  EXPECT_EQ(writer.set("x"), "ok");
  EXPECT_EQ(ana.get(), "hit x");
}

TEST_F(Floors, ALeaseKeepsTheFloorOfItsGrant) {
  writer.meta({.op = Op::remove, .version = 20});
  pass(59s);
  ana.ask();
  pass(2s);
  EXPECT_EQ(ana.fill("v1", 19), "refused");
  ben.ask();
  EXPECT_EQ(ben.last.floor, std::nullopt);
  EXPECT_EQ(ben.fill("v2"), "stored");
}

TEST_F(Floors, AParkedReadersGrantCarriesTheFloorThatWokeIt) {
  ana.ask();
  ben.wait();
  pass(1s);
  writer.meta({.op = Op::remove, .version = 20});
  ASSERT_EQ(ben.answer(), "lease");
  EXPECT_EQ(ben.last.floor, 20);
}

TEST_F(Floors, LeasesGrantedDuringAnEmbargoStoreNothing) {
  writer.meta({.op = Op::remove, .embargo_ms = 500});
  pass(499ms);
  ana.ask();
  pass(1s);
  EXPECT_EQ(ana.fill("v1"), "refused");
  EXPECT_EQ(ben.ask_or_stale(), "lease");
  EXPECT_EQ(ben.fill("v2"), "stored");
}

TEST_F(Floors, ShortOfMemoryAFloorCoversMoreKeys) {
  writer.meta({.op = Op::remove, .version = 20});
  writer.meta({.op = Op::remove_prefix, .key = "user:", .embargo_ms = 9000});
  for (int other = 0; other < 30'000; ++other) {
    const std::string key = "other:" + std::to_string(other);
    writer.meta({.op = other < 2000 ? Op::remove_prefix : Op::remove, .key = key, .version = 1});
    while (writer.answer() == "parked") pass(1ms);
  }
  const std::uint64_t widened = counted(Counter::floors_widened);
  writer.meta({.op = Op::remove, .key = "price:8", .version = 20});
  writer.meta({.op = Op::remove_prefix, .key = "pag", .embargo_ms = 9000});
  ASSERT_EQ(counted(Counter::floors_widened), widened + 2);
  for (const char* key : {"price:7", "price:8", "user:1", "page:1"}) {
    ana.ask(key);
    EXPECT_EQ(ana.fill_key(key, "v1", 19), "refused") << key;
  }
}

}  // namespace leasehold::fake
