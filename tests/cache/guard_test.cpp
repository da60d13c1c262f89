#include <deque>

#include "scene.h"

namespace leasehold::fake {

using Observe = Scene;

TEST_F(Observe, AStaleSetGoesInAndIsReported) {
  ana.get();
  pass(10ms);
  writer.remove();
  pass(5ms);
  EXPECT_EQ(ana.set("v1"), "ok");
  EXPECT_EQ(ben.get(), "hit v1");

  const Findings findings = server.cache().findings();
  ASSERT_EQ(findings.incidents.size(), 1);
  const Incident& incident = findings.incidents.front();
  EXPECT_EQ(incident.key, kKey);
  EXPECT_EQ(incident.filler, "client-1");
  EXPECT_EQ(incident.invalidator, "client-5");
  EXPECT_EQ(incident.invalidated_unix - incident.missed_unix, 10ms);
  EXPECT_EQ(incident.set_unix - incident.invalidated_unix, 5ms);
  EXPECT_FALSE(incident.stopped);
  ASSERT_EQ(findings.prefixes.size(), 1);
  EXPECT_EQ(findings.prefixes.front().prefix, "price:");
  EXPECT_EQ(findings.prefixes.front().stale_sets, 1);
}

TEST_F(Observe, AHerdIsCountedButLookupsThatNeverFillAreNot) {
  for (Actor* reader : {&ana, &ben, &cleo}) {
    EXPECT_EQ(reader->get(), "miss");
    EXPECT_EQ(reader->get("banned:1"), "miss");
  }
  ana.set("v1");
  EXPECT_EQ(counted(Counter::guard_herd_misses), 2);
  EXPECT_EQ(counted(Counter::guard_stale_sets), 0);
}

TEST_F(Observe, OffSeesNothing) {
  use({.guard = GuardMode::off});
  ana.get();
  writer.remove();
  ana.set("v1");
  EXPECT_EQ(counted(Counter::guard_misses) + counted(Counter::guard_stale_sets), 0);
}

class Exclusive : public Scene {
 protected:
  Exclusive() { use({.guard = GuardMode::exclusive}); }
  void lose_value() {
    writer.set("v0");
    writer.remove();
  }
};

TEST_F(Exclusive, AStaleSetIsEvictedWithTheCurrentValueEvenAfterALongPause) {
  ana.get();
  writer.remove();
  ben.get();
  ben.set("v2");
  pass(10min);
  EXPECT_EQ(ana.set("v1"), "ok");
  EXPECT_EQ(cleo.get(), "miss");
  EXPECT_EQ(counted(Counter::guard_stale_sets_stopped), 1);
}

TEST_F(Exclusive, WhatOvertakesAMiss) {
  const std::vector<std::function<void()>> overtakers{
      [&] { writer.set("v2"); }, [&] { server.flush(); },
      [&] { writer.meta({.op = Op::remove_prefix, .key = "price"}); }};
  for (const auto& overtake : overtakers) {
    ASSERT_EQ(ana.get(), "miss");
    overtake();
    ana.set("v1");
    EXPECT_EQ(ben.meta({.op = Op::peek}), "miss");
  }
}

TEST_F(Exclusive, AnOvertakenAddChangesNothing) {
  ana.get();
  writer.remove();
  EXPECT_EQ(ana.add("v1"), "not stored");
  EXPECT_EQ(ben.meta({.op = Op::peek}), "miss");
}

TEST_F(Exclusive, FillersDoNotOvertakeEachOther) {
  ana.get();
  writer.remove();
  ben.get();
  cleo.get();
  ana.set("v1");
  ben.set("v2");
  cleo.set("v2'");
  EXPECT_EQ(dev.get(), "hit v2'");
}

TEST_F(Exclusive, TheNextReadOrWriteSpendsAMiss) {
  ana.get();
  writer.remove();
  ana.get();  // As dogpile does, inside its mutex.
  ana.set("v2");
  EXPECT_EQ(ben.get(), "hit v2");

  writer.remove();
  ana.get();
  ana.remove();  // As Rails does.
  ana.set("v3");
  EXPECT_EQ(ben.get(), "hit v3");
}

TEST_F(Exclusive, AnOvertakenSetWithAPastExpiryStillInvalidates) {
  ana.get();
  writer.remove();
  ben.get();
  ana.set("", -1);
  ben.set("v2");
  EXPECT_EQ(cleo.get(), "miss");
}

TEST_F(Exclusive, PastTheCapAForgottenMissIsStillCaught) {
  ana.get();
  ana.get("calm");
  for (int key = 0; key < 5000; ++key) ana.get("other:" + std::to_string(key));
  writer.remove();
  ana.set("v1");
  ana.send({.op = Op::set, .key = "calm", .value = "fine"});
  EXPECT_EQ(ben.get(), "miss");
  EXPECT_EQ(ben.get("calm"), "hit fine");
}

TEST_F(Exclusive, ReadersParkBehindAnOpenMiss) {
  lose_value();
  EXPECT_EQ(ana.get(), "miss");
  EXPECT_EQ(ben.get(), "parked");
  EXPECT_EQ(cleo.meta({}), "parked");
  EXPECT_EQ(dev.send({.one_of_many = true}), "miss");
  EXPECT_EQ(ana.get(), "miss");
  ana.set("v1");
  EXPECT_EQ(ben.answer(), "hit v1");
  EXPECT_EQ(cleo.answer(), "hit v1");
}

TEST_F(Exclusive, OneTimeOutEndsParkingUntilAValueIsStored) {
  lose_value();
  ana.get();
  ben.get();
  pass(99ms);
  EXPECT_EQ(ben.answer(), "parked");
  pass(1ms);
  EXPECT_EQ(ben.answer(), "miss");
  EXPECT_EQ(cleo.get(), "miss");

  lose_value();
  ana.get();
  EXPECT_EQ(cleo.get(), "parked");
}

TEST_F(Exclusive, AnOvertakenOrAbandonedMissWakesOneFiller) {
  lose_value();
  ana.get();
  for (Actor* reader : {&ben, &cleo, &dev}) reader->get();
  writer.remove();
  EXPECT_EQ(ben.answer(), "miss");
  EXPECT_EQ(cleo.answer(), "parked");
  ben.reconnect();
  EXPECT_EQ(cleo.answer(), "miss");
  cleo.set("v2");
  EXPECT_EQ(dev.answer(), "hit v2");
}

TEST_F(Exclusive, DjangosReadAfterARefusedAddHoldsNoOneBack) {
  lose_value();
  ana.get();
  writer.remove();
  ASSERT_EQ(ana.add("v1"), "not stored");
  ASSERT_EQ(ana.get(), "miss");
  EXPECT_EQ(ben.get(), "miss");
}

TEST_F(Exclusive, UnseenLeasesNeverDelayAnExplicitGrant) {
  lose_value();
  ana.get();
  ben.get();
  EXPECT_EQ(cleo.ask(), "lease");
  cleo.fill("v1");
  EXPECT_EQ(ben.answer(), "hit v1");
}

class Pooled : public Scene {
 protected:
  Pooled() { use({.guard = GuardMode::pooled}); }
};

TEST_F(Pooled, AStaleSetThroughAnotherConnectionLivesOnlyTheGuardTtl) {
  ana.get();
  pass(1s);
  writer.remove();
  pass(3s);
  ben.set("v1");
  ben.send({.op = Op::touch, .exptime = 600});
  pass(999ms);
  EXPECT_EQ(cleo.get(), "hit v1");
  pass(1ms);
  EXPECT_EQ(cleo.get(), "miss");
}

TEST_F(Pooled, AKeyIsSuspectOnlyForALifetimeAfterACloseInvalidation) {
  ana.get();
  pass(5s);
  writer.remove();
  ben.set("v1");
  EXPECT_EQ(ben.last.ttl_s, -1);

  writer.remove();
  ana.get();
  writer.remove();
  pass(5s);
  ben.set("v2");
  EXPECT_EQ(ben.last.ttl_s, -1);
}

class EveryMode : public Scene, public testing::WithParamInterface<GuardMode> {
 protected:
  EveryMode() { use({.guard = GetParam()}); }
};

INSTANTIATE_TEST_SUITE_P(Guard, EveryMode,
                         testing::Values(GuardMode::off, GuardMode::observe, GuardMode::exclusive,
                                         GuardMode::pooled, GuardMode::pooled_strict));

TEST_P(EveryMode, ALockMadeWithAddNeverHasTwoOwners) {
  ana.get();
  ben.get();
  writer.remove();
  cleo.get();
  int owners = 0;
  for (Actor* contender : {&ana, &cleo, &ben, &dev, &ana, &ben}) {
    owners += contender->add("mine") == "ok" ? 1 : 0;
  }
  EXPECT_EQ(owners, 1);
}

TEST_P(EveryMode, LookupsThatNeverFillAreNotSlowed) {
  for (int round = 0; round < 3; ++round) {
    for (Actor* reader : {&ana, &ben, &cleo}) EXPECT_EQ(reader->get(), "miss");
    writer.remove();
  }
}

// Written once a second, read 500 times a second, with 200 ms fills.
double share_of_reads_kept_off_the_database(GuardMode mode, bool fill_by_add) {
  Server server{{.memory_bytes = 8 << 20}, Policies{{.guard = mode}}};
  const Server::Connection writer = server.connect();
  std::deque<Server::Connection> idle;
  const auto ignore = [](const Answer&) {};
  int reads = 0;
  int queries = 0;
  for (Duration time{}; time < 10s; time += 2ms) {
    if (time % 1s == 0ms) server.send(writer, {.op = Op::remove, .key = kKey}, ignore);
    if (idle.empty()) idle.push_back(server.connect());
    const Server::Connection reader = idle.front();
    idle.pop_front();
    ++reads;
    server.send(reader, {.key = kKey}, [&, reader](const Answer& answer) {
      if (answer.status == Status::ok) return idle.push_back(reader);
      ++queries;
      server.after(200ms, [&, reader] {
        server.send(reader, {.op = fill_by_add ? Op::add : Op::set, .key = kKey}, ignore);
        idle.push_back(reader);
      });
    });
    server.advance(2ms);
  }
  return 1.0 - static_cast<double>(queries) / reads;
}

TEST_P(EveryMode, CausesNoHerdOfItsOwn) {
  for (const bool fill_by_add : {false, true}) {
    const double unguarded = share_of_reads_kept_off_the_database(GuardMode::off, fill_by_add);
    EXPECT_NEAR(unguarded, 0.8, 0.01);
    EXPECT_GE(share_of_reads_kept_off_the_database(GetParam(), fill_by_add), unguarded - 0.1);
  }
}

}  // namespace leasehold::fake
