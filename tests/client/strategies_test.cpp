// The table of docs/strategies.md: a row here for each of its rows, and a test for each column.

#include <array>
#include <deque>

#include "stand_ins.h"

namespace leasehold::client::test {
namespace {

struct Row {
  Strategy strategy;
  Kind kind;
  bool refuses_stale_set;
  bool stops_herd;
  bool refuses_lagging_replica;
  bool plain_bytes;  // Other clients find the value under its key.
  int hit_trips;
  int miss_trips;  // With the fill.
  int invalidation_trips;
  int items_while_loading;  // Beside the value, which does not exist yet.
};

// clang-format off
constexpr std::array<Row, 11> kRows{{
    {Strategy::leases,         Kind::leasehold, true,  true,  true,  true,  1, 2, 1, 0},
    {Strategy::meta_leases,    Kind::memcached, true,  true,  false, true,  1, 2, 1, 1},
    {Strategy::redis_token,    Kind::redis,     true,  true,  false, true,  1, 3, 1, 1},
    {Strategy::lock_key,       Kind::memcached, false, true,  false, true,  1, 3, 1, 1},
    {Strategy::lock_key,       Kind::redis,     false, true,  false, true,  1, 3, 1, 1},
    {Strategy::version_check,  Kind::memcached, true,  false, true,  false, 1, 3, 2, 0},
    {Strategy::version_check,  Kind::redis,     true,  false, true,  false, 1, 3, 2, 0},
    {Strategy::versioned_keys, Kind::memcached, true,  false, false, false, 2, 4, 1, 1},
    {Strategy::versioned_keys, Kind::redis,     true,  false, false, false, 2, 4, 1, 1},
    {Strategy::plain,          Kind::memcached, false, false, false, true,  1, 2, 1, 0},
    {Strategy::plain,          Kind::redis,     false, false, false, true,  1, 2, 1, 0},
}};
// clang-format on

// Whatever runs on Redis does the same on Leasehold's Redis port, as does `leases`.
std::vector<Row> every_row() {
  std::vector<Row> rows{kRows.begin(), kRows.end()};
  for (Row row : kRows) {
    if (row.kind == Kind::memcached) continue;
    row.kind = Kind::leasehold_redis;
    rows.push_back(row);
  }
  return rows;
}

void PrintTo(const Row& row, std::ostream* out) {
  *out << to_string(row.strategy) << "_on_" << testing::PrintToString(row.kind);
}

class EveryStrategy : public testing::TestWithParam<Row> {
 protected:
  const Row& row = GetParam();
  Daemon& daemon = shared(row.kind);
  Client ana{daemon.options(row.strategy)};  // Two processes.
  Client ben{daemon.options(row.strategy)};
  const std::string key = fresh_key();
};

INSTANTIATE_TEST_SUITE_P(Table, EveryStrategy, testing::ValuesIn(every_row()),
                         testing::PrintToStringParamName());

TEST_P(EveryStrategy, LoadsOnceAndAgainAfterAnInvalidation) {
  EXPECT_EQ(told(ana.get(key, giving("v1", 1))), "loaded v1");
  EXPECT_EQ(told(ben.get(key, failing)), "hit v1");
  ben.invalidate(key, {.version = 2});
  EXPECT_FALSE(ana.find(key));
  EXPECT_EQ(told(ana.get(key, giving("v2", 2), kPatient)), "loaded v2");
  EXPECT_EQ(ben.peek(key).value().value, "v2");
  ben.set(key, "v3");
  EXPECT_EQ(told(ana.get(key, failing)), "hit v3");
}

TEST_P(EveryStrategy, TheFourStepStaleSet) {
  // Ana misses and reads v1. A writer commits v2 and invalidates. Then Ana fills.
  const Result slow = ana.get(key, [&] {
    ben.invalidate(key, {.version = 2});
    return Loaded{"v1", 1};
  });
  EXPECT_EQ(told(slow), "loaded v1");
  EXPECT_EQ(told(ben.get(key, giving("v2", 2), kPatient)),
            row.refuses_stale_set ? "loaded v2" : "hit v1");
}

TEST_P(EveryStrategy, ALateFillAfterANewerOne) {
  const Lease slow = ana.look_up(key, kAtOnce).lease.value();
  ben.invalidate(key, {.version = 2});
  ben.set(key, "v0");
  ben.invalidate(key, {.version = 2});
  if (row.strategy == Strategy::lock_key) ana.release(slow);  // As when the lock lapses.
  EXPECT_EQ(told(ben.get(key, giving("v2", 2), kPatient)), "loaded v2");
  ana.fill(slow, {"v1", 1});
  EXPECT_EQ(told(ben.get(key, failing)), row.refuses_stale_set ? "hit v2" : "hit v1");
}

TEST_P(EveryStrategy, AHerdOfProcesses) {
  constexpr int kReaders = 6;
  Gate gate;
  Meanwhile first{[&] { return ana.get(key, gate.before(giving("v1")), kPatient); }};
  gate.await();
  EXPECT_EQ(ben.look_up(key, kAtOnce).answer, row.stops_herd ? Answer::wait : Answer::lease);

  std::deque<Meanwhile> readers;
  for (int i = 1; i < kReaders; ++i) {
    readers.emplace_back([&] {
      return Client{daemon.options(row.strategy)}.get(key, gate.before(giving("v1")), kPatient);
    });
  }
  if (!row.stops_herd) gate.await(kReaders);
  gate.open();
  EXPECT_EQ(first.outcome(), "loaded v1");
  for (Meanwhile& reader : readers) EXPECT_TRUE(reader.outcome().ends_with(" v1"));
  EXPECT_EQ(gate.entered(), row.stops_herd ? 1 : kReaders);
}

TEST_P(EveryStrategy, AFillFromALaggingReplica) {
  ben.invalidate(key, {.version = 2});
  const Lease lease = ana.look_up(key, kAtOnce).lease.value();
  EXPECT_EQ(lease.floor, row.refuses_lagging_replica ? 2U : 0U);
  EXPECT_EQ(ana.fill(lease, {"v1", 1}), !row.refuses_lagging_replica);
  EXPECT_EQ(ben.find(key).has_value(), !row.refuses_lagging_replica);
}

TEST_P(EveryStrategy, RoundTrips) {
  Relay relay{daemon};
  Client cache{{.servers = {relay.address()}, .strategy = row.strategy, .timeout = kPatience}};
  if (row.kind == Kind::leasehold_redis) {  // It selects the database, and may find no Lua.
    cache.invalidate(key + "first", {.version = 1});
    (void)cache.get(key + "first", giving("v1"));
    relay.round_trips = 0;
  }
  EXPECT_EQ(told(cache.get(key, giving("v1"))), "loaded v1");
  EXPECT_EQ(relay.round_trips.exchange(0), row.miss_trips);
  EXPECT_EQ(told(cache.get(key, failing)), "hit v1");
  EXPECT_EQ(relay.round_trips.exchange(0), row.hit_trips);
  cache.invalidate(key, {.version = 2});
  EXPECT_EQ(relay.round_trips.exchange(0), row.invalidation_trips);
  EXPECT_EQ(relay.connections, 1);
}

TEST_P(EveryStrategy, WhatOtherClientsSee) {
  const Daemon own{row.kind};  // On the shared one, other tests' items may expire meanwhile.
  ana = Client{own.options(row.strategy)};
  Client other{own.options(Strategy::plain)};
  const auto items = [&] {
    if (row.kind != Kind::redis) return own.stat("curr_items");
    const auto lines = other.stats("keyspace").at(0).values;  // db0:keys=N,...
    return lines.empty() ? 0 : std::stol(lines[0].second.substr(5));
  };
  const long before = items();
  const Lease lease = ana.look_up(key, kAtOnce).lease.value();
  EXPECT_EQ(items() - before, row.items_while_loading);
  ASSERT_TRUE(ana.fill(lease, {"v1", 1}));
  const Entry seen = other.find(key).value_or(Entry{});
  EXPECT_EQ(seen.value == "v1" && seen.flags == 0, row.plain_bytes);
}

TEST_P(EveryStrategy, AThrowingLoaderGivesUpItsLease) {
  EXPECT_TRUE(
      throws<std::runtime_error>("database", [&] { (void)ana.get(key, failing, kPatient); }));
  EXPECT_EQ(told(ben.get(key, giving("v1"), kPatient)), "loaded v1");
}

TEST_P(EveryStrategy, NoSuchRowIsNotAnEmptyValue) {
  EXPECT_EQ(told(ana.get(key, [] { return std::nullopt; })), "loaded (no row)");
  EXPECT_EQ(told(ben.get(key, failing)), "hit (no row)");
  EXPECT_EQ(ben.peek(key).value().flags, kMissingRowFlags);
  EXPECT_EQ(told(ana.get(key + "empty", giving(""))), "loaded ");
  EXPECT_EQ(told(ben.get(key + "empty", failing)), "hit ");
}

TEST_P(EveryStrategy, KeysAndValuesAreNeverSyntax) {
  using namespace std::string_literals;
  ana.set(key, "bystander");
  for (const std::string& odd : {" a b"s, "\r\nflush_all\r\n"s, "\0\x7f\xff"s, "é"s}) {
    const std::string value = "\0leasehold:7:\r\nEND\r\n"s + odd + std::string(100'000, 'x');
    EXPECT_EQ(ana.get(key + odd, giving(value)).origin, Origin::loaded);
    EXPECT_TRUE(ben.get(key + odd, failing).value == value);
    ben.invalidate(key + odd, {.version = 2});
    EXPECT_FALSE(ana.find(key + odd));
  }
  EXPECT_EQ(told(ana.get(key, failing)), "hit bystander");
}

TEST_P(EveryStrategy, ABatchLoadsOnlyWhatIsMissing) {
  Strings keys;
  for (int i = 0; i < 600; ++i) keys.push_back(key + std::to_string(i % 599));
  ana.set(keys[1], "cached");
  std::vector<std::size_t> calls;
  const BatchLoader echo = [&](std::span<const Load> loads) {
    calls.push_back(loads.size());
    std::vector<Loaded> loaded;
    for (const Load& load : loads) loaded.push_back({std::string{load.key}, 2});
    return loaded;
  };
  const std::vector<Result> results = ana.get_many(keys, echo, kPatient);
  ASSERT_EQ(results.size(), keys.size());
  for (std::size_t i = 0; i < keys.size(); ++i) {
    ASSERT_EQ(told(results[i]), i == 1 ? "hit cached" : "loaded " + keys[i]);
  }
  EXPECT_EQ(told(ben.get_many(keys, echo).back()), "hit " + keys[0]);
  ben.invalidate_many(std::span{keys}.first(300), {.version = 3});
  (void)ana.get_many(keys, echo, kPatient);
  EXPECT_EQ(calls, (std::vector<std::size_t>{598, 300}));
}

// The late caller finishes while the early load is still held up. Had it joined that load, it would
// have waited in vain and fallen back, as only a lock key makes it do.
TEST_P(EveryStrategy, ALateCallerNeverSharesAnEarlierLoad) {
  Gate gate;
  Meanwhile early{[&] { return ana.get(key, gate.before(giving("v1", 1)), kPatient); }};
  gate.await();
  ben.invalidate(key, {.version = 2});
  const bool is_paced = row.strategy == Strategy::leases;
  EXPECT_EQ(told(ana.get(key, giving("v2", 2), is_paced ? kPatient : kAtOnce)),
            row.strategy == Strategy::lock_key ? "fallback v2" : "loaded v2");
  gate.open();
  EXPECT_EQ(early.outcome(), "loaded v1");
}

// All rows at once, since several have to wait for a lease to lapse.
TEST(Strategies, AKilledFiller) {
  const auto killed_while_loading = [](const Row& row, Seconds lifetime) {
    const std::string key = fresh_key();
    Client doomed{shared(row.kind).options(row.strategy)};
    EXPECT_TRUE(doomed.look_up(key, {.wait = 0ms, .lease_lifetime = lifetime}).lease);
    return key;
  };
  const std::vector<Row> rows = every_row();
  Strings lapsing;
  lapsing.reserve(rows.size());
  for (const Row& row : rows) lapsing.push_back(killed_while_loading(row, 1s));

  for (std::size_t i = 0; i < rows.size(); ++i) {
    const Row& row = rows[i];
    SCOPED_TRACE(testing::PrintToString(row));
    Client cache{shared(row.kind).options(row.strategy)};
    const bool blocks = row.stops_herd && row.strategy != Strategy::leases;
    EXPECT_EQ(told(cache.get(killed_while_loading(row, 600s), giving("v1"),
                             {.wait = blocks ? 150ms : kPatience})),
              blocks ? "fallback v1" : "loaded v1");
    EXPECT_EQ(told(cache.get(lapsing[i], giving("v1"), kPatient)), "loaded v1");
  }
}

TEST(Strategies, ALockKeyHeldThroughoutStillLetsAStaleSetThrough) {
  for (const Kind kind : {Kind::memcached, Kind::redis}) {
    Client cache{shared(kind).options(Strategy::lock_key)};
    const std::string key = fresh_key();
    const Lease lock = cache.look_up(key, kAtOnce).lease.value();  // Its holder reads v1.
    cache.invalidate(key);                                         // A writer has committed v2.
    EXPECT_EQ(cache.look_up(key, kAtOnce).answer, Answer::wait);   // The lock works,
    EXPECT_TRUE(cache.fill(lock, {"v1"}));                         // and does not help.
    EXPECT_EQ(told(cache.get(key, giving("v2"))), "hit v1");
  }
}

TEST(Strategies, ALapsedLockHolderDoesNotUnlockItsSuccessor) {
  for (const Kind kind : {Kind::memcached, Kind::redis, Kind::leasehold_redis}) {
    Client cache{shared(kind).options(Strategy::lock_key)};
    const std::string key = fresh_key();
    const Lease lapsed = cache.look_up(key, kAtOnce).lease.value();
    cache.release(lapsed);
    ASSERT_TRUE(cache.look_up(key, kAtOnce).lease);
    cache.release(lapsed);
    EXPECT_EQ(cache.look_up(key, kAtOnce).answer, Answer::wait);
  }
}

// An eviction is played by deleting behind the strategy's back.
TEST(Strategies, VersionCheckIsOnlyAsSafeAsItsTombstone) {
  Client cache{shared(Kind::memcached).options(Strategy::version_check)};
  const std::string key = fresh_key();
  const Lease slow = cache.look_up(key).lease.value();
  cache.invalidate(key, {.version = 3});
  cache.invalidate(key, {.version = 2});  // Out of order.
  EXPECT_FALSE(cache.fill(slow, {"v2", 2}));
  Client{shared(Kind::memcached).options()}.invalidate(key);
  EXPECT_TRUE(cache.fill(slow, {"v2", 2}));
}

TEST(Strategies, WhatAStrategyCannotDoIsRefused) {
  using std::invalid_argument;
  Daemon& memcached = shared(Kind::memcached);
  Daemon& redis = shared(Kind::redis);
  Client versions{memcached.options(Strategy::version_check)};
  EXPECT_TRUE(throws<invalid_argument>("version", [&] { versions.invalidate("k"); }));
  EXPECT_TRUE(
      throws<invalid_argument>("version", [&] { (void)versions.get("k", [] { return ""; }); }));
  Client plain{memcached.options()};
  EXPECT_TRUE(throws<invalid_argument>("leases", [&] { plain.invalidate("k", {.embargo = 1s}); }));
  EXPECT_TRUE(throws<invalid_argument>("leases", [&] { plain.invalidate_prefix("k"); }));
  EXPECT_TRUE(
      throws<invalid_argument>("Redis", [&] { Client{redis.options(Strategy::meta_leases)}; }));
  EXPECT_TRUE(throws<invalid_argument>("redis://",
                                       [&] { Client{memcached.options(Strategy::redis_token)}; }));
  EXPECT_TRUE(throws<Rejected>("leasehold-server", [&] {
    (void)Client{memcached.options(Strategy::leases)}.get("k", failing);
  }));
}

}  // namespace
}  // namespace leasehold::client::test
