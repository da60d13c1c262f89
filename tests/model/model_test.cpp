#include <gtest/gtest.h>

#include <random>

#include "base/parse.h"
#include "model/clock.h"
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

}  // namespace
}  // namespace leasehold
