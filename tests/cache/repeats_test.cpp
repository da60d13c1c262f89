#include "crowd.h"

namespace leasehold::fake {

class DeleteAgain : public Scene, public testing::WithParamInterface<GuardMode> {
 protected:
  DeleteAgain() {
    use(policy(), {{"price:off:", {.guard = GuardMode::off, .delete_again_after = 500ms}}});
  }
  static Policy policy() {
    return {.guard = GetParam(), .guard_ttl = 1h, .delete_again_after = 500ms};
  }
  std::string peek(std::string_view key = kKey) { return dev.meta({.op = Op::peek, .key = key}); }
  void remove_prefix() { writer.meta({.op = Op::remove_prefix, .key = "price:"}); }

  const std::vector<std::function<void()>> invalidations{
      [this] { writer.remove(); }, [this] { writer.set("", -1); }, [this] { remove_prefix(); }};
};

INSTANTIATE_TEST_SUITE_P(Guard, DeleteAgain,
                         testing::Values(GuardMode::observe, GuardMode::exclusive,
                                         GuardMode::pooled, GuardMode::pooled_strict));

TEST_P(DeleteAgain, AValueLoadedBeforeTheCommitGoesOnce) {
  for (const auto& invalidate : invalidations) {
    invalidate();
    ana.get();
    ana.add("old");
    pass(499ms);
    EXPECT_EQ(peek(), "hit old");
    pass(1ms);
    EXPECT_EQ(ana.get(), "miss");
    ana.set("new");
    pass(10s);
    EXPECT_EQ(peek(), "hit new");
  }
  EXPECT_EQ(counted(Counter::deletes_repeated), invalidations.size());
}

TEST_P(DeleteAgain, ItOvertakesALeaseAndWakesAReader) {
  for (const auto& invalidate : invalidations) {
    invalidate();
    ASSERT_EQ(ana.ask(), "lease");
    ASSERT_EQ(ben.wait(), "parked");
    pass(500ms);
    EXPECT_EQ(ben.answer(), "lease");
    EXPECT_EQ(ana.fill("old"), "refused");
    ben.fill("new");
  }
}

TEST_P(DeleteAgain, AKeyKeepsItsEarliestAndLatestRepeat) {
  for (int deletes = 0; deletes < 3; ++deletes) {
    writer.remove();
    pass(100ms);
  }
  for (const auto& [wait, expected] :
       {std::pair{200ms, "miss"}, {199ms, "hit v"}, {1ms, "miss"}, {9000ms, "hit v"}}) {
    ana.set("v");
    pass(wait);
    EXPECT_EQ(peek(), expected);
  }
}

TEST_P(DeleteAgain, ALockHasOneOwnerThoughOthersLookAtItAndItIsRenewed) {
  for (const auto& invalidate : invalidations) {
    invalidate();
    pass(300ms);
    ben.get();
    ASSERT_EQ(ana.add("ana"), "ok");
    ana.send({.op = Op::touch, .exptime = 600});
    ana.send({.op = Op::replace, .value = "ana"});
    ana.meta({.op = Op::peek});
    ASSERT_EQ(ana.meta({.op = Op::set, .value = "ana", .cas = ana.last.cas}), "ok");
    pass(10s);
    EXPECT_EQ(cleo.add("cleo"), "not stored");
    EXPECT_EQ(peek(), "hit ana");
  }
}

TEST_P(DeleteAgain, AnOldLookAtALockDoesNotMakeItAFill) {
  ana.get();
  pass(5s);
  writer.remove();
  ana.add("ana");  // `exclusive` refuses the first.
  ana.add("ana");
  pass(1s);
  EXPECT_EQ(peek(), "hit ana");
}

TEST_P(DeleteAgain, AnAddThatWasRefusedLongAgoDoesNotMakeAFillALock) {
  writer.set("v1");
  ASSERT_EQ(ana.add("v1"), "not stored");
  pass(1s);
  writer.remove();
  ana.get();
  ASSERT_EQ(ana.add("old"), "ok");
  pass(500ms);
  EXPECT_EQ(peek(), "miss");
}

TEST_P(DeleteAgain, ACounterIsSpared) {
  for (const auto& invalidate : invalidations) {
    invalidate();
    ana.set("0");
    ana.send({.op = Op::increment, .delta = 5});
    pass(10s);
    EXPECT_EQ(peek(), "hit 5");
  }
}

TEST_P(DeleteAgain, NeitherAFlushNorAKeyUnderOffIsRepeated) {
  server.flush();
  ana.set("v");
  pass(1s);
  EXPECT_EQ(peek(), "hit v");

  writer.remove("price:off:1");
  remove_prefix();
  ana.send({.op = Op::set, .key = "price:off:1", .value = "v"});
  ASSERT_EQ(ben.ask("price:off:2"), "lease");
  pass(2s);
  EXPECT_EQ(peek("price:off:1"), "hit v");
  EXPECT_EQ(ben.fill_key("price:off:2", "v"), "stored");
}

TEST_P(DeleteAgain, AReloadEndsOrHastensThePendingRepeats) {
  for (const auto& invalidate : invalidations) {
    use(policy());
    invalidate();
    ana.set("v");
    use({});
    pass(1s);
    EXPECT_EQ(peek(), "hit v");
  }
  use({.delete_again_after = 1h});
  writer.remove();
  use(policy());
  writer.remove();
  ana.set("v");
  pass(500ms);
  EXPECT_EQ(peek(), "miss");
}

TEST_P(DeleteAgain, AMarkedValueIsStillServedButItsTokenIsVoid) {
  writer.set("v1");
  writer.meta({.op = Op::remove, .mark_stale = true});
  ASSERT_EQ(ana.meta({}), "stale v1 + lease");
  pass(500ms);
  EXPECT_EQ(ben.meta({}), "stale v1 + lease");
  EXPECT_EQ(ana.fill("v1"), "refused");
}

TEST(RepeatsUnderPressure, ThoseThatDoNotFitAreCountedAndHarmNoOtherKey) {
  Crowd crowd{8, Policies{{.delete_again_after = 1min}}};
  const Keys others{"page:", 1000};
  crowd.each(crowd.own, others, kSet);
  for (const Command& command : {kDelete, kDeletePrefix}) {
    const std::uint64_t before = crowd.counted(Counter::deletes_not_repeated);
    crowd.each(crowd.own, {"user:", 20'000, ":"}, command);
    EXPECT_GT(crowd.counted(Counter::deletes_not_repeated), before);
  }
  EXPECT_EQ(crowd.stats().pending_repeats + crowd.counted(Counter::deletes_not_repeated), 40'000);
  EXPECT_LT(crowd.stats().lease_bytes, (8 << 20) / 8);
  crowd.server.advance(2min);
  EXPECT_EQ(crowd.kept(others), others.count);
  EXPECT_EQ(crowd.stats().pending_repeats, 0);
  EXPECT_EQ(crowd.stats().lease_bytes, 0);
}

}  // namespace leasehold::fake
