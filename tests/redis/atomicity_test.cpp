#include <random>
#include <thread>

#include "rig.h"

namespace leasehold::redis {

// Twelve keys on several shards are always all the same, or all absent.
TEST(Atomicity, ManyKeysAreNeverSeenInPartAndNothingDeadlocks) {
  Rig rig;
  std::vector<std::jthread> threads;
  for (cache::CallerId id = 1; id <= 4; ++id) {
    threads.emplace_back([&rig, id] {
      cache::Context context{.now = kRigStart};
      cache::Maintainer maintainer{id - 1, 4};
      User user{rig, context, id};
      std::mt19937 random{static_cast<unsigned>(id)};
      std::string letters = "abcdefghijkl";
      const auto for_each_key = [&](const std::string& before, const std::string& after = "") {
        std::ranges::shuffle(letters, random);
        std::string all;
        for (const char letter : letters)
          all.append(before).append(" k:").append(1, letter).append(after);
        return all;
      };
      for (int round = 0; round < 400; ++round) {
        const std::string value = " " + std::to_string(random());
        const std::array<std::string, 7> changes{
            "MSET" + for_each_key("", value),
            "MSETNX" + for_each_key("", value),
            "MULTI" + for_each_key("\r\nSET", value) + "\r\nEXEC",
            "MULTI" + for_each_key("\r\nINCR") + "\r\nDBSIZE\r\nEXEC",
            "DEL" + for_each_key(""),
            "FLUSHDB",
            "MULTI\r\nLEASE.INVALIDATE k: PREFIX\r\nEXEC"};
        ASSERT_THAT(user(changes.at(random() % changes.size())),
                    testing::Not(testing::ContainsRegex("ERR|EXEC|waiting")));
        const std::string seen =
            user(round % 2 == 0 ? "MGET" + for_each_key("")
                                : "MULTI" + for_each_key("\r\nGET") + "\r\nEXEC");
        std::string whole = seen.substr(0, seen.find(' '));
        for (int more = 1; more < 12; ++more) whole += " " + seen.substr(1, seen.find(' ') - 1);
        ASSERT_EQ(seen, whole + "]");
        context.now += 1ms;
        std::ignore = rig.cache.maintain(maintainer, context);
      }
    });
  }
}

}  // namespace leasehold::redis
