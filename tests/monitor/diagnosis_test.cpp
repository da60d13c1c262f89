#include "monitor/diagnosis.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "monitor/policy_warnings.h"

namespace leasehold::monitor {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

TEST(Diagnosis, SaysWhileAKeyIsWrittenTooFastForPooledStrict) {
  Diagnosis diagnosis;
  Snapshot snapshot;
  PrefixReport& users = snapshot.findings.prefixes.emplace_back("user:", GuardMode::pooled_strict);
  const auto verdict_after = [&](int seconds, std::uint64_t refusals_a_second) {
    for (; seconds > 0; --seconds) {
      snapshot.now += 1s;
      users.misses += 100;
      users.presumed_stale_sets += refusals_a_second;
      diagnosis.add(snapshot);
    }
    const Assessment worst = diagnosis.assessments().front();
    return worst.title + worst.evidence;
  };
  EXPECT_THAT(verdict_after(1, 90), HasSubstr("The guard is protecting"));
  EXPECT_THAT(verdict_after(10, 5), HasSubstr("The guard is protecting"));
  EXPECT_THAT(verdict_after(3, 90), HasSubstr("most reads of a key"));
  EXPECT_THAT(verdict_after(60, 0), Not(HasSubstr("most reads of a key")));
}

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
