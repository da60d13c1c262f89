#include <fmt/core.h>

#include <sstream>

#include "advised.h"

namespace leasehold::advice {
namespace {

using AdvisedPolicy = Advised;

TEST_F(AdvisedPolicy, CuresBothBugsOfOnePrefixInOneTable) {
  stale_set("user:1");
  herd("user:2", 8, 180ms);
  const Policy policy = advised_for("user:3");
  EXPECT_EQ(policy.guard, GuardMode::exclusive);
  EXPECT_EQ(policy.guard_wait, 300ms);
  EXPECT_EQ(advised_for("cart:3"), Policy{});
}

TEST_F(AdvisedPolicy, HasAReasonBesideEverySetting) {
  use_file("stale-for = '3s'\nprefix.'cart:'.guard-wait = '1s'");
  stale_set(":1:user:1");
  count(":1:rate:1");
  std::istringstream lines{advice().policy};
  int settings = 0;
  for (std::string line; std::getline(lines, line);) {
    if (line.empty() || line.starts_with('[') || line.starts_with('#')) continue;
    EXPECT_THAT(line, testing::ContainsRegex("\" +# [A-Z]"));
    ++settings;
  }
  EXPECT_GE(settings, 7);
}

TEST_F(AdvisedPolicy, KeepsWhatIsInForce) {
  const std::string file = R"(
    stale-for = "3s"
    prefix."user:".floor-for = "5m"
    prefix."a*\"b".lease-pace = "7ms"
    pattern."shop:*:cart:" = { guard = "pooled", guard-ttl = "2s" })";
  use_file(file);
  stale_set("user:1");
  for (const std::string key : {"other", "a*\"b1", "ax\"b1", "shop:1:cart:2"}) {
    EXPECT_EQ(advised_for(key), parsed(file).of(key)) << key;
  }
  Policy users = parsed(file).of("user:1");
  users.guard = GuardMode::exclusive;
  EXPECT_EQ(advised_for("user:1"), users);
}

TEST_F(AdvisedPolicy, RaisesALongWaitAboveTheLoads) {
  use({.guard = GuardMode::exclusive, .guard_wait = 1s});
  herd("feed:1", 8, 1300ms);
  EXPECT_EQ(worst().title, "A herd gets past the guard on “feed:”");
  EXPECT_EQ(advised_for("feed:1").guard_wait, 2s);
}

TEST_F(AdvisedPolicy, OnlySuggestsAWaitThatSomeClientsWouldNotSurvive) {
  herd("feed:1", 8, 1300ms);
  EXPECT_EQ(advised_for("feed:1").guard_wait, Policy{}.guard_wait);
  EXPECT_THAT(worst().advice, HasSubstr("set guard-wait = \"2s\""));
}

TEST_F(AdvisedPolicy, HoldsAsLongAsAPoolsLoadsTake) {
  use({}, {{"user:", {.guard = GuardMode::pooled_strict}}});
  first_of_pool.get("user:1");
  writer.remove("user:1");
  pass(600ms);
  put(second_of_pool, "user:1");
  EXPECT_EQ(worst().title, "Loads outlast guard-hold on “user:”");
  EXPECT_EQ(advised_for("user:1").guard_hold, 1s);
}

TEST_F(AdvisedPolicy, SaysWhatTheModeWouldHaveDropped) {
  for (int user = 0; user < 10; ++user) load(fmt::format("user:{}", user));
  for (int user = 0; user < 3; ++user) stale_set(fmt::format("user:{}", user));
  EXPECT_THAT(worst().advice, HasSubstr("It would have dropped 3 of 13 fills."));
  follow_advice();
  for (int user = 0; user < 3; ++user) stale_set(fmt::format("user:{}", user));
  EXPECT_EQ(counted(Counter::guard_stale_sets_stopped), 3);
}

TEST_F(AdvisedPolicy, CountsABusyCachesFillsClosely) {
  for (int user = 0; user < 50'000; ++user) {
    const std::string key = fmt::format("user:{}", user);
    ana.get(key);
    put(ana, key);
  }
  const std::uint64_t fills = evidence().traffic.kinds.at({"user:", ""}).fills;
  EXPECT_NEAR(static_cast<double>(fills), 50'000, 500);
}

TEST_F(AdvisedPolicy, SparesCountersLocksAndSessionsUnderAGuardedPrefix) {
  stale_set("user:1", first_of_pool, second_of_pool);
  count("user:1:visits");
  put(ana, "user:1:busy", Op::add);
  put(ana, "user:1:basket");
  put(ana, "user:1:basket");
  EXPECT_EQ(advised_for("user:2").guard, GuardMode::pooled_strict);
  for (const std::string key : {"user:2:visits", "user:2:busy", "user:2:basket"}) {
    EXPECT_EQ(advised_for(key).guard, GuardMode::off) << key;
  }
}

TEST_F(AdvisedPolicy, GuardsNoLockThatIsReadBeforeItIsTaken) {
  for (int round = 0; round < 20; ++round) {
    for (Actor* actor : {&ana, &ben}) actor->get("job:1");
    put(ana, "job:1", Op::add);
    ana.remove("job:1");
    put(ben, "job:1", Op::add);
    ben.remove("job:1");
  }
  EXPECT_FALSE(advice().policy_changes);
  EXPECT_EQ(advice().roles.at("job:"), "locks");
}

TEST_F(AdvisedPolicy, GuardsNoKeyThatOneClientPollsUntilAnotherWritesIt) {
  for (const GuardMode mode : {GuardMode::off, GuardMode::observe}) {
    use({}, {{"result:", {.guard = mode}}});
    const std::string key = fmt::format("result:{}", static_cast<int>(mode));
    for (int poll = 0; poll < 10; ++poll) {
      first_of_pool.get(key);
      pass(100ms);
    }
    put(second_of_pool, key);
    first_of_pool.remove(key);
    EXPECT_EQ(advice().roles.at("result:"), "mailboxes");
    EXPECT_FALSE(advice().policy_changes || worst().is_amiss());
  }
}

TEST_F(AdvisedPolicy, GuardsNoFlagThatIsSetForAJobAndThenDeleted) {
  const std::string key = ":1:sync_running:7";
  for (int job = 0; job < 10; ++job) {
    ana.get(key);
    put(ana, key);
    pass(100ms);
    ana.remove(key);
  }
  stale_set(key);
  EXPECT_FALSE(advice().policy_changes);
}

TEST_F(AdvisedPolicy, GuardsNothingBehindAPoolThatTakesNoTimeToLoad) {
  for (int request = 0; request < 10; ++request) {
    writer.remove("throttle:1");
    first_of_pool.get("throttle:1");
    put(second_of_pool, "throttle:1");
  }
  stale_set("throttle:1", first_of_pool, second_of_pool);
  EXPECT_FALSE(advice().policy_changes);
  EXPECT_TRUE(worst().is_amiss());
}

TEST_F(AdvisedPolicy, TakesAFewFillsByWritersForNoPool) {
  for (int user = 0; user < 100; ++user) load("user:1");
  for (const std::string key : {"user:2", "user:3", "user:4", "user:5"}) {
    ana.get(key);
    put(writer, key);
  }
  EXPECT_FALSE(advice().policy_changes || worst().is_amiss());
}

TEST_F(AdvisedPolicy, LeavesRowsUnguardedThatCannotBeToldFromCounters) {
  stale_set("thing:1");
  count("thing:2");
  EXPECT_FALSE(advice().policy_changes);
  EXPECT_EQ(worst().title, "You may have stale sets on “thing:”");
  EXPECT_THAT(worst().advice, HasSubstr("a prefix of their own"));
}

TEST_F(AdvisedPolicy, NeverCoversAWholeNamespace) {
  stale_set(":1:homepage");
  stale_set("4711");
  stale_set("myapp:user_7");
  stale_set("laravel_database_laravel_cache_user:7");
  EXPECT_EQ(advised_for("myapp:user_8").guard, GuardMode::exclusive);
  EXPECT_EQ(advised_for("myapp:Zk81x"), Policy{});
  EXPECT_EQ(advised_for("laravel_database_laravel_cache_user:8").guard, GuardMode::exclusive);
  EXPECT_EQ(advised_for("laravel_database_laravel_cache_Zk81x"), Policy{});
  EXPECT_EQ(advised_for(":1:homepage").guard, GuardMode::exclusive);
  EXPECT_EQ(advised_for(":1:unseen"), Policy{});
  EXPECT_EQ(advised_for("4712"), Policy{});
}

TEST_F(AdvisedPolicy, NamesNoSingleSession) {
  stale_set("user:1");
  for (const std::string token : {"k3x9q71z", "kqxzvwyb"}) put(ana, "sess:" + token);
  EXPECT_THAT(advice().policy, Not(HasSubstr("kqxzvwyb")));
}

TEST_F(AdvisedPolicy, LoadsWhateverTheKeys) {
  for (const std::string stem : {"José", "a\"b", "a\\b", "a#b", "a]b", "a*b", "\xff\x01"}) {
    stale_set(stem + ":1");
    EXPECT_NO_THROW(follow_advice()) << advice().policy;
  }
  EXPECT_EQ(advised_for("José:2").guard, GuardMode::exclusive);
}

TEST_F(AdvisedPolicy, StaysWithinWhatAFileMayHold) {
  std::string file;
  for (std::size_t rule = 1; rule < kMostPrefixRules; ++rule) {
    file += fmt::format("[prefix.'rule{}:']\n", rule);
  }
  use_file(file);
  stale_set("cart:1");
  stale_set("user:1");
  stale_set("user:2");
  EXPECT_EQ(advised_for("user:1").guard, GuardMode::exclusive);
  EXPECT_EQ(advised_for("cart:1").guard, GuardMode::observe);
}

TEST_F(AdvisedPolicy, IsOfferedAsFlagsOnlyWhileEveryKeyIsACopy) {
  const auto flags = [&] {
    Evidence seen = evidence();
    seen.has_policy_file = false;
    return advise(seen).flags;
  };
  stale_set("user:1");
  EXPECT_EQ(flags(), "--guard exclusive");
  EXPECT_THAT(advice().flags, IsEmpty());
  count("rate:1");
  EXPECT_THAT(flags(), IsEmpty());
}

}  // namespace
}  // namespace leasehold::advice
