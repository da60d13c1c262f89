#include "advised.h"

namespace leasehold::advice {
namespace {

using Verdicts = Advised;
using Kind = Verdict::Kind;

TEST_F(Verdicts, NothingIsJudgedBeforeARead) {
  put(writer, "user:1");
  EXPECT_EQ(worst().kind, Kind::unknown);
  ana.get("user:1");
  EXPECT_THAT(titles(), ElementsAre("Every read is a hit"));
  load("user:1");
  EXPECT_THAT(titles(), ElementsAre("No herd and no stale set"));
}

TEST_F(Verdicts, AFillOnAnotherConnectionIsNeverGreen) {
  for (const GuardMode mode : {GuardMode::observe, GuardMode::exclusive}) {
    use({.guard = mode});
    stale_set("user:1", first_of_pool, second_of_pool);
    EXPECT_EQ(worst().title, "You probably have stale sets on “user:”");
    EXPECT_THAT(worst().advice, HasSubstr("sets “pooled-strict”"));
    EXPECT_THAT(advice().blind_spots.front(), HasSubstr("“user:”"));
  }
}

TEST_F(Verdicts, UntracedFillsAreNamedBeforeAnyRace) {
  for (int round = 0; round < 3; ++round) {
    writer.remove("user:1");
    first_of_pool.get("user:1");
    pass(20ms);
    put(second_of_pool, "user:1");
  }
  EXPECT_THAT(titles(), ElementsAre("Fills cannot be traced on “user:”"));
  EXPECT_THAT(worst().advice, HasSubstr("set guard = \"pooled-strict\""));
  EXPECT_FALSE(advice().policy_changes);
}

TEST_F(Verdicts, LoadsThatOneCallerMakesForSeveralAreNoPolling) {
  for (int round = 0; round < 10; ++round) {
    for (int caller = 0; caller < 5; ++caller) first_of_pool.get("user:1");
    stale_set("user:1", first_of_pool, round < 8 ? first_of_pool : second_of_pool);
    writer.remove("user:1");
  }
  EXPECT_EQ(worst().kind, Kind::stale_set);
  EXPECT_EQ(advised_for("user:2").guard, GuardMode::pooled_strict);
}

TEST_F(Verdicts, AStaleSetCountsHoweverSlowItsLoadOrWideItsInvalidation) {
  ana.get("report:1");
  ana.get("price:1");
  writer.remove("report:1");
  writer.meta({.op = Op::remove_prefix, .key = "price:"});
  pass(11s);
  put(ana, "report:1");
  put(ana, "price:1");
  EXPECT_THAT(titles(),
              ElementsAre("You have stale sets on “price:”", "You have stale sets on “report:”"));
}

TEST_F(Verdicts, RowsThatAreNamedLikeLocksAreUnguardedButNotGreen) {
  stale_set("door_lock:1");
  EXPECT_EQ(worst().title, "You may have stale sets on “door_lock:”");
  EXPECT_FALSE(advice().policy_changes);
  pass(6min);
  EXPECT_EQ(worst().kind, Kind::leftover);
  EXPECT_THAT(worst().command, IsEmpty());
}

TEST_F(Verdicts, AHerdIsNamedOnRowsThatWritersRefresh) {
  for (int write = 0; write < 50; ++write) put(writer, "product:2");
  herd("product:1", 8);
  EXPECT_THAT(titles(), ElementsAre("You have a thundering herd on “product:”"));
  EXPECT_THAT(advice().blind_spots.front(), HasSubstr("a writer's newer value on “product:”"));
}

TEST_F(Verdicts, WritersThatSetBehindAPoolOrOnOneSocketAreNotGreen) {
  for (Actor* const other : {&first_of_pool, &second_of_pool}) {
    const std::string key = other == &first_of_pool ? "socket:1" : "pool:1";
    for (int round = 0; round < 2; ++round) {
      writer.remove(key);
      first_of_pool.get(key);
      pass(10ms);
      put(*other, key);
      put(*other, key);
    }
  }
  EXPECT_THAT(titles(), ElementsAre("Fills cannot be told from writes on “pool:”",
                                    "Fills cannot be told from writes on “socket:”"));
}

TEST_F(Verdicts, MissesTooManyToTraceAreABlindSpotMeanwhile) {
  for (int key = 0; key < 30'000; ++key) ana.get("item:" + std::to_string(key));
  EXPECT_EQ(worst().title, "Misses come too fast to be traced");
  EXPECT_THAT(advice().blind_spots.front(), HasSubstr("too fast to trace"));
  pass(Episode::kOverAfter + 1s);
  EXPECT_THAT(advice().blind_spots.front(), Not(HasSubstr("too fast to trace")));
}

TEST_F(Verdicts, FillsFromAnotherAddressNeedPooled) {
  stale_set("user:1", ana, ben);
  EXPECT_TRUE(worst().is_amiss());
  EXPECT_EQ(advised_for("user:2").guard, GuardMode::pooled);
}

TEST_F(Verdicts, CallersThatShareOneSocketAreNoticed) {
  ana.get("user:1");
  ana.get("user:1");
  pass(10ms);
  put(ana, "user:1");
  writer.remove("user:1");
  put(ana, "user:1");
  EXPECT_EQ(worst().kind, Kind::stale_set);
  EXPECT_EQ(advised_for("user:2").guard, GuardMode::pooled_strict);
}

TEST_F(Verdicts, PooledCountsWhatItLetsIn) {
  use({.guard = GuardMode::pooled});
  load("user:1");
  EXPECT_EQ(counted(Counter::guard_possible_stale_sets), 0);
  stale_set("user:1", first_of_pool, second_of_pool);
  EXPECT_EQ(counted(Counter::guard_possible_stale_sets), 1);
  EXPECT_EQ(worst().title, "Old values may be served for 1s on “user:”");
}

TEST_F(Verdicts, AStaleSetGoesIntoThePastAndThenAway) {
  stale_set("user:1");
  EXPECT_EQ(worst().title, "You have stale sets on “user:”");
  load("user:1");
  pass(11min);
  EXPECT_THAT(titles(),
              ElementsAre("No herd and no stale set", "There were stale sets on “user:”"));
  pass(20min);
  EXPECT_THAT(titles(), ElementsAre("No herd and no stale set"));
}

TEST_F(Verdicts, FollowingTheAdviceEndsItAtOnce) {
  stale_set("user:1");
  load("user:1");
  follow_advice();
  EXPECT_FALSE(worst().is_amiss());
  EXPECT_FALSE(advice().policy_changes);
}

TEST_F(Verdicts, ValuesThatStaleSetsLeftAreNamedUntilTheyAreGone) {
  for (int user = 0; user < 40; ++user) stale_set("user:" + std::to_string(user));
  follow_advice();
  pass(31min);
  EXPECT_EQ(worst().title, "Old values are still served on “user:”");
  EXPECT_THAT(worst().evidence, HasSubstr("40 values"));
  EXPECT_EQ(worst().command, "leasehold invalidate -s cache:11211 --prefix=user:");
  writer.meta({.op = Op::remove_prefix, .key = "user:"});
  EXPECT_FALSE(worst().is_amiss());
}

TEST_F(Verdicts, APrefixThatHoldsCountersIsNotToBeInvalidatedWhole) {
  for (int user = 0; user < 40; ++user) stale_set("user:" + std::to_string(user));
  count("user:1:visits");
  follow_advice();
  EXPECT_THAT(worst().command, HasSubstr(" user:39"));
  EXPECT_THAT(worst().command, Not(HasSubstr("--prefix")));
}

TEST_F(Verdicts, NorIsOneThatHoldsValuesThatWereNeverLoaded) {
  for (int user = 0; user < 40; ++user) stale_set("user:" + std::to_string(user));
  put(writer, "user:1:refresh_token");
  follow_advice();
  EXPECT_THAT(worst().command, HasSubstr(" user:39"));
  EXPECT_EQ(advised_for("user:2:refresh_token").guard, GuardMode::observe);
}

TEST_F(Verdicts, AKeyInACommandStaysOneWord) {
  stale_set("user:$(id)'");
  follow_advice();
  EXPECT_THAT(worst().command, testing::EndsWith(R"x( -- 'user:$(id)'\''')x"));
}

TEST_F(Verdicts, EightReadersAreAHerdAndTwoAreNot) {
  for (int key = 0; key < 40; ++key) herd("cart:" + std::to_string(key), 2);
  EXPECT_EQ(worst().kind, Kind::clean);
  for (int round = 0; round < 15; ++round) herd("feed:1", 8);
  EXPECT_THAT(titles(), ElementsAre("You have a thundering herd on “feed:”"));
  EXPECT_THAT(worst().evidence, HasSubstr("105 readers"));
}

TEST_F(Verdicts, ARateLimiterRaisesNoAlarm) {
  for (int window = 0; window < 20; ++window) count("rate:" + std::to_string(window));
  EXPECT_THAT(titles(), ElementsAre("No herd and no stale set"));
  EXPECT_FALSE(advice().policy_changes);
}

TEST_F(Verdicts, AGuardOnSessionsIsAWarning) {
  use({.guard = GuardMode::pooled_strict});
  load("session:1f3a");
  for (int request = 0; request < 3; ++request) put(ana, "session:1f3a");
  EXPECT_EQ(worst().title, "The guard may lose data on “session:”");
  EXPECT_EQ(advised_for("session:77").guard, GuardMode::off);
}

TEST_F(Verdicts, SoIsOneOnWhatIsWrittenInPlaceUnlessARuleIsForThatAlone) {
  load("cart:1");
  load("cart:1");
  for (int request = 0; request < 9; ++request) put(ana, "cart:1");
  use({.guard = GuardMode::exclusive});
  EXPECT_EQ(worst().title, "The guard may lose data on “cart:”");
  use({}, {{"cart:", {.guard = GuardMode::exclusive}}});
  EXPECT_FALSE(worst().is_amiss());
}

TEST_F(Verdicts, AGuardThatIsOffIsNamed) {
  use({.guard = GuardMode::off});
  ana.get("user:1");
  EXPECT_EQ(worst().title, "The guard is off, so stale sets go unseen");
  use({}, {{"user:", {.guard = GuardMode::off, .delete_again_after = 1s}}});
  load("user:1");
  EXPECT_THAT(advice().blind_spots.front(), HasSubstr("“user:”: the guard is off"));
  pass(11s);
  stale_set("user:1");
  EXPECT_EQ(worst().title, "The guard is off on “user:”");
  EXPECT_EQ(advised_for("user:1"), Policy{});
  EXPECT_EQ(counted(Counter::guard_possible_stale_sets), 0);
}

TEST_F(Verdicts, ObservingIsCalledHarmlessOnlyIfItSwitchesOnNoRepeat) {
  const Policy dormant{.guard = GuardMode::off, .delete_again_after = 1s};
  ana.get("user:1");
  use({.guard = GuardMode::off}, {{"user:", {.delete_again_after = 1s}}});
  EXPECT_THAT(worst().advice, HasSubstr("changes no answer"));
  EXPECT_EQ(worst().setting, "--guard observe");

  use(dormant);
  EXPECT_THAT(worst().advice, Not(HasSubstr("changes no answer")));
  EXPECT_THAT(worst().advice, HasSubstr("switches on delete-again-after"));
  EXPECT_EQ(worst().setting, "--guard observe --delete-again-after 0s");

  use({.guard = GuardMode::off}, {{"user:", dormant}});  // It may inherit its mode.
  EXPECT_THAT(worst().advice, HasSubstr("switches on delete-again-after"));
  EXPECT_EQ(worst().setting, "--guard observe");
}

TEST_F(Verdicts, AFindingKeepsItsNameAndAgeAmongHundredsOfShapes) {
  stale_set("user:1");
  pass(3min);
  for (int number = 0; number < 500; ++number) {
    const std::string word{static_cast<char>('a' + number / 26),
                           static_cast<char>('a' + number % 26)};
    for (const std::string& key : {std::to_string(number) + ":profile", "shop" + word + ":1"}) {
      ana.get(key);
      put(ana, key);
    }
  }
  EXPECT_THAT(titles(), ElementsAre("You have stale sets on “user:”"));
  EXPECT_THAT(worst().evidence, HasSubstr("3 minutes ago"));
}

TEST_F(Verdicts, AKeyThatIsWrittenTooFastForPooledStrictIsNamedMeanwhile) {
  use({}, {{"user:", {.guard = GuardMode::pooled_strict}}});
  for (int write = 0; write < 10; ++write) stale_set("user:1");
  EXPECT_FALSE(worst().is_amiss());
  for (int write = 0; write < 200; ++write) stale_set("user:1");
  EXPECT_THAT(worst().evidence, HasSubstr("most reads of a key"));
  pass(Episode::kOverAfter);
  EXPECT_FALSE(worst().is_amiss());
}

TEST_F(Verdicts, ARuleThatMissesDjangosKeysIsNamed) {
  use({}, {{"user:", {.guard = GuardMode::exclusive}}});
  Evidence seen = evidence();
  seen.groups[":1:user:"] = {};
  const Verdict verdict = advise(seen).verdicts.front();
  EXPECT_EQ(verdict.title, "The rule for “user:” matches no key");
  EXPECT_THAT(verdict.advice, HasSubstr(":*:user:"));
}

}  // namespace
}  // namespace leasehold::advice
