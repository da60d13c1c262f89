#include "monitor/policy_warnings.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace leasehold::monitor {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

TEST(MissedPrefixes, NamesARuleOnceAndOnlyIfItHasNoKeysOfItsOwn) {
  const auto policies = std::make_shared<const Policies>(
      Policy{}, std::vector<PrefixPolicy>{{"user:"}, {"users/"}, {"cart:"}, {"price:"}});
  const std::vector<PrefixReport> groups{{":1:cart:"},   {":1:superuser:"}, {":1:user:"},
                                         {"app:users/"}, {"cart:"},         {"shop:*:user:"}};
  MissedPrefixes missed;
  EXPECT_THAT(missed.check(policies, groups), ElementsAre(HasSubstr("[pattern.\":*:user:\"]"),
                                                          HasSubstr("[pattern.\"app:users/\"]")));
  EXPECT_THAT(missed.check(policies, groups), IsEmpty());
}

}  // namespace leasehold::monitor
