#include "client/probing/findings.h"

#include <gtest/gtest.h>

#include <algorithm>

#include "client/probing/sampling.h"

namespace leasehold::client {
namespace {

using namespace std::chrono_literals;

class Probing : public testing::Test {
 protected:
  static Findings::Look differs(std::uint64_t write, Milliseconds time) {
    return {Verdict::different, write, Findings::Time{time}};
  }
  static Findings::Look agrees(Milliseconds time) {
    return {Verdict::same, 0, Findings::Time{time}};
  }

  // `inconsistent/samples` at each time scale.
  [[nodiscard]] std::string scales() const {
    std::string text;
    for (const Consistency& scale : findings.report().consistency) {
      text += " " + std::to_string(scale.inconsistent) + "/" + std::to_string(scale.samples);
    }
    return text.erase(0, 1);
  }

  void prove_stale(const std::string& key) {
    findings.sample(key, differs(1, 0s));
    ASSERT_FALSE(findings.recheck(key, differs(1, 1s)));
    ASSERT_TRUE(findings.recheck(key, differs(1, 5s)));
  }

  Findings findings{{1s, 5s}};
};

TEST_F(Probing, AMismatchCountsAtEachScaleOnlyOnceThatIsKnown) {
  findings.sample("right", agrees(0s));
  findings.sample("wrong", differs(1, 0s));
  EXPECT_EQ(scales(), "1/2 0/1 0/1");
  EXPECT_EQ(findings.next_recheck()->first, Findings::Time{1s});
  EXPECT_FALSE(findings.recheck("wrong", differs(1, 1s)));
  EXPECT_EQ(scales(), "1/2 1/2 0/1");
  EXPECT_EQ(findings.report().undecided, 1);
  EXPECT_EQ(findings.next_recheck()->first, Findings::Time{5s});
  EXPECT_EQ(findings.recheck("wrong", differs(1, 5200ms))->stale_for, 5200ms);
  EXPECT_EQ(scales(), "1/2 1/2 1/2");
  EXPECT_FALSE(findings.next_recheck());
}

TEST_F(Probing, TheMomentBetweenCommitAndDeleteIsNotStale) {
  findings.sample("key", differs(1, 0s));
  EXPECT_FALSE(findings.recheck("key", {}));
  EXPECT_EQ(scales(), "1/1 0/1 0/1");
  EXPECT_FALSE(findings.next_recheck());
}

TEST_F(Probing, MismatchesOfDifferentWritesDoNotAddUp) {
  findings.sample("key", differs(1, 0s));
  findings.sample("key", differs(2, 900ms));
  EXPECT_EQ(findings.next_recheck()->first, Findings::Time{1900ms});
  EXPECT_FALSE(findings.recheck("key", differs(2, 2s)));
  EXPECT_FALSE(findings.recheck("key", differs(3, 6s)));
  EXPECT_EQ(scales(), "2/2 1/2 0/2");
  EXPECT_EQ(findings.report().stale_found, 0);
}

TEST_F(Probing, EverySampleOfAStaleKeyCountsButTheKeyCountsOnce) {
  findings.sample("key", differs(1, 0s));
  prove_stale("key");
  findings.sample("key", differs(1, 9s));
  EXPECT_EQ(scales(), "3/3 3/3 3/3");
  EXPECT_EQ(findings.report().stale_found, 1);
  EXPECT_EQ(findings.report().stale.at(0).stale_for, 9s);
}

TEST_F(Probing, StaleKeysAreWatchedInTurnUntilTheyAreGone) {
  for (const char* key : {"a", "b", "c"}) prove_stale(key);
  findings.repaired("b");
  for (const char* key : {"a", "c", "a"}) EXPECT_EQ(findings.next_lingering(), key);
  findings.update("a", {});
  findings.update("c", agrees(7s));
  EXPECT_FALSE(findings.next_lingering());
  EXPECT_EQ(findings.report().stale.size(), 3);
  EXPECT_TRUE(std::ranges::all_of(findings.report().stale, &StaleKey::gone));
}

TEST_F(Probing, EveryKeySeenIsAccountedFor) {
  findings.sample("right", agrees(0s));
  findings.sample("gone", {});
  findings.sample("foreign", {Verdict::unknown});
  findings.sample("unreadable", {Verdict::unchecked});
  const ProbeReport report = findings.report();
  EXPECT_EQ(
      std::tuple(report.seen, report.checked, report.vanished, report.skipped, report.unchecked),
      std::tuple(4U, 1U, 1U, 2U, 1U));
  EXPECT_EQ(scales(), "0/1 0/1 0/1");
}

TEST_F(Probing, AMismatchThatCannotBeRecheckedIsNotConsistent) {
  findings.sample("key", differs(1, 0s));
  EXPECT_FALSE(findings.recheck("key", {Verdict::unknown}));
  EXPECT_EQ(scales(), "1/1 0/0 0/0");
  EXPECT_EQ(findings.report().unchecked, 1);

  prove_stale("key");
  findings.update("key", {Verdict::unchecked});
  EXPECT_FALSE(findings.report().stale.at(0).gone);
}

TEST_F(Probing, ReportsOfSeveralServersAddUpInTheOrderOfKeys) {
  ProbeReport total;
  prove_stale("b");
  add_report(total, findings.report(), "one");
  prove_stale("a");
  add_report(total, findings.report(), "two");
  std::string copies;
  for (const StaleKey& stale : total.stale) copies += stale.key + "@" + stale.server + " ";
  EXPECT_EQ(copies, "a@two b@one b@two ");
  EXPECT_EQ(total.stale_found, 3);
  EXPECT_EQ(total.consistency.back().inconsistent, 3);
}

TEST(Rechecks, MustRise) {
  for (const std::vector<Milliseconds>& times : {std::vector<Milliseconds>{}, {0s}, {2s, 1s}}) {
    EXPECT_THROW(Findings{times}, std::invalid_argument);
  }
}

TEST(Sampling, FavoursKeysThatAreReadAndNeglectsNone) {
  std::vector<KeyInfo> pool(16);
  for (std::size_t i = 0; i < pool.size(); ++i) {
    // Those from 8 on were written lately, and never read.
    pool[i] = {std::to_string(i), 0, std::chrono::sys_seconds{Seconds{i}}, i < 8};
  }
  std::mt19937 random(1);
  std::map<std::string, int> drawn;
  for (int round = 0; round < 200; ++round) {
    for (const std::string& key : favour_read_keys(pool, random)) ++drawn[key];
  }
  EXPECT_EQ(drawn.size(), pool.size());
  for (const auto& [key, count] : drawn) EXPECT_EQ(count == 200, key >= "4" && key <= "7") << key;
  EXPECT_TRUE(favour_read_keys({}, random).empty());
  EXPECT_EQ(favour_read_keys({{"only"}}, random).size(), 1);
}

TEST(Sampling, NestedPrefixesAreDrawnOnce) {
  EXPECT_EQ(outermost_prefixes({"user:mail:", "order:", "user:", "order:"}),
            (std::vector<std::string>{"order:", "user:"}));
}

}  // namespace
}  // namespace leasehold::client
