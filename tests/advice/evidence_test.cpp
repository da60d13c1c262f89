#include "advice/wording.h"
#include "advised.h"
#include "model/key_kind.h"

namespace leasehold::advice {
namespace {

using GatheredEvidence = Advised;

TEST_F(GatheredEvidence, SurvivesItsWayThroughStats) {
  use_file("pattern.'shop:*:cart:'.guard = 'pooled'");
  stale_set("José:1");
  herd("feed:1", 8);
  Evidence sent = evidence();
  sent.notices = {{"Two words", "100%\r\n", ""}};
  sent.groups["feed:"] = {7, 0};
  StatLines lines = to_stats(sent);
  const StatLines known = lines;
  lines.emplace_back("kind:0:from_a_later_release", "x");
  EXPECT_EQ(to_stats(from_stats(lines)), known);
  EXPECT_EQ(advise(from_stats(lines)).policy, advise(sent).policy);
  EXPECT_EQ(from_stats(lines).notices.at(0).evidence, "100%\r\n");
}

TEST_F(GatheredEvidence, IsRefusedIfMalformed) {
  StatLines lines = to_stats(evidence());
  lines.emplace_back("hits", "many");
  EXPECT_THROW(std::ignore = from_stats(lines), std::invalid_argument);
  EXPECT_THROW(std::ignore = from_stats({}), std::invalid_argument);
}

TEST_F(GatheredEvidence, OfOneServerKeepsTheGuardFromCountersOnAnother) {
  count("thing:2");
  const Evidence with_counter = evidence();
  server.restart();
  ana.reconnect();
  writer.reconnect();
  stale_set("thing:1");
  EXPECT_TRUE(advice().policy_changes);
  EXPECT_FALSE(advise(merged({evidence(), with_counter})).policy_changes);
}

TEST_F(GatheredEvidence, OfServersWhosePoliciesDifferSaysSo) {
  Evidence other = evidence();
  other.servers = {"other:11211"};
  use({.guard_wait = 1s});
  EXPECT_EQ(advise(merged({evidence(), other})).verdicts.front().title,
            "The policy of other:11211 is not that of cache:11211");
}

TEST_F(GatheredEvidence, WithKeysHiddenNamesOnlyWhatManyKeysShare) {
  for (int user = 0; user < 40; ++user) stale_set("user:" + std::to_string(user));
  for (const std::string key : {"ana@example.com:cart", "benjamin:cart:1", "user:cleopatra"}) {
    stale_set(key);
  }
  Evidence hidden = evidence();
  hide_keys(hidden);
  EXPECT_THAT(testing::PrintToString(to_stats(hidden)),
              Not(testing::ContainsRegex("example|benjamin|cleopatra|user:39")));
  EXPECT_EQ(advise(hidden).verdicts.front().title, "You have stale sets on “user:”");
}

TEST_F(GatheredEvidence, WithKeysHiddenStillKeepsTheGuardFromSessions) {
  for (int user = 0; user < 40; ++user) stale_set("user:" + std::to_string(user));
  put(ana, "user:session:1");
  Evidence hidden = evidence();
  hide_keys(hidden);
  EXPECT_FALSE(advise(hidden).policy_changes);
  EXPECT_THAT(advise(hidden).verdicts.front().advice, HasSubstr("whose names -X hides"));
}

TEST(KeyKinds, TellAClosingWordFromData) {
  const auto kind_of = [](std::string_view key) {
    const PrefixPolicy no_rule;
    const KeyKind kind{key, no_rule};
    return std::string{kind.stem()} + " " + std::string{kind.ending()};
  };
  EXPECT_EQ(kind_of("user:7"), "user: ");
  EXPECT_EQ(kind_of("user:7:visits"), "user: *:visits");
  EXPECT_EQ(kind_of("user:7.lock"), "user: *.lock");
  EXPECT_EQ(kind_of("app:users/7/lock"), "app:users/ */lock");
  EXPECT_EQ(kind_of("user:7:9f86d081"), "user: ");
  EXPECT_EQ(kind_of("myapp:user_7:lock"), "myapp:user_ *:lock");
  EXPECT_EQ(kind_of("user:7:lastSeenAt"), "user: *:lastSeenAt");
  for (const std::string token : {"abc_7Zq", "ahCzQSCNra-msKMy_7", "ahCzQSCNraMsKMyJyrRb"}) {
    EXPECT_EQ(kind_of("sess:" + token), "sess: ");
  }
}

TEST(Wording, EscapesOnlyWhatCannotBeRead) {
  EXPECT_EQ(readable("user:José \"a\\b\""), "user:José \"a\\b\"");
  EXPECT_EQ(readable("a\xff\x01\n"), R"(a\xff\x01\n)");
  EXPECT_EQ(readable("a\xc3"), R"(a\xc3)");
  EXPECT_EQ(readable("\xc3z"), R"(\xc3z)");
}

}  // namespace
}  // namespace leasehold::advice
