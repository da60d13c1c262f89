#include <map>

#include "crowd.h"

namespace leasehold::fake {

class Groups : public Scene {
 protected:
  // Of a shape that no other number has, such as "user:bcd:".
  static std::string own_shape(int number) {
    std::string name;
    for (; number > 0; number /= 26) name += static_cast<char>('a' + number % 26);
    return "user:x" + name + ":";
  }

  void miss_in(const std::string& shape, int count) {
    for (int number = 0; number < count; ++number) ana.get(shape + std::to_string(++misses_ + 100));
  }

  std::map<std::string, std::uint64_t> misses_by_group() {
    std::map<std::string, std::uint64_t> misses;
    for (const PrefixReport& report : server.cache().findings().prefixes) {
      misses[report.prefix] = report.misses;
    }
    return misses;
  }

 private:
  int misses_ = 0;
};

TEST_F(Groups, AKeyBelongsToItsRuleOrElseToItsShape) {
  use({}, {{":*:cart:", {}, true}});
  for (const char* key :
       {":1:price:7", ":1:menu", ":1:cart:1", ":2:cart:1", "user:1:name", "plain"})
    ana.get(key);
  for (int id = 0; id < 500; ++id) ana.get(std::to_string(id) + ":profile");
  EXPECT_EQ(misses_by_group(), (std::map<std::string, std::uint64_t>{{"", 1},
                                                                     {"*:profile", 500},
                                                                     {":*:cart:", 2},
                                                                     {":1:", 1},
                                                                     {":1:price:", 1},
                                                                     {"user:", 1}}));
}

TEST_F(Groups, AFloodOfShapesTakesNoNameAndMovesNoCount) {
  miss_in("price:", 1);
  for (int number = 0; number < 5000; ++number) miss_in(own_shape(number), 1);
  miss_in("price:", 99);  // In shards that had not met it, too.
  EXPECT_EQ(misses_by_group().at("price:"), 100);
  EXPECT_EQ(misses_by_group().size(), lease::GroupList::kFirstCome + 1);
}

TEST_F(Groups, ABusyGroupGetsANameHoweverLateItComesAndKeepsIt) {
  int shapes = 0;
  for (int minute = 0; minute < 12; ++minute) {
    for (int burst = 0; burst < 40; ++burst) {
      if (minute >= 5) miss_in("late:", 20);
      miss_in(own_shape(++shapes), 150);
    }
    EXPECT_LE(misses_by_group().size(), lease::GroupList::kMostListed + 1);
    pass(1min);
  }
  EXPECT_GT(misses_by_group().at("late:"), 6 * 40 * 20);
}

TEST(WidenedGroups, DjangosRowsDoNotTakeInItsSessionsNorOneOfRailsKindsAnother) {
  const std::vector<std::pair<std::string, std::string>> neighbours{
      {":1:user_", ":1:django.contrib.sessions.cache00"}, {"app:users/", "app:views/"}};
  for (const auto& [rows, others] : neighbours) {
    for (const Op op : {Op::remove, Op::remove_prefix}) {
      Crowd crowd{8};
      Command raise = kRaiseFloor;
      raise.op = op;
      crowd.each(crowd.own, {rows, op == Op::remove ? 30'000 : 3000, "-"}, raise);
      ASSERT_GT(crowd.counted(Counter::floors_widened), 0);
      EXPECT_EQ(crowd.fillable({rows, 3000, "-"}), 0);
      EXPECT_EQ(crowd.fillable({others, 1000}), 1000);
    }
  }
}

TEST(WidenedGroups, APrefixKeepsItsFloorOnKeysThatAPatternHasTaken) {
  Crowd crowd{8, Policies{{}, {{"tenant:*:user:", {.floor_for = 10min}, true}}}};
  Command raise = kRaiseFloor;
  raise.op = Op::remove_prefix;
  crowd.each(crowd.own, {"tenant:", 3000, ":"}, raise);
  ASSERT_GT(crowd.counted(Counter::floors_widened), 0);
  crowd.server.advance(2min);
  EXPECT_EQ(crowd.fillable({"tenant:", 3000, ":user:1"}), 0);
}

}  // namespace leasehold::fake
