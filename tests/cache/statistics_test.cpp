#include "crowd.h"

namespace leasehold::fake {

using Statistics = Scene;

TEST_F(Statistics, AnExpiredValueCountsOnceWhetherOrNotItWasSweptFirst) {
  for (const Duration stale_for : {0s, 10s}) {
    use({.stale_for = stale_for});
    for (const auto& [exptime, wait] : {std::pair{1, 1s}, {1, 5s}, {-1, 0s}}) {
      server.cache().reset_stats();
      writer.set("v", exptime);
      pass(wait);
      ana.get();
      ben.get();
      EXPECT_EQ(counted(Counter::get_expired), 1);
    }
  }
  writer.set("v");
  writer.remove();
  ana.get();
  EXPECT_EQ(counted(Counter::get_expired), 1);
}

TEST_F(Statistics, AFlushedValueCountsOnceAndAKeyThatHadNoneDoesNot) {
  writer.set("v");
  server.flush();
  for (const char* key : {"price:7", "price:7", "price:8"}) ana.get(key);
  EXPECT_EQ(counted(Counter::get_flushed), 1);
}

TEST_F(Statistics, EvictionsTellHowLongTheirItemsWereIdle) {
  const std::string kilobyte(1000, 'v');
  const auto write = [&](const Keys& keys) {
    for (int number = 0; number < keys.count; ++number) {
      writer.send({.op = Op::set, .key = keys[number], .value = kilobyte, .exptime = 600});
    }
  };
  write({"early:", 6000});
  pass(90s);
  write({"late:", 2000});
  const store::StoreStats stats = server.cache().stats().store;
  EXPECT_GT(stats.evictions, 0);
  EXPECT_EQ(stats.evicted_nonzero, stats.evictions);
  EXPECT_EQ(stats.evicted_idle_seconds, 90);
  EXPECT_EQ(server.cache().oldest_idle_seconds(), 90);
}

}  // namespace leasehold::fake
