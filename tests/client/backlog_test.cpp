// Invalidations that a server missed.

#include "client/connections/backlog.h"

#include <algorithm>
#include <deque>

#include "stand_ins.h"

namespace leasehold::client::test {
namespace {

// A client whose server can be cut off while it goes on running.
class Outage {
 public:
  explicit Outage(const Daemon& daemon, Strategy strategy = Strategy::leases,
                  std::size_t capacity = 100'000)
      : relay_{daemon},
        direct{daemon.options(strategy)},
        cache{{.servers = {relay_.address()},
               .strategy = strategy,
               .timeout = kPatience,
               .retry_pause = 0ms,
               .max_connections = 1,
               .max_undelivered = capacity}} {}

  void miss(const std::function<void()>& call) {
    relay_.is_cut_off = true;
    EXPECT_THROW(call(), Unavailable);
    relay_.is_cut_off = false;
  }

 private:
  Relay relay_;

 public:
  Client direct;
  Client cache;
};

TEST(Undelivered, IsReplayedBeforeTheNextReadUnderEveryStrategy) {
  for (const auto& [kind, strategy] : {std::pair{Kind::leasehold, Strategy::leases},
                                       {Kind::leasehold_redis, Strategy::leases},
                                       {Kind::memcached, Strategy::meta_leases},
                                       {Kind::memcached, Strategy::lock_key},
                                       {Kind::memcached, Strategy::versioned_keys},
                                       {Kind::redis, Strategy::redis_token},
                                       {Kind::redis, Strategy::version_check},
                                       {Kind::redis, Strategy::plain}}) {
    SCOPED_TRACE(to_string(strategy));
    Outage outage{shared(kind), strategy};
    Client& cache = outage.cache;
    const Strings keys{fresh_key(), fresh_key(), fresh_key()};
    for (const std::string& key : keys) ASSERT_EQ(told(cache.get(key, giving("v1"))), "loaded v1");

    outage.miss([&] { cache.invalidate(keys[0], {.version = 2}); });
    outage.miss([&] { cache.set(keys[1], "v2"); });
    EXPECT_EQ(cache.undelivered().at(0).kept, 2U);
    EXPECT_TRUE(outage.direct.peek(keys[0]));

    EXPECT_EQ(told(cache.get(keys[2], failing)), "hit v1");
    EXPECT_TRUE(cache.undelivered().empty());
    EXPECT_FALSE(outage.direct.peek(keys[0]));
    EXPECT_FALSE(outage.direct.peek(keys[1]));
  }
}

class UndeliveredLeases : public testing::TestWithParam<Kind> {};

INSTANTIATE_TEST_SUITE_P(Ports, UndeliveredLeases, testing::ValuesIn(kLeaseholdPorts),
                         testing::PrintToStringParamName());

TEST_P(UndeliveredLeases, IsReplayedByEveryCallThatReadsOrWrites) {
  Outage outage{shared(GetParam())};
  Client& cache = outage.cache;
  const std::string other = fresh_key();
  for (const std::function<void()>& call : std::vector<std::function<void()>>{
           [&] { (void)cache.find(other); }, [&] { (void)cache.peek(other); },
           [&] { cache.set(other, "v1"); }, [&] { (void)cache.look_up(other); },
           [&] { cache.invalidate(other); }}) {
    const std::string prefix = fresh_key();
    cache.set(prefix + "1", "v1");
    outage.miss([&] { cache.invalidate_prefix(prefix, {.version = 9}); });
    call();
    EXPECT_EQ(outage.direct.look_up(prefix + "1").lease.value().floor, 9U);
  }
}

TEST_P(UndeliveredLeases, NeverUndoesALaterSet) {
  Outage outage{shared(GetParam())};
  const std::string key = fresh_key();
  outage.miss([&] { outage.cache.set(key, "v1"); });
  outage.cache.set(key, "v2");
  EXPECT_EQ(told(outage.cache.get(key, failing)), "hit v2");
}

TEST_P(UndeliveredLeases, PastTheBoundReadsBypassTheServerUntilItHasRecovered) {
  Outage outage{shared(GetParam()), Strategy::leases, 2};
  Client& cache = outage.cache;
  const Strings keys{fresh_key(), fresh_key(), fresh_key()};
  const std::string bystander = fresh_key();
  cache.set(keys[2], "v1");
  cache.set(bystander, "kept");
  outage.miss([&] { cache.invalidate_many(keys); });
  EXPECT_EQ(told(cache.get(keys[2], giving("v2"))), "fallback v2");
  const Undelivered missed = cache.undelivered().at(0);
  EXPECT_TRUE(missed.overflowed && missed.kept == 0);

  cache.invalidate(keys[2]);
  EXPECT_THROW(cache.recovered("elsewhere"), std::invalid_argument);
  cache.recovered(missed.server);
  EXPECT_EQ(told(cache.get(bystander, failing)), "hit kept");
}

TEST(Undelivered, WhatTheServerCanNeverDoBarsNoRead) {
  Outage outage{shared(Kind::memcached)};
  const std::string key = fresh_key();
  outage.cache.set(key, "v1");
  outage.miss([&] { outage.cache.invalidate_prefix("a"); });
  outage.miss([&] { outage.cache.invalidate(key); });
  EXPECT_FALSE(outage.cache.find(key));
  EXPECT_TRUE(outage.cache.undelivered().empty());
}

TEST(Undelivered, OneRefusedAtTheLoginIsKept) {
  const Daemon daemon{Kind::redis, {"--requirepass", "x"}};
  std::atomic<bool> refusing = true;
  const Relay relay{daemon,
                    [&](const std::string& reply) { return refusing ? "-WRONGPASS\r\n" : reply; }};
  Options options = daemon.options();
  options.password = "x";
  Client{options}.set("k", "v1");
  options.servers = {relay.address()};
  Client cache{options};
  EXPECT_THROW(cache.invalidate("k"), Rejected);
  EXPECT_THROW((void)cache.find("k"), Rejected);
  refusing = false;
  EXPECT_FALSE(cache.find("k"));
}

TEST_P(UndeliveredLeases, NoThreadReadsPastAnothersReplay) {
  Outage outage{shared(GetParam())};
  Strings keys;
  for (int i = 0; i < 3000; ++i) keys.push_back(fresh_key());
  const std::string last = *std::ranges::max_element(keys);
  outage.cache.set(last, "v1");
  outage.miss([&] { outage.cache.invalidate_many(keys); });
  std::deque<Meanwhile> readers;
  for (int i = 0; i < 8; ++i) {
    readers.emplace_back([&] { return outage.cache.get(last, giving("v2")); });
  }
  for (Meanwhile& reader : readers) EXPECT_TRUE(reader.outcome().ends_with(" v2"));
}

TEST(Backlog, AReplayStopsAtItsDeadline) {
  Backlog backlog{5000};
  for (int i = 0; i < 1500; ++i) backlog.keep(std::vector<Outdated>{{std::to_string(i)}}, {});
  EXPECT_FALSE(backlog.replay([](auto) {}, {}, {}));
  EXPECT_EQ(backlog.size(), 1500U - 1024);
  EXPECT_TRUE(backlog.replay([](auto) {}, {}, {}));
}

TEST(Backlog, KeepsTheHighestVersionAndWhatIsLeftOfAnEmbargo) {
  Backlog backlog{1};
  const Instant start;
  backlog.keep(std::vector<Outdated>{{"k", {7, 5s}}, {"k", {3}}, {"k"}}, start);
  EXPECT_FALSE(backlog.has_overflowed());
  std::vector<Invalidation> sent;
  const auto send = [&](std::span<const Outdated> part) {
    sent.push_back(part[0].how);
    EXPECT_EQ(backlog.size(), 1U) << "other readers must still wait";
    if (sent.size() == 1) backlog.keep(std::vector<Outdated>{{"k", {8}}}, start);
  };
  ASSERT_TRUE(backlog.replay(send, start + 2s, Instant::max()));
  ASSERT_EQ(sent.size(), 2U) << "one kept during the replay is sent too";
  EXPECT_TRUE(sent[0].version == 7U && sent[0].embargo == 3s && sent[1].version == 8U);
  EXPECT_EQ(backlog.size(), 0U);
}

}  // namespace
}  // namespace leasehold::client::test
