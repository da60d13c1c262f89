#include "scene.h"

namespace leasehold::fake {

class Mcrouter : public Scene {
 protected:
  static constexpr Command kLeaseGet{.dialect = Dialect::mcrouter};
  static std::string lease_set(Actor& actor, std::string_view value) {
    return actor.send(
        {.op = Op::set, .dialect = Dialect::mcrouter, .value = value, .cas = actor.token});
  }
};

TEST_F(Mcrouter, AMissCarriesTheStaleCopyAndNeverParks) {
  writer.set("v1");
  writer.remove();
  EXPECT_EQ(ana.send(kLeaseGet), "stale v1 + lease");
  EXPECT_EQ(ben.send(kLeaseGet), "stale v1 + wait");
  EXPECT_EQ(lease_set(ana, "v2"), "ok");
  EXPECT_EQ(ben.send(kLeaseGet), "hit v2");
}

TEST_F(Mcrouter, OnlyALeaseTokenStores) {
  writer.set("v2");
  ana.get();
  ana.token = ana.last.cas;
  EXPECT_NE(lease_set(ana, "v1"), "ok");
  EXPECT_EQ(ben.get(), "hit v2");
}

class Memcached : public Scene {
 protected:
  static constexpr Command kVivify{.vivify = 30};
  static constexpr Command kMark{.op = Op::remove, .mark_stale = true};
  static std::string late_fill(Actor& actor, std::string_view value) {
    return actor.meta({.op = Op::set, .mark_stale = true, .value = value, .cas = actor.token});
  }
};

TEST_F(Memcached, AnyReaderMayUseThePlaceholdersCas) {
  EXPECT_EQ(ana.meta(kVivify), "empty + lease");
  EXPECT_EQ(ben.meta({}), "empty + wait");
  EXPECT_EQ(ben.last.cas, ana.token);
  ben.token = ben.last.cas;
  EXPECT_EQ(ben.fill("v1"), "stored");
  EXPECT_EQ(ana.fill("v1'"), "refused");
}

TEST_F(Memcached, AGrantComesAtOnceAfterAnInvalidation) {
  for (Actor* reader : {&ana, &ben, &cleo}) {
    EXPECT_EQ(reader->meta(kVivify), "empty + lease");
    writer.remove();
  }
  EXPECT_EQ(cleo.meta({.op = Op::set, .cas = cleo.token}), "absent");
}

TEST_F(Memcached, AMarkedValueIsServedForItsRemainingTtl) {
  writer.set("v1", 100);
  writer.meta(kMark);
  pass(99s);
  EXPECT_EQ(ana.meta({}), "stale v1 + lease");
  EXPECT_EQ(ben.meta({}), "stale v1 + wait");
  EXPECT_EQ(cleo.ask(), "wait");
  writer.meta(kMark);
  EXPECT_EQ(ben.meta({}), "stale v1 + lease");
  EXPECT_EQ(ana.fill("v2"), "refused");
  pass(1s);
  EXPECT_EQ(cleo.meta({}), "miss");
}

TEST_F(Memcached, ClassicCommandsSeeNeitherPlaceholderNorMarkedValue) {
  ana.meta(kVivify);
  EXPECT_EQ(ben.get(), "miss");
  EXPECT_EQ(ben.add("v1"), "ok");
  EXPECT_EQ(ana.fill("x"), "refused");
  writer.meta(kMark);
  EXPECT_EQ(ben.get(), "miss");
}

TEST_F(Memcached, ADeadWinnerIsReplacedAfterNOrTheLifetime) {
  ana.meta(kVivify);
  ana.meta({.key = "brief", .vivify = 2});
  pass(2s);
  EXPECT_EQ(ben.meta({.key = "brief", .vivify = 2}), "empty + lease");
  EXPECT_EQ(ben.meta(kVivify), "empty + wait");
  pass(3s);
  EXPECT_EQ(ben.meta(kVivify), "empty + lease");
}

TEST_F(Memcached, ALateFillMayReplaceAMarkedValueButNeverACurrentOne) {
  writer.set("v1");
  writer.meta(kMark);
  ana.meta({});
  writer.meta(kMark);
  EXPECT_EQ(late_fill(ana, "v2"), "ok");
  EXPECT_EQ(ben.meta({}), "stale v2 + lease");
  EXPECT_EQ(ben.fill("v3"), "stored");
  EXPECT_EQ(late_fill(ana, "v2"), "mismatch");
  EXPECT_EQ(cleo.get(), "hit v3");
}

TEST_F(Memcached, ALateFillFromBeforeAFlushStoresNothing) {
  ana.meta(kVivify);
  server.flush();
  ben.meta(kVivify);
  EXPECT_EQ(late_fill(ana, "v1"), "mismatch");
}

TEST_F(Memcached, TheClientMayChooseTheToken) {
  ana.meta({.new_cas = 7, .vivify = 30});
  EXPECT_EQ(ana.token, 7);
  writer.meta({.op = Op::remove, .mark_stale = true, .new_cas = 8});
  EXPECT_EQ(ana.fill("v1"), "refused");
  writer.token = 8;
  EXPECT_EQ(writer.fill("v2"), "stored");
}

TEST_F(Memcached, AClassicWriteThatFindsNothingVoidsThePublicToken) {
  ana.meta(kVivify);
  writer.send({.op = Op::increment});
  EXPECT_EQ(ben.meta(kVivify), "empty + lease");
  EXPECT_EQ(ana.fill("1"), "refused");
  EXPECT_EQ(ben.fill("2"), "stored");
}

TEST_F(Memcached, AFillBelowTheFloorCannotBeRetriedWithTheSameCas) {
  writer.meta({.op = Op::remove, .version = 20});
  ana.meta(kVivify);
  EXPECT_EQ(ana.fill("v1", 19), "refused");
  EXPECT_EQ(ana.fill("v1", 19), "refused");
  EXPECT_EQ(late_fill(ana, "v1"), "mismatch");
}

TEST_F(Memcached, AppendingToAMarkedValueDoesNotMakeItCurrent) {
  writer.set("v1");
  writer.meta(kMark);
  EXPECT_EQ(writer.meta({.op = Op::append, .value = "+"}), "ok");
  EXPECT_EQ(ana.get(), "miss");
  EXPECT_EQ(ana.meta({}), "stale v1+ + lease");
}

TEST_F(Memcached, AnUpdateThatLostItsRaceIsHandedToNoOne) {
  writer.set("v1", 1);
  EXPECT_EQ(ana.meta({.refresh_below_s = 30}), "hit v1 + lease");
  EXPECT_EQ(ben.meta({}), "hit v1 + wait");
  pass(1s);
  ASSERT_EQ(cleo.wait(), "parked");
  EXPECT_EQ(ana.fill("never committed"), "refused");
  EXPECT_EQ(cleo.answer(), "lease");
}

TEST_F(Memcached, TheDialectsShareOneLease) {
  ana.ask();
  EXPECT_EQ(ben.meta(kVivify), "empty + wait");
  EXPECT_EQ(cleo.send({.dialect = Dialect::mcrouter}), "wait");
  EXPECT_EQ(dev.wait(), "parked");
  EXPECT_EQ(ana.fill("v1"), "stored");
  EXPECT_EQ(dev.answer(), "hit v1");
}

}  // namespace leasehold::fake
