#include <gtest/gtest.h>

#include <random>

#include "base/parse.h"
#include "model/clock.h"
#include "model/group.h"
#include "model/policy.h"

namespace leasehold {
namespace {

using namespace std::chrono_literals;

TEST(Numbers, MustBeWholeAndInRange) {
  EXPECT_EQ(parse_number<std::uint32_t>("4294967295"), 4294967295U);
  for (const char* bad : {"4294967296", "-1", "", "1x", " 1"}) {
    EXPECT_FALSE(parse_number<std::uint32_t>(bad)) << bad;
  }
}

TEST(Durations, NeedAUnit) {
  EXPECT_EQ(parse_duration("250ms"), 250ms);
  EXPECT_EQ(parse_duration("2M"), 2min);
  EXPECT_EQ(parse_duration("0"), 0ms);
  for (const char* bad : {"5", "s", "-1s", "1.5s", "99999999999s"}) {
    EXPECT_FALSE(parse_duration(bad)) << bad;
  }
}

TEST(Policies, TheLongestPrefixWins) {
  const Policies policies{{.stale_for = 1s},
                          {{"user:", {.stale_for = 2s}}, {"user:admin:", {.stale_for = 3s}}}};
  EXPECT_EQ(policies.of("cart:1").stale_for, 1s);
  EXPECT_EQ(policies.of("user:1").stale_for, 2s);
  EXPECT_EQ(policies.of("user:admin:1").stale_for, 3s);
}

TEST(Policies, MatchAsASearchOfEveryRuleWould) {
  std::mt19937 random{1};
  const auto any_text = [&](std::size_t longest) {
    std::string text(1 + random() % longest, ' ');
    for (char& byte : text) byte = std::array{'a', 'b', '\xff', '\0'}.at(random() % 4);
    return text;
  };
  for (std::size_t count = 0; count < 200; ++count) {
    std::vector<PrefixPolicy> rules(count);
    for (PrefixPolicy& rule : rules) rule.prefix = any_text(7);
    const Policies policies{{}, rules};
    for (int tries = 0; tries < 100; ++tries) {
      const std::string key = any_text(9);
      const auto longest = std::ranges::find_if(
          policies.rules(), [&](const PrefixPolicy& rule) { return key.starts_with(rule.prefix); });
      ASSERT_EQ(&policies.match(key), &*longest);
    }
  }
}

PrefixPolicy pattern(std::string text) { return {std::move(text), {}, true}; }

TEST(Policies, AStarRunsUpToTheNextLiteralCharacter) {
  const PrefixPolicy django = pattern("*:*:user:");
  for (const char* key : {":1:user:7", "shop:12:user:", "::user:x"}) {
    EXPECT_TRUE(django.matches(key)) << key;
  }
  for (const char* key : {"user:7", ":1:user", ":1:admin:user:7", "a:b:c:user:7", ""}) {
    EXPECT_FALSE(django.matches(key)) << key;
  }
  EXPECT_TRUE(pattern("*é:").matches("àbé:1"));
  EXPECT_TRUE(pattern("a**:b*").matches("axy:b"));
  EXPECT_FALSE((PrefixPolicy{"a*:"}).matches("ab:1"));
  EXPECT_TRUE((PrefixPolicy{"a*:"}).matches("a*:1"));
}

TEST(Policies, TheRuleWithTheMostLiteralCharactersWins) {
  const Policies policies{
      {}, {pattern(":*:user:"), {":1:"}, {":1:user:vip:"}, pattern(":*:u"), {":2:"}}};
  EXPECT_EQ(policies.match(":1:user:7").prefix, ":*:user:");
  EXPECT_EQ(policies.match(":1:user:vip:7").prefix, ":1:user:vip:");
  EXPECT_EQ(policies.match(":1:url:7").prefix, ":1:");  // A tie.
  EXPECT_EQ(policies.match(":3:url:7").prefix, ":*:u");
  EXPECT_EQ(policies.match(":3:page").prefix, "");
}

TEST(Policies, TheRulesUnderAPrefixIncludeThatOfEachOfItsKeys) {
  std::mt19937 random{1};
  const auto any_text = [&](std::string_view letters, std::size_t longest) {
    std::string text(1 + random() % longest, ' ');
    for (char& byte : text) byte = letters[random() % letters.size()];
    return text;
  };
  for (int round = 0; round < 300; ++round) {
    std::vector<PrefixPolicy> rules(random() % 12);
    for (PrefixPolicy& rule : rules) rule = {any_text("ab*", 4) + ":", {}, random() % 2 == 0};
    const Policies policies{{}, rules};
    for (int tries = 0; tries < 100; ++tries) {
      const std::string key = any_text("ab:", 8);
      const PrefixPolicy& own = *std::ranges::find_if(
          policies.rules(), [&](const PrefixPolicy& rule) { return rule.matches(key); });
      ASSERT_EQ(&policies.match(key), &own);
      bool visited = false;
      policies.for_each_rule_under(key.substr(0, random() % key.size()),
                                   [&](const PrefixPolicy& rule) { visited |= &rule == &own; });
      ASSERT_TRUE(visited) << key;
    }
  }
}

TEST(Groups, AShapeLeavesOutWhatVaries) {
  const std::string digest = "9e107d9d372bb6826bd81d3542a419d6";
  const std::vector<std::pair<std::string, std::string>> shapes{
      {":1:user:7", ":1:user:"},
      {":1:user:alice", ":1:user:"},
      {":1:user:7:friends:2", ":1:user:"},
      {":1:user_7", ":1:user_"},
      {":1:menu", ":1:"},
      {":1:django.contrib.sessions.cachek3x9z0aqw8e7r6t5y4u3i2o1p0l9m8n7",
       ":1:django.contrib.sessions."},
      {":1:django.contrib.sessions.cached_db" + digest, ":1:django.contrib.sessions."},
      {":1:views.decorators.cache.cache_page..GET." + digest + ".en-us.UTC",
       ":1:views.decorators.cache."},
      {":1:views.decorators.cache.cache_header.." + digest + ".en-us.America/Chicago",
       ":1:views.decorators.cache."},
      {"shop:1:user:7", "shop:*:user:"},
      {"shop:1:django.contrib.sessions.cache" + digest, "shop:*:django.contrib.sessions."},
      {"app:users/7", "app:users/"},
      {"app:views/products/show:" + digest + "/products/7-20260101", "app:views/"},
      {"app:views/layouts/_header:" + digest, "app:views/"},
      {"users/7-20260101/profile", "users/"},
      {"_session_id:2::" + digest, "_session_id:"},
      {"rack::attack:29472:req/ip:10.0.0.1", "rack::attack:"},
      {"user:7", "user:"},
      {"user:7:name", "user:"},
      {"user:alice:cart", "user:"},
      {"user:john_doe_1984", "user:"},
      {"search:q=tea/2", "search:"},
      {"app:users:7", "app:users:"},
      {"api:v1:user:7", "api:v1:user:"},
      {"v2:user:7", "v2:user:"},
      {"tenant:42:order:7", "tenant:*:order:"},
      {"{user:7}:name", "{user:"},
      {"café:7", "café:"},
      {"123:profile", "*:profile"},
      {"ana@example.com:cart", "*:cart"},
      {"550e8400-e29b-41d4-a716-446655440000", ""},
      {digest, ""},
      {"plain", ""},
      {"", ""},
      {std::string(4096, ':'), "::"},
      {std::string(4096, 'a') + ":b:1", "*:b:"},
  };
  for (const auto& [key, shape] : shapes) EXPECT_EQ(GroupName(key, {}).text(), shape) << key;
  EXPECT_EQ(GroupName(":1:user:7", pattern(":*:u")).text(), ":*:u");
}

}  // namespace
}  // namespace leasehold
