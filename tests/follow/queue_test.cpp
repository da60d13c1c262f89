#include "follow/queue.h"

#include <gtest/gtest.h>

namespace leasehold::follow {
namespace {

using namespace std::chrono_literals;

Batch batch_of(std::uint64_t position, std::size_t rule, const std::string& key) {
  Batch batch{.first = Position{position},
              .since = Steady::time_point{} + position * 1s,
              .version = 100 * position};
  batch.outdated.add_key(rule, key);
  return batch;
}

TEST(Queue, AFailedBatchJoinsWhatCameMeanwhile) {
  Queue queue;
  queue.add(batch_of(1, 0, "user:1"));
  ASSERT_TRUE(queue.begin_sending());
  queue.add(batch_of(2, 0, "user:2"));
  EXPECT_EQ(queue.oldest()->first, Position{1});
  queue.failed();

  const Batch& again = *queue.begin_sending();
  EXPECT_EQ(again.outdated.keys(), (Outdated::Keys{{0, {"user:1", "user:2"}}}));
  EXPECT_EQ(again.first, Position{1});
  EXPECT_EQ(again.since, Steady::time_point{1s});
  EXPECT_EQ(again.version, 200);
  queue.acknowledged();
  EXPECT_FALSE(queue.oldest());
}

TEST(Queue, StaysWrittenOffUntilAllThatWasPassedOverIsDelivered) {
  Queue queue;
  queue.add(batch_of(1, 0, "user:1"));
  ASSERT_TRUE(queue.begin_sending());
  queue.add(batch_of(2, 1, "order:1"));
  EXPECT_FALSE(queue.is_written_off());
  queue.write_off(Position{2});
  EXPECT_EQ(queue.rules(), (std::set<std::size_t>{0, 1}));

  queue.acknowledged();
  EXPECT_TRUE(queue.is_written_off());
  EXPECT_EQ(queue.rules(), std::set<std::size_t>{1});
  ASSERT_TRUE(queue.begin_sending());
  queue.add(batch_of(3, 0, "user:3"));
  queue.acknowledged();
  EXPECT_FALSE(queue.is_written_off());
}

TEST(Queue, ShrinksToThePrefixOfItsBusiestRule) {
  Queue queue;
  for (const char* key : {"user:1", "user:2", "user:3"}) queue.add(batch_of(1, 0, key));
  queue.add(batch_of(2, 1, "order:1"));
  queue.limit(3);
  EXPECT_EQ(queue.oldest()->outdated.prefixes(), std::set<std::size_t>{0});
  EXPECT_EQ(queue.waiting_keys(), 1);
}

TEST(Queue, LongKeysAreKeptWholeAndCountByTheirSize) {
  const std::string longest(4096, 'k');
  Queue queue;
  queue.add(batch_of(1, 0, longest));
  queue.add(batch_of(1, 0, longest + std::string(100'000, 'x')));
  for (const char* key : {"order:1", "order:2", "order:3"}) queue.add(batch_of(2, 1, key));
  queue.limit(32);
  EXPECT_EQ(queue.oldest()->outdated.keys().at(0), (std::vector{longest, longest + 'x'}));
  queue.limit(31);
  EXPECT_EQ(queue.oldest()->outdated.prefixes(), std::set<std::size_t>{0});
  EXPECT_EQ(queue.waiting_keys(), 3);
}

}  // namespace
}  // namespace leasehold::follow
