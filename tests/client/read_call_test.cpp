// The read-through call, mostly against each of leasehold-server's ports.

#include <algorithm>
#include <deque>
#include <limits>
#include <map>

#include "stand_ins.h"

namespace leasehold::client::test {
namespace {

class Reads : public testing::TestWithParam<Kind> {
 protected:
  void await_parks(int count) {
    eventually([&] { return daemon.stat("lease_parks") >= parks_before + count; });
  }
  Lease hold(const std::string& held) { return other.look_up(held, kAtOnce).lease.value(); }
  void outdate(const std::string& value) {
    other.set(key, value);
    other.invalidate(key);
  }
  // Asked of the server directly, since the library does not show TTLs.
  [[nodiscard]] int ttl_of(const std::string& name) const {
    if (GetParam() == Kind::leasehold_redis) {
      return std::stoi(ask_directly(daemon.port(), "TTL " + name, 3).substr(1));
    }
    return std::stoi(ask_directly(daemon.port(), "mg " + name + " t").substr(4));  // HD t<seconds>
  }

  Daemon& daemon = shared(GetParam());
  Client cache{daemon.options()};
  Client other{daemon.options()};
  const std::string key = fresh_key();
  const long parks_before = daemon.stat("lease_parks");
};

INSTANTIATE_TEST_SUITE_P(Ports, Reads, testing::ValuesIn(kLeaseholdPorts),
                         testing::PrintToStringParamName());

Options without_a_server() { return {.servers = {"127.0.0.1:" + std::to_string(dead_port())}}; }

TEST_P(Reads, AWaiterIsGivenTheFill) {
  const Lease lease = hold(key);
  Meanwhile waiter{[&] { return cache.get(key, failing, kPatient); }};
  await_parks(1);
  EXPECT_TRUE(other.fill(lease, {"v1"}));
  EXPECT_EQ(waiter.outcome(), "waited v1");
}

class HandOff : public testing::TestWithParam<Kind> {};

INSTANTIATE_TEST_SUITE_P(Ports, HandOff, testing::ValuesIn(kLeaseholdPorts),
                         testing::PrintToStringParamName());

TEST_P(HandOff, ARefusedFillAnswersOnlyThoseWhoCameBeforeTheWrite) {
  const Daemon daemon{GetParam(), {"--lease-pace", "60s"}};  // No second holder meanwhile.
  Client cache{daemon.options()};
  const Lease lease = cache.look_up("k", kAtOnce).lease.value();
  Meanwhile early{[&] { return cache.get("k", giving("v2"), kPatient); }};
  eventually([&] { return daemon.stat("lease_parks") == 1; });
  cache.invalidate("k");
  Gate gate;  // A woken reader takes the current value if there is one, so v2 must come later.
  Meanwhile late{[&] { return cache.get("k", gate.before(giving("v2")), kPatient); }};
  eventually([&] { return daemon.stat("lease_parks") == 2; });
  EXPECT_FALSE(cache.fill(lease, {"v1"}));
  EXPECT_EQ(early.outcome(), "waited v1");
  gate.open();
  EXPECT_EQ(late.outcome(), "loaded v2");
}

TEST_P(Reads, AtTheDeadlineItFallsBackWithoutFilling) {
  const Lease lease = hold(key);
  const auto loader = [](const Load& load) { return load.fallback ? "told" : "not told"; };
  EXPECT_EQ(told(cache.get(key, loader, {.wait = 20ms})), "fallback told");
  EXPECT_FALSE(cache.peek(key));
  EXPECT_TRUE(other.fill(lease, {"v1"}));
}

TEST_P(Reads, AParkMayOutlastTheTimeOut) {
  Options hasty = daemon.options();
  hasty.timeout = 250ms;
  (void)hold(key);
  EXPECT_EQ(Client{hasty}.look_up(key, {.wait = 300ms}).answer, Answer::wait);
}

TEST_P(Reads, TheLargestOptionsAreAccepted) {
  constexpr std::uint64_t kHighest = std::numeric_limits<std::uint64_t>::max();
  const ReadOptions largest{.ttl = Seconds::max(),
                            .jitter = 0,
                            .wait = Milliseconds::max(),
                            .lease_lifetime = Seconds::max(),
                            .accept_stale = Milliseconds::max(),
                            .refresh_within = Seconds::max()};
  cache.invalidate(key, {.version = kHighest});
  const Lease lease = cache.look_up(key, largest).lease.value();
  EXPECT_EQ(lease.floor, kHighest);
  EXPECT_TRUE(cache.fill(lease, {"v1", kHighest}, largest));
  EXPECT_EQ(ttl_of(key), -1);
}

TEST_P(Reads, AWaiterTakesOverFromALoaderThatThrows) {
  Gate gate;
  Meanwhile thrower{[&] { return cache.get(key, gate.before(failing), kPatient); }};
  gate.await();
  Meanwhile waiter{[&] { return cache.get(key, giving("v1"), kPatient); }};
  await_parks(1);
  gate.open();
  EXPECT_EQ(thrower.outcome(), "the database is down");
  EXPECT_EQ(waiter.outcome(), "loaded v1");
}

TEST_P(Reads, AStaleCopyCanReplaceTheError) {
  const ReadOptions tolerant{.wait = kPatience, .lease_lifetime = 60s, .stale_on_error = 60s};
  EXPECT_TRUE(
      throws<std::runtime_error>("database", [&] { (void)cache.get(key, failing, tolerant); }));
  outdate("v1");
  EXPECT_EQ(told(cache.get(key, failing, tolerant)), "stale v1");
  EXPECT_EQ(told(cache.get(key, giving("v2"), tolerant)), "loaded v2");
}

TEST_P(Reads, OthersTakeAStaleCopyWhileOneRefreshes) {
  outdate("v1");
  const ReadOptions tolerant{.wait = kPatience, .lease_lifetime = 60s, .accept_stale = 60s};
  const auto refresh = [&] {
    EXPECT_EQ(told(other.get(key, failing, tolerant)), "stale v1");
    EXPECT_EQ(other.look_up(key, kAtOnce).answer, Answer::wait);
    return "v2";
  };
  EXPECT_EQ(told(cache.get(key, refresh, tolerant)), "loaded v2");
  EXPECT_EQ(told(other.get(key, failing, tolerant)), "hit v2");
}

TEST_P(Reads, OneCallerRefreshesEarlyAndAFailureKeepsTheValue) {
  const ReadOptions early{
      .ttl = 1000s, .wait = kPatience, .lease_lifetime = 60s, .refresh_within = 200s};
  Client meta{shared(Kind::memcached).options(Strategy::meta_leases)};
  for (Client* client : {&cache, &meta}) {
    client->set(key, "v1", 100s);
    const auto refresh = [&] {
      EXPECT_EQ(told(client->get(key, giving("twice"), early)), "hit v1");
      return "v2";
    };
    EXPECT_EQ(told(client->get(key, refresh, early)), "loaded v2");
    EXPECT_EQ(told(client->get(key, giving("v3"), early)), "hit v2");

    client->set(key + "b", "v1", 100s);
    EXPECT_EQ(told(client->get(key + "b", failing, early)), "hit v1");
    EXPECT_EQ(client->peek(key + "b").value().value, "v1");
  }
}

TEST_P(Reads, TtlsAreJitteredAndMissingRowsHaveTheirOwn) {
  std::vector<int> ttls;
  for (int i = 0; i < 40; ++i) {
    const std::string each = key + std::to_string(i);
    (void)cache.get(each, giving("v"), {.ttl = 10'000s, .jitter = 0.5});
    ttls.push_back(ttl_of(each));
  }
  const auto [least, most] = std::ranges::minmax(ttls);
  EXPECT_TRUE(least > 4900 && most <= 10'000 && most - least > 1000) << least << ' ' << most;

  (void)cache.get(key + "gone", [] { return std::nullopt; }, {.missing_ttl = 700s, .jitter = 0});
  EXPECT_NEAR(ttl_of(key + "gone"), 700, 60);
  (void)cache.get(key + "ever", giving("v"), {.ttl = 0s, .jitter = 1});
  EXPECT_EQ(ttl_of(key + "ever"), -1);
  cache.set(key + "long", "v", 24h * 40);  // memcached would read this many seconds as a date.
  EXPECT_NEAR(ttl_of(key + "long"), 40 * 86400, 60);
}

TEST_P(Reads, TheLoaderIsToldTheFloorAndAReadBelowItIsStale) {
  cache.invalidate(key, {.version = 7});
  EXPECT_EQ(told(cache.get(key, giving("v6", 6))), "stale v6");
  const auto at_floor = [](const Load& load) {
    return Loaded{"v" + std::to_string(load.floor), load.floor};
  };
  EXPECT_EQ(told(cache.get(key, at_floor, kPatient)), "loaded v7");
  EXPECT_EQ(told(cache.get(key, failing)), "hit v7");
}

TEST_P(Reads, NothingIsStoredDuringAnEmbargo) {
  cache.invalidate(key, {.embargo = 60s});
  EXPECT_EQ(told(cache.get(key, giving("v1"))), "loaded v1");
  EXPECT_FALSE(cache.peek(key));
}

TEST_P(Reads, AValueTooLargeToCacheIsStillReturnedAndHoldsNoOneUp) {
  const std::string huge(3'000'000, 'x');
  for (Options options :
       {daemon.options(), shared(Kind::memcached).options(Strategy::meta_leases)}) {
    std::string reported;
    options.on_error = [&](const Error& error) { reported = error.what(); };
    Client client{options};
    EXPECT_EQ(client.get(key, giving(huge), kPatient).value.value().size(), huge.size());
    const bool is_redis = options.servers[0].starts_with("redis://");
    EXPECT_NE(reported.find(is_redis ? "value is larger" : "object too large"), reported.npos)
        << reported;
    EXPECT_EQ(told(client.get(key, giving("v1"), kPatient)), "loaded v1");
  }
}

TEST_P(Reads, ALoaderMayReadOtherKeysAndItsOwn) {
  Options narrow = daemon.options();
  narrow.max_connections = 1;
  Client client{narrow};
  const ReadOptions for_ever{.wait = Milliseconds::max(), .lease_lifetime = 600s};
  const auto outer = [&] {
    return told(client.get(key + "inner", giving("a"), for_ever)) + ", " +
           told(client.get(key, giving("b"), for_ever));
  };
  EXPECT_EQ(told(client.get(key, outer, for_ever)), "loaded loaded a, fallback b");
}

TEST_P(Reads, LoadersThatReadEachOthersKeysBothFinish) {
  Gate gate;
  const auto crossing = [&](const std::string& mine, const std::string& theirs) {
    const auto nested = [&] { return cache.get(theirs, giving("x"), {.wait = 50ms}).value; };
    return cache.get(mine, gate.before(nested), kPatient);
  };
  Meanwhile one{[&] { return crossing(key + "a", key + "b"); }};
  Meanwhile two{[&] { return crossing(key + "b", key + "a"); }};
  gate.await(2);
  gate.open();
  EXPECT_EQ(one.outcome(), "loaded x");
  EXPECT_EQ(two.outcome(), "loaded x");
}

TEST_P(Reads, ABatchFillsWhatItLeasedBeforeItWaits) {
  const Strings keys{key + "theirs", key + "mine", key + "dropped", key + "stuck"};
  const Lease theirs = hold(keys[0]);
  const Lease dropped = hold(keys[2]);
  const BatchLoader loader = [](std::span<const Load> loads) {
    return std::vector<Loaded>(loads.size(), {"mine"});
  };
  Meanwhile batch{[&] {
    std::string all;
    for (const Result& result : cache.get_many(std::span{keys}.first(3), loader, kPatient)) {
      all += told(result) + ';';
    }
    return Result{all};
  }};
  await_parks(1);
  EXPECT_EQ(other.peek(keys[1]).value().value, "mine");
  other.fill(theirs, {"theirs"});
  other.release(dropped);
  EXPECT_EQ(batch.outcome(), "hit waited theirs;loaded mine;loaded mine;");

  (void)hold(keys[3]);
  const std::vector<Result> late = cache.get_many(keys, loader, {.wait = 20ms});
  EXPECT_EQ(told(late[0]) + ';' + told(late[3]), "hit theirs;fallback mine");
}

TEST_P(Reads, ABatchLoaderThatMiscountsLeavesNoLeaseBehind) {
  const Strings keys{key + "a", key + "b"};
  EXPECT_TRUE(throws<std::invalid_argument>("1 results for 2 keys", [&] {
    (void)cache.get_many(keys, [](auto) { return std::vector<Loaded>(1); }, kPatient);
  }));
  for (const std::string& each : keys) EXPECT_TRUE(other.look_up(each, kPatient).lease);
}

TEST_P(Reads, WaitersNeverTakeTheConnectionThatTheFillNeeds) {
  Options narrow = daemon.options();
  narrow.max_connections = 3;
  Client client{narrow};
  Gate gate;
  std::deque<Meanwhile> readers;
  for (int i = 0; i < 12; ++i) {
    readers.emplace_back([&] { return client.get(key, gate.before(giving("v1")), kPatient); });
  }
  await_parks(2);
  gate.open();
  for (Meanwhile& reader : readers) EXPECT_TRUE(reader.outcome().ends_with(" v1"));
  EXPECT_EQ(gate.entered(), 1);
}

// Writes come faster than loads, so hardly a fill is stored. Two clients play two processes.
TEST_P(Reads, AWriteHotKeyStarvesNoReaderAndServesNothingOld) {
  std::atomic<long> committed = 0;
  std::atomic<long> acknowledged = 0;
  const std::jthread writer{[&](const std::stop_token& stop) {
    for (Client client{daemon.options()}; !stop.stop_requested();) {
      const long version = ++committed;
      client.invalidate(key);
      acknowledged = version;
      std::this_thread::sleep_for(5ms);
    }
  }};
  std::atomic<int> loads = 0;
  const auto query = [&] {
    ++loads;
    const long version = committed;
    std::this_thread::sleep_for(20ms);
    return std::to_string(version);
  };
  constexpr int kReaders = 24;
  constexpr int kReadsEach = 15;
  std::deque<Meanwhile> readers;
  for (int i = 0; i < kReaders; ++i) {
    readers.emplace_back([&, client = i % 2 == 0 ? &cache : &other] {
      for (int read = 0; read < kReadsEach; ++read) {
        const long known = acknowledged;
        const Result result = client->get(key, query, kPatient);
        if (result.origin == Origin::fallback || std::stol(*result.value) < known) return result;
      }
      return Result{"all fresh"};
    });
  }
  for (Meanwhile& reader : readers) EXPECT_EQ(reader.outcome(), "hit all fresh");
  EXPECT_LT(loads, kReaders * kReadsEach / 3);
}

// Nothing shows when a thread has joined a group, so `attempt` is repeated with a longer pause for
// that each time, until it reports that all had joined.
bool succeeds_with_some_pause(const std::function<bool(Milliseconds)>& attempt) {
  for (Milliseconds pause = 10ms; pause < kPatience / 2; pause *= 4) {
    if (attempt(pause)) return true;
  }
  return false;
}

TEST(Coalescing, ThreadsShareOneLoadWhereTheCacheWouldLetThemAllThrough) {
  constexpr int kReaders = 16;
  Daemon& daemon = shared(Kind::memcached);
  const auto count_loads = [&](bool coalesce, Milliseconds pause) {
    Options options = daemon.options();
    options.coalesce = coalesce;
    Client cache{options};
    const std::string key = fresh_key();
    const long misses = daemon.stat("get_misses");
    Gate gate;
    std::deque<Meanwhile> readers;
    for (int i = 0; i < kReaders; ++i) {
      readers.emplace_back([&] { return cache.get(key, gate.before(giving("v1")), kPatient); });
    }
    eventually([&] { return daemon.stat("get_misses") >= misses + kReaders; });
    gate.await(coalesce ? 1 : kReaders);
    std::this_thread::sleep_for(pause);
    EXPECT_EQ(gate.entered(), coalesce ? 1 : kReaders);
    gate.open();
    for (Meanwhile& reader : readers) EXPECT_TRUE(reader.outcome().ends_with(" v1"));
    return gate.entered();
  };
  EXPECT_EQ(count_loads(false, 0ms), kReaders);
  EXPECT_TRUE(succeeds_with_some_pause([&](auto pause) { return count_loads(true, pause) == 1; }));
}

// The first load began before the others came, so it serves only its own caller. The second fails
// only its leader, and the rest try again.
TEST(Coalescing, FallbacksAreSharedAndAFailureStrandsNoOne) {
  constexpr int kReaders = 16;
  EXPECT_TRUE(succeeds_with_some_pause([&](Milliseconds pause) {
    std::atomic<int> arrived = 0;
    Options options = without_a_server();
    options.on_error = [&](const Error&) { ++arrived; };
    Client cache{options};
    std::atomic<int> loads = 0;
    const auto second_fails = [&] {
      const int load = ++loads;
      if (load == 2) return failing();
      std::this_thread::sleep_for(pause);
      return Loaded{load == 1 ? "v1" : "v2"};
    };
    Gate gate;
    std::deque<Meanwhile> readers;
    for (int i = 0; i < kReaders; ++i) {
      readers.emplace_back([&] { return cache.get("k", gate.before(second_fails), kPatient); });
    }
    eventually([&] { return arrived == kReaders; });
    gate.open();
    std::map<std::string, int> outcomes;
    for (Meanwhile& reader : readers) ++outcomes[reader.outcome()];
    EXPECT_EQ(outcomes["fallback v1"], 1);
    EXPECT_EQ(outcomes["fallback v2"], kReaders - 2);
    return loads <= 4;  // The first to retry after the failure may start before the rest.
  }));
}

TEST(Fallbacks, AreCappedAndANestedOneNeedsNoSecondPlace) {
  Options options = without_a_server();
  options.max_fallbacks = 2;
  Client cache{options};
  Gate gate;
  const auto nested = [&] { return cache.get("inner", giving("v1"), kPatient).value; };
  Meanwhile one{[&] { return cache.get("a", gate.before(nested), kPatient); }};
  Meanwhile two{[&] { return cache.get("b", gate.before(nested), kPatient); }};
  gate.await(2);
  EXPECT_TRUE(throws<Overloaded>("2 fallbacks",
                                 [&] { (void)cache.get("c", giving("v1"), {.wait = 10ms}); }));
  Meanwhile queued{[&] { return cache.get("c", giving("v1"), kPatient); }};
  gate.open();
  for (Meanwhile* reader : {&one, &two, &queued}) EXPECT_EQ(reader->outcome(), "fallback v1");
}

}  // namespace
}  // namespace leasehold::client::test
