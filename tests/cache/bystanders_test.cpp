// A request harms only the keys that it names.

#include "crowd.h"

namespace leasehold::fake {

const Policies kExclusive{{.guard = GuardMode::exclusive}, {{"lock:", {.guard = GuardMode::off}}}};
const Policies kPooled{{.guard = GuardMode::pooled}};

TEST(ExclusiveBystanders, UnfilledMissesDoNotTaintAConnectionsOtherWrites) {
  for (const int misses : {300, 60'000}) {  // The second is far beyond what is kept at all.
    Crowd crowd{16, kExclusive};
    crowd.each(crowd.own, {"absent:", misses}, kGet);
    crowd.each(crowd.other, {"other", 1}, kDeletePrefix);
    crowd.each(crowd.other, {"other:", 20'000}, kDelete);
    for (const Keys& keys : {Keys{"new:", 1000}, Keys{"lock:", 1000}}) {
      crowd.each(crowd.own, keys, kDelete);
      crowd.each(crowd.own, keys, kSet);
      EXPECT_EQ(crowd.kept(keys, 3600), 1000) << misses;
    }
  }
}

TEST(ExclusiveBystanders, ABatchIsFilledWholeDespiteOtherKeysDeletes) {
  Crowd crowd{64, kExclusive};
  for (const Keys& batch : {Keys{"a:", 1000}, Keys{"b:", 4096}, Keys{"c:", 10'000}}) {
    crowd.each(crowd.own, batch, kGet);
    EXPECT_EQ(crowd.counted(Counter::guard_approximated) > 0, batch.count > 4096);
    crowd.each(crowd.other, {"other:", 20'000}, kDelete);
    crowd.each(crowd.own, batch, kSet);
    crowd.each(crowd.own, batch, kSet);
    EXPECT_EQ(crowd.kept(batch, 3600), batch.count);
  }
}

TEST(ExclusiveBystanders, AnApproximateMissIsCaughtForAMinuteAndOnlyOnItsOwnConnection) {
  for (const std::string way : {"delete", "set", "prefix", "flush"}) {
    Crowd crowd{64, kExclusive};
    const Keys rows{"row:", 100};
    crowd.each(crowd.own, rows, kGet);
    crowd.each(crowd.own, {"absent:", 5000}, kGet);
    if (way == "delete") crowd.each(crowd.other, rows, kDelete);
    if (way == "set") crowd.each(crowd.other, rows, kSet);
    if (way == "prefix") crowd.each(crowd.other, {"row:", 10}, kDeletePrefix);
    if (way == "flush") crowd.server.flush();
    crowd.server.advance(59s);
    crowd.each(crowd.own, rows, kSet);
    EXPECT_EQ(crowd.kept(rows), 0) << way;
    crowd.each(crowd.other, rows, kSet);
    EXPECT_EQ(crowd.kept(rows), 100) << way;
    crowd.server.advance(1s);
    crowd.each(crowd.own, rows, kSet);
    EXPECT_EQ(crowd.kept(rows), 100) << way;
  }
}

TEST(ExclusiveBystanders, AChangeThatIsNoFillOvertakesApproximateMissesWhoeverMakesIt) {
  for (const Op op : {Op::replace, Op::append, Op::increment}) {
    Crowd crowd{64, kExclusive};
    const Keys rows{"row:", 100};
    for (const Server::Connection connection : {crowd.own, crowd.other}) {
      crowd.each(connection, rows, kGet);
      crowd.each(connection, {"absent:", 5000}, kGet);
    }
    crowd.each(crowd.other, rows, {.op = Op::set, .value = "1"});
    EXPECT_EQ(crowd.each(crowd.other, rows, {.op = op, .value = "2"}), 100);
    crowd.each(crowd.own, rows, kSet);
    const int counters = op == Op::increment ? rows.count : 0;
    EXPECT_EQ(crowd.kept(rows), counters);
    EXPECT_EQ(crowd.counted(Counter::guard_counters_kept), counters);
  }
}

TEST(ExclusiveBystanders, IdleConnectionsOldMissesGiveWayToNewOnes) {
  Crowd crowd{16, kExclusive};
  for (int idler = 0; idler < 3; ++idler)
    crowd.each(crowd.server.connect(), {"absent:", 4000}, kGet);
  crowd.server.advance(70s);
  const std::uint64_t approximated = crowd.counted(Counter::guard_approximated);
  const Keys rows{"row:", 1000};
  crowd.each(crowd.other, {"row:", 10}, kDeletePrefix);
  crowd.each(crowd.own, rows, kGet);
  crowd.each(crowd.own, rows, kSet);
  EXPECT_EQ(crowd.counted(Counter::guard_approximated), approximated);
  EXPECT_EQ(crowd.kept(rows), 1000);
}

TEST(PooledBystanders, OnlyAKeyThatWasMissedAndInvalidatedIsSuspect) {
  for (const std::size_t mebibytes : {64, 16}) {  // The smaller cannot keep them all exactly.
    Crowd crowd{mebibytes, kPooled};
    const Keys loaded{"row:", 20'000};
    const Keys written{"session:", 2000};
    crowd.each(crowd.own, loaded, kGet);
    crowd.each(crowd.own, loaded, kSet);
    EXPECT_EQ(crowd.counted(Counter::guard_approximated) > 0, mebibytes == 16);
    crowd.each(crowd.other, {"other:", 2000}, kDelete);
    crowd.each(crowd.other, {"other", 1}, kDeletePrefix);
    crowd.each(crowd.other, written, kDelete);
    crowd.each(crowd.other, {"row:", 100}, kDelete);
    for (const Keys& keys : {written, loaded}) crowd.each(crowd.own, keys, kSet);
    EXPECT_EQ(crowd.kept(written, 3600), 2000);
    EXPECT_EQ(crowd.kept({"row:", 100}, 2), 0);
    EXPECT_GE(crowd.kept(loaded, 3600), 20'000 - 100 - 2);
  }
}

TEST(PooledBystanders, NoChangeOfTtlLiftsASuspectValuesLimitOrLowersAnothers) {
  Crowd crowd{4, kPooled};
  const Keys early{"early:", 100};
  const Keys late{"late:", 5000};
  const Keys calm{"calm:", 1000};
  crowd.each(crowd.own, calm, kSet);
  for (const Keys& suspect : {early, late}) {
    for (const Command& command : {kGet, kDelete, Command{.op = Op::set, .value = "1"}}) {
      crowd.each(crowd.own, suspect, command);
    }
    crowd.server.advance(400ms);
  }
  for (const Keys& keys : {early, calm}) {
    crowd.each(crowd.own, keys, {.op = Op::touch, .exptime = 60});
  }
  crowd.each(crowd.own, early, {.op = Op::increment, .dialect = Dialect::meta, .exptime = 60});
  crowd.server.advance(199ms);
  EXPECT_EQ(crowd.kept(early), 100);
  crowd.server.advance(1ms);
  EXPECT_EQ(crowd.kept(early), 0);
  EXPECT_EQ(crowd.kept(calm, 59), 1000);
}

TEST(FloorBystanders, FloorsStayExactWhileTheyFit) {
  Crowd crowd;
  crowd.each(crowd.own, {"user:", 100'000}, kRaiseFloor);
  EXPECT_EQ(crowd.counted(Counter::floors_widened), 0);
  EXPECT_EQ(crowd.fillable({"user:", 1000}), 0);
  EXPECT_EQ(crowd.fillable({"user:x", 1000}), 1000);
}

TEST(FloorBystanders, TheyBorrowUpToAQuarterFromItemsWidenWithinTheirGroupAndThenEnd) {
  Crowd crowd{8, Policies{{}, {{"user:guest:", {}}}}};
  const std::string kilobyte(1000, 'v');
  const Keys filler{"filler:", 10'000};
  crowd.each(crowd.own, filler, {.op = Op::set, .value = kilobyte});
  const std::uint64_t items = crowd.stats().store.items;
  crowd.each(crowd.own, {"user:", 30'000}, kRaiseFloor);
  Command prefix_floor = kDeletePrefix;
  prefix_floor.version = 1000;
  crowd.each(crowd.own, {"user:", 3000, ":"}, prefix_floor);
  EXPECT_GT(crowd.counted(Counter::floors_widened), 10'000);
  EXPECT_LE(crowd.stats().used_bytes, 8 << 20);
  EXPECT_GT(crowd.stats().store.items, items * 3 / 4);

  crowd.server.cache().set_policies({});  // The groups stay as they were.
  EXPECT_EQ(crowd.fillable({"user:x", 100}), 0);
  EXPECT_EQ(crowd.fillable({"user:guest:", 1000}), 1000);
  EXPECT_EQ(crowd.fillable({"page:", 1000}), 1000);

  crowd.server.advance(60s);
  EXPECT_EQ(crowd.fillable({"user:x", 100}), 100);
  crowd.server.advance(30s);
  EXPECT_EQ(crowd.stats().lease_bytes, 0);
}

TEST(FloorBystanders, TheyStayInTheirGroupsHoweverManyThoseAre) {
  Crowd crowd{8};
  crowd.each(crowd.own, {"user:", 20'000}, kRaiseFloor);
  crowd.each(crowd.own, {"kind", 100, ":7"}, kRaiseFloor);
  crowd.each(crowd.own, {"", 20'000, ":profile"}, kRaiseFloor);
  Command prefix_floor = kDeletePrefix;
  prefix_floor.version = 1000;
  crowd.each(crowd.own, {"user:", 3000, ":"}, prefix_floor);
  for (const char* kind : {"user_", "cart_"}) crowd.each(crowd.own, {kind, 10, "_"}, prefix_floor);

  for (const Keys& fenced : {Keys{"kind", 100, ":7"}, Keys{"", 20'000, ":profile"},
                             Keys{"cart_7_", 100}, Keys{"user_7_", 100, ":name"}}) {
    EXPECT_EQ(crowd.fillable(fenced), 0) << fenced[0];
  }
  for (const char* group : {"news:", "cart:", "cart_77_", "news"}) {
    EXPECT_EQ(crowd.fillable({group, 500}), 500) << group;
  }
}

TEST(FullCache, WithoutEvictionAFailedChangeLeavesTheItem) {
  Crowd crowd{4, {}, false};
  const int stored = crowd.each(crowd.own, {"key:", 200'000}, {.op = Op::set, .value = "9"});
  ASSERT_LT(stored, 200'000);
  const Keys keys{"key:", 3000};
  const std::string longer(700, '9');
  const std::string large(100'000, '9');
  for (const Dialect dialect : {Dialect::classic, Dialect::meta}) {
    for (Command change : std::initializer_list<Command>{{.op = Op::touch, .exptime = 3600},
                                                         {.op = Op::get, .exptime = 3600},
                                                         {.op = Op::increment, .delta = 1000},
                                                         {.op = Op::append, .value = longer},
                                                         {.op = Op::replace, .value = longer},
                                                         {.op = Op::replace, .value = large}}) {
      change.dialect = dialect;
      const int changed = crowd.each(crowd.own, keys, change);
      EXPECT_LT(changed, 3000);
      EXPECT_EQ(crowd.stats().store.items, stored);
      if (change.exptime) {
        EXPECT_EQ(crowd.kept(keys, 3600), changed);
      }
    }
  }
}

TEST(FullCache, WithoutEvictionWhatReplacesOrOutdatesAValueRemovesItEvenIfItFails) {
  const std::string longer(700, '9');
  for (const Command& change : std::initializer_list<Command>{
           {.op = Op::set, .value = longer},
           {.op = Op::remove, .dialect = Dialect::meta, .mark_stale = true},
           {.op = Op::remove, .dialect = Dialect::meta, .keep_item = true, .exptime = 60}}) {
    Crowd crowd{2, {}, false};
    crowd.each(crowd.own, {"key:", 100'000}, {.op = Op::set, .value = "9"});
    Actor writer{crowd.server};
    for (int number = 0; number < 50'000; number += 500) {
      Command command = change;
      const std::string key = "key:" + std::to_string(number);
      command.key = key;
      writer.send(command);
      ASSERT_NE(writer.get(key), "hit 9");
    }
  }
}

TEST(FullCache, ExpiredValuesLeaveBeforeLiveOnesAndAreNotCounted) {
  for (const int per_tick :
       {75, 300}) {  // The second leaves no room for a second's expired values.
    Crowd crowd{8};
    const std::string kilobyte(1000, 'v');
    const Keys lasting{"lasting:", 1900};
    crowd.each(crowd.own, lasting, {.op = Op::set, .value = kilobyte});
    for (int tick = 0; tick < 150; ++tick) {
      crowd.each(crowd.own, {"brief:" + std::to_string(tick) + ":", per_tick},
                 {.op = Op::set, .value = kilobyte, .exptime = 1});
      crowd.server.advance(100ms);
    }
    EXPECT_EQ(crowd.kept(lasting), 1900);
    EXPECT_EQ(crowd.stats().store.evictions, 0);
    crowd.server.advance(2500ms);
    EXPECT_EQ(crowd.stats().store.items, 1900);
  }
}

}  // namespace leasehold::fake
