#include <deque>

#include "scene.h"

namespace leasehold::fake {

class ColdKeys : public Scene, public testing::WithParamInterface<GuardMode> {
 protected:
  ColdKeys() { use({.guard = GetParam()}); }

  // Misses 100 new keys of kKey's group, and fills all but one in that many.
  void teach(int unfilled_one_in = 1000) {
    for (int count = 1; count <= 100; ++count) {
      const std::string key = new_key("price:");
      dev.get(key);
      if (count % unfilled_one_in != 0) dev.send({.op = Op::set, .key = key, .value = "v"});
      pass(50ms);
    }
    pass(1s);
  }

  std::string second_read_of(const std::string& key) {
    ana.get(key);
    std::string answer = ben.get(key);
    ben.reconnect();
    return answer;
  }

  std::string new_key(const std::string& group) { return group + std::to_string(++keys_); }

 private:
  int keys_ = 1000;
};

INSTANTIATE_TEST_SUITE_P(Guard, ColdKeys,
                         testing::Values(GuardMode::exclusive, GuardMode::pooled,
                                         GuardMode::pooled_strict));

TEST_P(ColdKeys, FortyWithTwelveReadersEachAreHerdedOnOnlyOnce) {
  std::deque<Actor> readers;
  while (readers.size() < 12) readers.emplace_back(server);
  int queries = 0;
  for (int count = 0; count < 40; ++count) {
    const std::string key = new_key("price:");
    std::vector<Actor*> loaders;
    for (Actor& reader : readers) {
      if (reader.get(key) == "miss") loaders.push_back(&reader);
    }
    pass(20ms);
    for (Actor* loader : loaders) loader->send({.op = Op::add, .key = key, .value = "v"});
    queries += static_cast<int>(loaders.size());
  }
  EXPECT_EQ(queries, 12 + 39);
}

TEST_P(ColdKeys, ReadersParkOnlyWhileNineInTenOfTheGroupsMissesAreFilled) {
  EXPECT_EQ(second_read_of(new_key("price:")), "miss");
  for (const auto& [unfilled_one_in, answer] :
       {std::pair{16, "parked"}, {8, "miss"}, {1000, "parked"}, {1, "miss"}}) {
    teach(unfilled_one_in);
    EXPECT_EQ(second_read_of(new_key("price:")), answer) << unfilled_one_in;
  }
}

TEST_P(ColdKeys, AnotherGroupsLookupsAreNotSlowed) {
  teach();
  EXPECT_EQ(second_read_of(new_key("banned:")), "miss");
}

TEST_P(ColdKeys, NobodyParksBehindAMissAsOldAsTheWait) {
  teach();
  ana.get();
  pass(100ms);
  EXPECT_EQ(ben.get(), "miss");
}

TEST_P(ColdKeys, OneThatNeverFillsSlowsItsReadersOnce) {
  teach();
  ana.get();
  pass(99ms);
  ASSERT_EQ(ben.get(), "parked");
  pass(100ms);
  EXPECT_EQ(ben.answer(), "miss");
  EXPECT_EQ(cleo.get(), "miss");
}

}  // namespace leasehold::fake
