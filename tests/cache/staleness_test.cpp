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
  for (int other = 0; other < 3000; ++other) {
    const std::string key = "other:" + std::to_string(other);
    writer.meta({.op = other < 300 ? Op::remove_prefix : Op::remove, .key = key, .version = 1});
  }
  EXPECT_GT(counted(Counter::floors_widened), 0);
  ana.ask();
  EXPECT_EQ(ana.fill("v1", 19), "refused");
  ana.ask("user:1");
  EXPECT_EQ(ana.fill_key("user:1", "v1", 99), "refused");
}

using Prefixes = Scene;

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

}  // namespace leasehold::fake
