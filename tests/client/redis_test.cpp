// What is peculiar to redis:// addresses: databases, long keys, and which product answers.

#include <algorithm>
#include <set>

#include "leasehold/probe.h"
#include "stand_ins.h"

namespace leasehold::client::test {
namespace {

using namespace std::string_literals;

Client in_database(const Daemon& daemon, int database, Strategy strategy) {
  Options options = daemon.options(strategy);
  options.servers = {redis_address(daemon.port(), '/' + std::to_string(database))};
  return Client{options};
}

std::set<std::string> listed_under(Client& cache, const std::string& prefix) {
  std::set<std::string> keys;
  cache.list_keys(prefix, [&](const KeyInfo& info) { keys.insert(info.key); });
  return keys;
}

class RedisProtocol : public testing::TestWithParam<Kind> {
 protected:
  Daemon& daemon = shared(GetParam());
  const Strategy strategy = daemon.options().strategy;
  Client cache = in_database(daemon, 5, strategy);
  const std::string key = fresh_key();
};

INSTANTIATE_TEST_SUITE_P(Products, RedisProtocol,
                         testing::Values(Kind::redis, Kind::leasehold_redis),
                         testing::PrintToStringParamName());

TEST_P(RedisProtocol, EveryConnectionIsInItsDatabase) {
  Client zero = in_database(daemon, 0, strategy);
  zero.set(key, "zero's");
  Options options = daemon.options();
  options.servers = cache.servers();
  options.max_connection_age = 1ms;
  Client restless{options};
  const char* const counter =
      GetParam() == Kind::redis ? "total_connections_received" : "total_connections";
  const long before = daemon.stat(counter);
  long asked = 0;
  eventually([&] {
    restless.invalidate(key);
    restless.set(key, "five's");
    return daemon.stat(counter) > before + ++asked + 3;
  });
  EXPECT_EQ(ask_directly(daemon.port(), "GET " + key, 5), "$6\r\nfive's\r\n");
  EXPECT_EQ(zero.find(key).value().value, "zero's");
}

TEST_P(RedisProtocol, AMissingDatabaseIsNamedAndNoOtherIsUsed) {
  Client lost = in_database(daemon, 16, strategy);
  EXPECT_TRUE(throws<Unsupported>("no database 16", [&] { (void)lost.get(key, giving("v1")); }));
  EXPECT_TRUE(throws<Unsupported>("no database 16", [&] { lost.set(key, "v1"); }));
  EXPECT_TRUE(throws<Rejected>("no database 16", [&] { lost.invalidate(key); }));
  EXPECT_FALSE(in_database(daemon, 0, strategy).find(key));
}

TEST_P(RedisProtocol, AKeyIsAnyBytesUpToTheLimit) {
  for (const auto& [each, suffix] : {std::pair{strategy, 0},
                                     {Strategy::redis_token, 0},
                                     {Strategy::lock_key, 5},
                                     {Strategy::versioned_keys, 17}}) {
    SCOPED_TRACE(to_string(each));
    Client client = in_database(daemon, 5, each);
    std::string longest = fresh_key() + "\0\r\n \xff"s;
    longest.resize(kLongestKeyBytes - suffix, '\0');
    EXPECT_EQ(told(client.get(longest, giving("v1"))), "loaded v1");
    EXPECT_EQ(told(client.get(longest, failing)), "hit v1");
    client.invalidate(longest);
    EXPECT_FALSE(client.peek(longest));
    EXPECT_TRUE(client.accepts_key(longest) && !client.accepts_key(longest + 'k'));
    EXPECT_TRUE(
        throws<std::invalid_argument>("too long", [&] { client.invalidate(longest + 'k'); }));
  }
}

TEST_P(RedisProtocol, ABatchOfLongKeysIsSentInPartsAndAnsweredInOrder) {
  Strings keys;
  for (int i = 0; i < 40; ++i) keys.push_back(key + std::to_string(i) + std::string(4000, 'k'));
  const BatchLoader echo = [](std::span<const Load> loads) {
    std::vector<Loaded> loaded;
    for (const Load& load : loads) loaded.push_back({std::string{load.key}});
    return loaded;
  };
  (void)cache.get_many(keys, echo);
  const std::vector<Result> results = cache.get_many(keys, echo);
  for (std::size_t i = 0; i < keys.size(); ++i) EXPECT_TRUE(told(results[i]) == "hit " + keys[i]);
}

TEST_P(RedisProtocol, AListingTakesItsPrefixLiterallyAndKeepsToItsDatabase) {
  std::set<std::string> all;
  for (int i = 0; i < 2500; ++i) all.insert(key + std::to_string(i));
  const Strings odd{"*", "?", "[0-9]", "\\", "\0\xff"s, std::string(4000, '*') + '!'};
  for (const std::string& each : odd) all.insert(key + 'o' + each);
  for (const std::string& each : all) cache.set(each, "v1");
  in_database(daemon, 6, strategy).set(key + "elsewhere", "v1");

  EXPECT_TRUE(listed_under(cache, key) == all);
  for (const std::string& each : odd) {
    EXPECT_EQ(listed_under(cache, key + 'o' + each).size(), each == "*" ? 2U : 1U) << each;
  }
}

TEST(RedisAddresses, AFleetWithMemcachedKeepsMemcachedsLimit) {
  const Client mixed{{.servers = {"redis://127.0.0.1", "127.0.0.2"}}};
  const std::string key(251, 'k');
  EXPECT_FALSE(mixed.accepts_key(key));
  EXPECT_TRUE(mixed.each_server().front().accepts_key(key));
}

TEST(RealRedis, SaysAtFirstUseThatItHasNoLeases) {
  const auto refuses = [](const std::function<void(Client&)>& call) {
    Client cache{shared(Kind::redis).options(Strategy::leases)};
    return throws<Rejected>("needs leasehold-server", [&] { call(cache); });
  };
  EXPECT_TRUE(refuses([](Client& cache) { (void)cache.get("k", failing); }));
  EXPECT_TRUE(refuses([](Client& cache) { (void)cache.look_up("k"); }));
  EXPECT_TRUE(refuses([](Client& cache) { cache.invalidate("k"); }));
  EXPECT_TRUE(refuses([](Client& cache) { cache.invalidate_prefix("k"); }));
  EXPECT_TRUE(refuses([](Client& cache) { (void)cache.peek("k"); }));
  EXPECT_TRUE(refuses([](Client& cache) { (void)cache.sample_keys(1); }));
}

TEST(RedisPort, LeasesAndPrefixesKeepToTheirDatabase) {
  Client one = in_database(shared(Kind::leasehold_redis), 1, Strategy::leases);
  Client two = in_database(shared(Kind::leasehold_redis), 2, Strategy::leases);
  const std::string key = fresh_key() + "\0"s + std::string(3000, 'k');
  const Lease first = one.look_up(key, kAtOnce).lease.value();
  const Lease second = two.look_up(key, kAtOnce).lease.value();
  one.invalidate_prefix(key.substr(0, 2000));
  EXPECT_FALSE(one.fill(first, {"v1"}));
  EXPECT_TRUE(two.fill(second, {"v1"}));
  eventually([&] {  // A sample often misses a lone key.
    EXPECT_TRUE(one.sample_keys(10, key).empty());
    return std::ranges::count(two.sample_keys(10, key), key, &KeyInfo::key) == 1;
  });
}

TEST(RedisPort, SharesDatabaseZeroWithTheMemcachedPortButNotItsFlags) {
  const Daemon& daemon = shared(Kind::leasehold_redis);
  Client redis = in_database(daemon, 0, Strategy::leases);
  Options options = daemon.options();
  options.servers = {"127.0.0.1:" + std::to_string(daemon.memcached_port())};
  Client memcached{options};
  const auto no_row = [] { return std::nullopt; };

  for (const auto& [one, other] : {std::pair{&redis, &memcached}, {&memcached, &redis}}) {
    const std::string key = fresh_key();
    const Lease lease = one->look_up(key, kAtOnce).lease.value();
    EXPECT_EQ(other->look_up(key, kAtOnce).answer, Answer::wait);
    other->invalidate(key);
    EXPECT_FALSE(one->fill(lease, {"v1"}));
    EXPECT_EQ(told(one->get(key, giving("v2"), kPatient)), "loaded v2");
    EXPECT_EQ(told(other->get(key, failing)), "hit v2");

    // docs/client.md warns of this.
    (void)one->get(key + "gone", no_row);
    EXPECT_EQ(other->find(key + "gone").value().value,
              one == &redis ? "\0leasehold:1279787009:"s : "");
  }
}

TEST(RedisPort, AProbeLeavesNoTraceUnderAnyStrategy) {
  const Daemon daemon{Kind::leasehold_redis};
  for (const Strategy strategy : {Strategy::leases, Strategy::plain}) {
    Client cache{daemon.options(strategy)};
    for (int i = 0; i < 200; ++i) cache.set(std::to_string(i), "v1");
    const Compare same = [](auto, const auto&) { return Verdict::same; };
    EXPECT_EQ(probe(cache, same, {.all = true}).checked, 200U);
    eventually([&] { return probe(cache, same, {.duration = 20ms}).checked > 0; });
  }
  EXPECT_EQ(daemon.stat("cmd_get"), 0);
}

TEST(RedisPort, ARefusedListingIsNotAnEmptyOne) {
  const Daemon daemon{Kind::leasehold_redis, {"-X"}};
  Client cache{daemon.options()};
  EXPECT_THROW(listed_under(cache, ""), Rejected);
  EXPECT_THROW((void)cache.sample_keys(1), Rejected);
}

TEST(RedisPort, AClientFollowsAnAddressFromOneProductToTheOther) {
  Daemon redis{Kind::redis};
  Client cache{redis.options(Strategy::redis_token)};
  const auto stores = [&] {
    return cache.fill(cache.look_up("k", kAtOnce).lease.value(), {"v1"}) && cache.peek("k");
  };
  EXPECT_TRUE(stores());
  redis.stop();
  {
    const Daemon leasehold{Kind::leasehold, {"--redis-port", std::to_string(redis.port())}};
    eventually([&] { return is_open(redis.port()); });
    EXPECT_TRUE(stores());
  }
  eventually([&] { return !is_open(redis.port()); });
  redis.start();
  EXPECT_TRUE(stores());
}

TEST(RedisPort, ABrokenReplyIsNeverAValueNorAnAcknowledgement) {
  for (const std::string& reply :
       Strings{"$2\r\nv0\r\n", "*0\r\n", "*4\r\n$3\r\nhit\r\n$-1\r\n$-1\r\n$-1\r\n",
               "*4\r\n$3\r\nnew\r\n$2\r\nv0\r\n$-1\r\n$-1\r\n",
               "*4\r\n$5\r\nlease\r\n$-1\r\n$-1\r\n$-1\r\n",
               "*4\r\n$5\r\nlease\r\n$-1\r\n$1\r\n7\r\n$1\r\nx\r\n", "-OOM no memory\r\n",
               "-ERR max number of clients reached\r\n"}) {
    const Relay relay{shared(Kind::redis), [&](const std::string&) { return reply; }};
    Client cache{{.servers = {relay.address()}, .timeout = kPatience, .retry_pause = 0ms}};
    EXPECT_EQ(told(cache.get("k", giving("v1"))), "fallback v1") << reply;
    EXPECT_THROW(cache.invalidate("k"), Unavailable) << reply;
  }
}

}  // namespace
}  // namespace leasehold::client::test
