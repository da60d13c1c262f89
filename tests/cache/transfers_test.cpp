// Large values on their way in and out.

#include <deque>

#include "crowd.h"

namespace leasehold::fake {

// Half of 8 MiB may be on its way, which is three of these. An Actor holds its latest answer.
class Transfers : public Scene {
 protected:
  Transfers() {
    for (int number = 0; number < 6; ++number) {
      writer.send({.op = Op::set, .key = keys[number], .value = large});
    }
    writer.send({.op = Op::set, .key = "page", .value = std::string(20'000, 'p')});
    for (int number = 0; number < 3; ++number) holders.emplace_back(server).get(keys[number]);
  }

  const Keys keys{"large:"};
  const std::string large = std::string(1'000'000, 'v');
  std::deque<Actor> holders;
};

TEST_F(Transfers, ReadersBeyondTheLimitWaitTheirTurnAndCountOnce) {
  EXPECT_EQ(ana.get(keys[3]), "parked");
  EXPECT_EQ(ben.get(keys[4]), "parked");
  EXPECT_TRUE(server.cache().transfers_wait());
  pass(1s);
  holders.pop_back();
  EXPECT_EQ(cleo.get(keys[5]), "parked");
  pass(1ms);
  EXPECT_TRUE(ana.last.text == large);
  EXPECT_EQ(ben.answer(), "parked");

  ben.reconnect();
  ana.last = {};
  pass(1ms);
  EXPECT_TRUE(cleo.last.text == large);
  EXPECT_FALSE(server.cache().transfers_wait());
  EXPECT_EQ(counted(Counter::get_hits), 5);
  EXPECT_EQ(counted(Counter::transfers_delayed), 3);
}

TEST_F(Transfers, SmallValuesAndThoseAlreadyOnTheirWayPassTheQueue) {
  ASSERT_EQ(ana.get(keys[3]), "parked");
  EXPECT_NE(ben.get("page"), "parked");
  EXPECT_NE(cleo.get(keys[0]), "parked");
  writer.remove(keys[3]);
  pass(1ms);
  EXPECT_EQ(ana.answer(), "miss");
  EXPECT_FALSE(server.cache().transfers_wait());
}

TEST_F(Transfers, ThoseThatPassLeaveRoomForSmallerOnesAndDoNotHoldUpTheQueue) {
  const Keys pages{"page:"};
  for (int number = 0; number < 8; ++number) {
    writer.send({.op = Op::set, .key = pages[number], .value = std::string(98'304, 'p')});
  }
  ASSERT_EQ(ana.get(keys[3]), "parked");
  std::deque<Actor> crowd;
  for (int number = 0; number < 8; ++number) {
    EXPECT_EQ(crowd.emplace_back(server).get(pages[number]) == "parked", number >= 2);
  }
  EXPECT_NE(ben.get("page"), "parked");
  holders.pop_back();
  pass(1ms);
  EXPECT_TRUE(ana.last.text == large);
}

TEST(Uploads, ThoseThatHaveBegunCanAlwaysFinishAndOneThatStopsHoldsLittle) {
  Server server{{.memory_bytes = 8 << 20}, {}};
  cache::Cache& cache = server.cache();
  std::deque<cache::Caller> callers;
  std::vector<std::unique_ptr<cache::Upload>> uploads;
  for (cache::CallerId id = 100; id < 130; ++id) {
    callers.emplace_back(id, "writer");
    uploads.push_back(cache.begin_upload(1'000'000, 2));
  }
  ASSERT_TRUE(cache::holds<cache::Done>(cache.grow(callers[0], *uploads[0], server.context())));
  EXPECT_EQ(cache.stats().transfer_bytes, 256 << 10);

  const std::string piece(50'000, 'v');
  std::size_t completed = 0;
  for (int round = 0; round < 1000 && completed < uploads.size(); ++round) {
    for (std::size_t index = 0; index < uploads.size(); ++index) {
      if (!uploads[index]) continue;
      store::Draft& draft = uploads[index]->draft;
      if (draft.room().empty()) {
        ASSERT_FALSE(cache::holds<cache::NoMemory>(
            cache.grow(callers[index], *uploads[index], server.context())));
      }
      draft.write(piece);
      ASSERT_LE(cache.stats().transfer_bytes, 4 << 20);
      if (!draft.complete()) continue;
      uploads[index].reset();
      ++completed;
    }
  }
  EXPECT_EQ(completed, uploads.size());
}

}  // namespace leasehold::fake
