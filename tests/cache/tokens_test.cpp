#include <set>

#include "scene.h"

namespace leasehold::fake {

using Tokens = Scene;

TEST_F(Tokens, TheFourAnswers) {
  EXPECT_EQ(ana.ask(), "lease");
  EXPECT_EQ(ben.ask(), "wait");
  EXPECT_EQ(ben.last.cas, 0);
  EXPECT_EQ(ana.fill("v1"), "stored");
  EXPECT_EQ(ben.ask(), "hit v1");
  writer.remove();
  EXPECT_EQ(ana.ask_or_stale(), "stale v1 + lease");
  EXPECT_EQ(ben.ask_or_stale(), "stale v1 + wait");
  EXPECT_EQ(ben.ask(), "wait");

  EXPECT_EQ(counted(Counter::lease_hits), 1);
  EXPECT_EQ(counted(Counter::lease_grants), 2);
  EXPECT_EQ(counted(Counter::lease_waits), 2);
  EXPECT_EQ(counted(Counter::lease_stale), 2);
  EXPECT_EQ(counted(Counter::get_hits), 1);
  EXPECT_EQ(counted(Counter::get_misses), 5);
}

TEST_F(Tokens, StalledReadersCannotRestoreAnOldValue) {
  ASSERT_EQ(ana.ask(), "lease");
  pass(5s);
  ASSERT_EQ(ben.ask(), "lease");
  EXPECT_EQ(writer.remove(), "absent");
  pass(100ms);
  ASSERT_EQ(cleo.ask(), "lease");

  EXPECT_EQ(ben.fill("v1"), "refused");
  EXPECT_EQ(cleo.fill("v2"), "stored");
  EXPECT_EQ(ana.fill("v1"), "refused");
  EXPECT_EQ(dev.get(), "hit v2");
  EXPECT_EQ(counted(Counter::fills_stored), 1);
  EXPECT_EQ(counted(Counter::fills_refused), 2);
}

TEST_F(Tokens, EveryInvalidationAndWriteOvertakes) {
  const std::vector<Command> commands{
      {.op = Op::remove},
      {.op = Op::remove, .dialect = Dialect::meta, .mark_stale = true},
      {.op = Op::remove_prefix, .key = "price:"},
      {.op = Op::set, .exptime = -1},
      {.op = Op::touch, .exptime = -1},
      {.op = Op::get, .exptime = -1},
      {.op = Op::set, .failed = true},
      {.op = Op::set},
      {.op = Op::add},
      {.op = Op::replace},
      {.op = Op::append},
      {.op = Op::prepend},
      {.op = Op::increment},
      {.op = Op::decrement}};
  for (const Command& command : commands) {
    SCOPED_TRACE(&command - commands.data());
    writer.reconnect();
    ASSERT_EQ(ana.ask(), "lease");
    writer.send(command);
    EXPECT_EQ(ana.fill("v1"), "refused");
    EXPECT_NE(ben.ask(), "hit v1");
    ben.release();
    writer.remove();
    pass(1s);
  }
}

TEST_F(Tokens, RefusedWritesOvertakeNothing) {
  writer.set("v1", 10);
  ASSERT_EQ(ana.meta({.refresh_below_s = 30, .wait_ms = 0}), "hit v1 + lease");
  EXPECT_EQ(ben.add("x"), "not stored");
  EXPECT_EQ(ben.send({.op = Op::set, .cas = 12}), "mismatch");
  EXPECT_EQ(ben.fill("x"), "refused");
  EXPECT_EQ(ana.fill("v1'"), "stored");
}

TEST_F(Tokens, AStoredFillOvertakesTheOthers) {
  ana.ask();
  pass(5s);
  ASSERT_EQ(ben.ask(), "lease");
  EXPECT_EQ(ana.fill("slow"), "stored");
  EXPECT_EQ(ben.fill("second"), "refused");
  EXPECT_EQ(cleo.get(), "hit slow");
}

TEST_F(Tokens, ATokenIsBoundToItsKeyAndSpentOnce) {
  ana.ask();
  ben.ask("price:8");
  EXPECT_EQ(ana.fill_key("price:8", "x"), "refused");
  EXPECT_EQ(ana.fill("v1"), "stored");
  EXPECT_EQ(ana.fill("again"), "refused");
}

TEST_F(Tokens, ClassicCasCannotSpendAToken) {
  ana.ask();
  EXPECT_EQ(ana.send({.op = Op::set, .value = "x", .cas = ana.token}), "absent");
  EXPECT_EQ(ana.fill("v1"), "stored");
}

TEST_F(Tokens, ATokenIsForgottenAfterAMinute) {
  ana.ask();
  ben.ask("price:8");
  pass(59s);
  EXPECT_EQ(ben.fill_key("price:8", "slow"), "stored");
  pass(1s);
  EXPECT_EQ(ana.fill("too slow"), "refused");
}

TEST_F(Tokens, AbandonedLeasesAreForgottenWithinTheLimit) {
  ana.ask();
  for (int key = 0; key < 5000; ++key) ben.ask("abandoned:" + std::to_string(key));
  EXPECT_LT(server.cache().stats().lease_bytes, (8 << 20) / 16);
  EXPECT_GT(counted(Counter::leases_forgotten), 0);
  EXPECT_EQ(ana.fill("v1"), "refused");
}

TEST_F(Tokens, NoTokenIsRepeatedAfterARestart) {
  std::set<std::uint64_t> tokens;
  for (int run = 0; run < 3; ++run) {
    for (int key = 0; key < 100; ++key) {
      ana.ask(std::to_string(key));
      EXPECT_TRUE(tokens.insert(ana.token).second);
    }
    server.restart();
    ana.reconnect();
  }
}

using Grants = Scene;

TEST_F(Grants, AWorkingHolderKeepsOthersWaitingForItsLifetime) {
  ana.ask();
  pass(4999ms);
  EXPECT_EQ(ben.ask(), "wait");
  pass(1ms);
  EXPECT_EQ(ben.meta({.vivify = 20, .wait_ms = 0}), "lease");
  pass(19'999ms);
  EXPECT_EQ(cleo.ask(), "wait");
  pass(1ms);
  EXPECT_EQ(cleo.ask(), "lease");
}

TEST_F(Grants, DueAtOnceWhenTheFillCameBack) {
  ana.ask();
  writer.remove();
  ASSERT_EQ(ana.fill("v1"), "refused");
  EXPECT_EQ(ben.ask(), "lease");
  ASSERT_EQ(ben.fill("v2"), "stored");
  writer.remove();
  EXPECT_EQ(cleo.ask(), "lease");
}

TEST_F(Grants, PacedAfterAnOvertakeAReleaseOrADisconnect) {
  const std::vector<std::function<void()>> endings{
      [&] { writer.remove(); }, [&] { EXPECT_EQ(ana.release(), "ok"); }, [&] { ana.reconnect(); }};
  for (const auto& end : endings) {
    ASSERT_EQ(ana.ask(), "lease");
    pass(30ms);
    end();
    pass(69ms);
    EXPECT_EQ(ben.ask(), "wait");
    pass(1ms);
    EXPECT_EQ(ben.ask(), "lease");
    pass(5s);
  }
}

TEST_F(Grants, AClosedConnectionLeavesTheTokenValid) {
  ana.ask();
  ana.reconnect();
  EXPECT_EQ(ana.fill("v1"), "stored");
}

TEST_F(Grants, AReleasedTokenIsSpentAndChangesNoValue) {
  writer.set("v1", 10);
  ana.meta({.refresh_below_s = 30, .wait_ms = 0});
  EXPECT_EQ(ana.release(), "ok");
  EXPECT_EQ(ana.release(), "absent");
  EXPECT_EQ(ana.fill("x"), "refused");
  EXPECT_EQ(ben.get(), "hit v1");
}

TEST_F(Grants, AtMostTwoHoldersWorkAtOnce) {
  ana.ask();
  writer.remove();
  pass(100ms);
  ASSERT_EQ(ben.ask(), "lease");
  writer.remove();
  pass(1s);
  EXPECT_EQ(cleo.ask(), "wait");
  ana.fill("v1");
  EXPECT_EQ(cleo.ask(), "lease");
}

TEST_F(Grants, ThePapersOneTokenPerTenSeconds) {
  use({.lease_min_interval = 10s});
  ana.ask();
  ana.fill("v1");
  writer.remove();
  pass(9999ms);
  EXPECT_EQ(ben.ask(), "wait");
  pass(1ms);
  EXPECT_EQ(ben.ask(), "lease");
}

TEST_F(Grants, TheLongestPrefixSetsThePolicy) {
  use({}, {{"p", {.lease_lifetime = 3s}}, {"price:", {.lease_lifetime = 1s}}});
  ana.ask();
  ana.ask("page");
  pass(1s);
  EXPECT_EQ(ben.ask(), "lease");
  EXPECT_EQ(ben.ask("page"), "wait");
}

TEST_F(Grants, OneReaderRefreshesEarlyWhileTheOthersHit) {
  const Command read{.refresh_below_s = 10, .wait_ms = 0};
  writer.set("v1", 60);
  pass(50s);
  EXPECT_EQ(ana.meta(read), "hit v1");
  pass(1ms);
  EXPECT_EQ(ana.meta(read), "hit v1 + lease");
  EXPECT_EQ(ben.meta(read), "hit v1");
  EXPECT_EQ(ana.fill("v1'"), "stored");
  EXPECT_EQ(ben.meta(read), "hit v1'");
}

TEST_F(Grants, APeekTakesNoLeaseAndLeavesNoTrace) {
  EXPECT_EQ(ana.meta({.op = Op::peek}), "miss");
  EXPECT_EQ(ben.ask(), "lease");
  ben.fill("v1");
  EXPECT_EQ(ana.meta({.op = Op::peek}), "hit v1");
  ana.meta({});
  EXPECT_FALSE(ana.last.fetched);
  EXPECT_EQ(counted(Counter::get_hits), 1);
}

}  // namespace leasehold::fake
