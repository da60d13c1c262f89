#include "follow/progress.h"

#include <gtest/gtest.h>

namespace leasehold::follow {
namespace {

using namespace std::chrono_literals;

TEST(Lag, CountsFromTheFirstSampleThatTheCacheLacks) {
  const Steady::time_point start;
  LagMeter meter;
  meter.source_at(10, start);
  meter.source_at(20, start + 1s);
  meter.cache_at(15);
  EXPECT_EQ(meter.lag(start + 5s), 4s);
  meter.restart_at(3, start + 6s);
  EXPECT_EQ(meter.lag(start + 7s), 6s);
  meter.cache_at(3);
  EXPECT_EQ(meter.lag(start + 8s), 0s);
}

TEST(Backoff, DoublesUpToItsCeiling) {
  Backoff backoff(1s, 3s);
  for (const auto expected : {1s, 2s, 3s, 3s}) EXPECT_EQ(backoff.next(), expected);
  backoff.reset();
  EXPECT_EQ(backoff.next(), 1s);
}

TEST(Health, NeedsChangesToArriveAtEveryServer) {
  const Steady::time_point now;
  const auto trouble = [&](const FeedStatus& feed, const ServerStatus& server, Duration age = 0s) {
    return Progress{now, feed, 0, {{.address = "a"}, server}}.trouble(now + age);
  };
  EXPECT_EQ(trouble({.lag = 10s}, {.lag = 10s}, 5s), "");
  EXPECT_EQ(trouble({.trouble = "silent"}, {}), "silent");
  EXPECT_EQ(trouble({}, {.failure = "b: refused"}), "b: refused");
  EXPECT_EQ(trouble({}, {.address = "b", .owed = true}), "b is owed invalidations");
  EXPECT_EQ(trouble({.lag = 11s}, {}), "the cache is 11 s behind");
  EXPECT_EQ(trouble({}, {.lag = 12s}), "the cache is 12 s behind");
  EXPECT_EQ(trouble({}, {}, 6s), "the source is not answering");
}

}  // namespace
}  // namespace leasehold::follow
