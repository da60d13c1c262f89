#include <gtest/gtest.h>

#include "base/parse.h"
#include "model/clock.h"
#include "model/policy.h"

namespace leasehold {
namespace {

using namespace std::chrono_literals;

TEST(Exptime, IsRelativeUpToThirtyDaysAndUnixTimeBeyond) {
  const Moment now{Instant{7s}, 1'800'000'000s};
  EXPECT_EQ(now.expiry(0), kNever);
  EXPECT_EQ(now.expiry(2'592'000), now.at + 2'592'000s);
  EXPECT_EQ(now.expiry(1'800'000'060), now.at + 60s);
  EXPECT_EQ(now.expiry(2'592'001), now.at);
  EXPECT_EQ(now.expiry(-1), now.at);
}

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

}  // namespace
}  // namespace leasehold
