// Several servers: where keys go, and the calls that reach them all.

#include <libmemcached/memcached.h>

#include <algorithm>
#include <memory>
#include <set>
#include <utility>

#include "stand_ins.h"

namespace leasehold::client::test {
namespace {

// Nothing connects: both libraries only compute.
TEST(Ketama, PlacesKeysAsLibmemcachedDoes) {
  for (const int count : {2, 3, 4, 5, 7, 10, 25, 47, 61, 100}) {
    const std::unique_ptr<memcached_st, decltype(&memcached_free)> theirs{memcached_create(nullptr),
                                                                          memcached_free};
    Options options{.servers = {}};
    for (int i = 0; i < count; ++i) {
      const std::string host = i == 2 ? "::1" : "127.0.0." + std::to_string(i + 1);
      const auto port = static_cast<in_port_t>(11211 + i % 3);
      if (i == 3) {
        options.servers.emplace_back("/absent/socket");
        memcached_server_add_unix_socket(theirs.get(), "/absent/socket");
        continue;
      }
      options.servers.push_back((i == 2 ? "[::1]" : host) + ':' + std::to_string(port));
      memcached_server_add(theirs.get(), host.c_str(), port);
    }
    memcached_behavior_set(theirs.get(), MEMCACHED_BEHAVIOR_KETAMA_WEIGHTED, 1);
    const Client ours{options};
    for (int i = 0; i < 3000; ++i) {
      const std::string key = "usér:" + std::to_string(i);
      const std::size_t index = memcached_generate_hash(theirs.get(), key.data(), key.size());
      ASSERT_EQ(ours.server_for(key), options.servers.at(index)) << count << " servers, " << key;
    }
  }
}

TEST(Ketama, DatabaseZeroMovesNoKeyAndOthersAreServersOfTheirOwn) {
  const Client bare{{.servers = {"127.0.0.1:6379", "127.0.0.2:7000"}}};
  const Client zero{{.servers = {"redis://127.0.0.1/0", "redis://127.0.0.2:7000/"}}};
  const Client apart{{.servers = {"redis://[::1]/1", "redis://[::1]:6379/2"}}};
  int in_first = 0;
  for (int i = 0; i < 1000; ++i) {
    const std::string key = "user:" + std::to_string(i);
    ASSERT_EQ(bare.server_for(key) == bare.servers()[0], zero.server_for(key) == zero.servers()[0]);
    if (apart.server_for(key) == apart.servers()[0]) ++in_first;
  }
  EXPECT_NEAR(in_first, 500, 150);
}

// The second server is always on the memcached port.
class Pair : public testing::TestWithParam<Kind> {
 protected:
  Pair() {
    for (int i = 0; i < 100; ++i) keys.push_back("user:" + std::to_string(i));
    for (const std::string& key : keys) cache.set(key, "v1");
  }
  [[nodiscard]] bool is_on_first(const std::string& key) const {
    return cache.server_for(key) == first.address();
  }

  Daemon first{GetParam()};
  Daemon second{Kind::leasehold};
  Client cache{
      {.servers = {first.address(), second.address()}, .timeout = kPatience, .retry_pause = 1ms}};
  Strings keys;
};

INSTANTIATE_TEST_SUITE_P(Ports, Pair, testing::ValuesIn(kLeaseholdPorts),
                         testing::PrintToStringParamName());

TEST_P(Pair, ADeadServersKeysAreNeverMoved) {
  const long on_second = second.stat("curr_items");
  EXPECT_EQ(100 - on_second, std::ranges::count_if(keys, [&](auto& k) { return is_on_first(k); }));
  first.stop();
  const auto results = cache.get_many(
      keys, [](std::span<const Load> loads) { return std::vector<Loaded>(loads.size(), {"v2"}); });
  for (std::size_t i = 0; i < keys.size(); ++i) {
    EXPECT_EQ(told(results[i]), is_on_first(keys[i]) ? "fallback v2" : "hit v1");
  }
  EXPECT_EQ(second.stat("curr_items"), on_second);

  // The living server is served all the same.
  EXPECT_TRUE(throws<Unavailable>(first.address(), [&] { cache.invalidate_many(keys); }));
  Client survivor{second.options()};
  for (const std::string& key : keys) EXPECT_FALSE(survivor.peek(key));
  EXPECT_TRUE(throws<Unavailable>(first.address(), [&] { cache.invalidate_prefix("user:"); }));
  EXPECT_EQ(second.stat("prefix_invalidations"), 1);
}

TEST_P(Pair, ListsSamplesAndPrefixesCoverEveryServer) {
  cache.set("a b:1", "v1");
  const auto stats = cache.stats();
  ASSERT_EQ(stats.size(), 2U);
  EXPECT_EQ(stats[1].server, second.address());

  Strings listed;
  cache.list_keys("user:", [&](const KeyInfo& info) {
    EXPECT_EQ(cache.peek(info.key).value().cas, info.cas);
    listed.push_back(info.key);
  });
  EXPECT_TRUE(std::ranges::is_permutation(listed, keys));

  const std::vector<KeyInfo> sample = cache.sample_keys(5, "user:");
  EXPECT_TRUE(!sample.empty() && sample.size() <= 10) << sample.size();
  for (const KeyInfo& info : sample) {
    EXPECT_TRUE(info.key.starts_with("user:"));
    if (GetParam() == Kind::leasehold_redis && is_on_first(info.key)) continue;
    EXPECT_LT(std::chrono::abs(std::chrono::system_clock::now() - info.last_access), 1h);
  }

  cache.invalidate_prefix("user:", {.version = 9});
  for (const std::string& key : keys) EXPECT_EQ(cache.look_up(key).lease.value().floor, 9U);
  EXPECT_TRUE(cache.peek("a b:1"));
  cache.invalidate_prefix("a b");
  EXPECT_FALSE(cache.peek("a b:1"));
}

TEST(Inspection, APeekLeavesNoTraceAndOddKeysAreListedAsTheyAre) {
  for (const Kind kind : {Kind::memcached, Kind::leasehold}) {
    const Daemon daemon{kind};
    Client cache{daemon.options()};
    const std::string key = "odd key%\n";
    const auto was_fetched = [&] {
      std::vector<KeyInfo> listed;
      cache.list_keys("odd ", [&](const KeyInfo& info) { listed.push_back(info); });
      EXPECT_EQ(listed.at(0).key, key);
      return listed.at(0).fetched;
    };
    cache.set(key, "v1");
    const Entry entry = cache.peek(key).value();
    EXPECT_FALSE(was_fetched());
    EXPECT_EQ(cache.find(key).value().cas, entry.cas);
    EXPECT_TRUE(was_fetched());
    cache.set(key, "v1");
    EXPECT_NE(cache.peek(key).value().cas, entry.cas);
  }
}

TEST(Inspection, AListingMayBeginWithOkAndFindTheTableLocked) {
  const Daemon daemon{Kind::leasehold};
  Client{daemon.options()}.set("k", "v1");
  // As memcached 1.6.45 answers, at first while its hash table grows.
  std::atomic<int> refusals = 2;
  const Relay relay{
      daemon, [&, listing = std::string{}](const std::string& part) mutable -> std::string {
        listing += part;
        if (!listing.ends_with("END\r\n")) return "";
        const std::string whole = std::exchange(listing, {});
        return "OK\r\n" + (--refusals >= 0 ? "ERROR locked try again later\r\n" : whole);
      }};
  Strings listed;
  Client{{.servers = {relay.address()}, .timeout = kPatience}}.list_keys(
      "", [&](const KeyInfo& info) { listed.push_back(info.key); });
  EXPECT_EQ(listed, Strings{"k"});
  EXPECT_EQ(relay.round_trips, 3);
}

TEST(Inspection, ASampleMayBeLargerThanTheServersCap) {
  for (const Kind kind : kLeaseholdPorts) {
    const Daemon daemon{kind};
    Client cache{daemon.options()};
    for (int i = 0; i < 10'000; ++i) cache.set(std::to_string(i), "v1");
    std::set<std::string> keys;
    const std::vector<KeyInfo> sample = cache.sample_keys(1500, "");
    for (const KeyInfo& info : sample) keys.insert(info.key);
    EXPECT_EQ(sample.size(), 1500U);
    EXPECT_EQ(keys.size(), 1500U);
  }
}

}  // namespace
}  // namespace leasehold::client::test
