#include "monitor/shortages.h"

#include <gtest/gtest.h>

namespace leasehold::monitor {
namespace {

TEST(Shortages, AreLoggedEveryTenMinutesAndOverAMinuteAfterTheyEnd) {
  Shortages shortages;
  Counters counters;
  std::size_t lines = 0;
  Instant now;
  const auto pass = [&](int seconds, std::uint64_t per_second) {
    for (; seconds > 0; --seconds) {
      counters[Counter::floors_widened] += per_second;
      lines += shortages.add(counters, now += std::chrono::seconds{1}).size();
    }
  };
  pass(900, 2);
  EXPECT_EQ(lines, 2);
  pass(59, 0);
  EXPECT_EQ(shortages.current().at(0).evidence, "1,800 widened, some in the last minute.");
  pass(1, 0);
  EXPECT_TRUE(shortages.current().empty());
  counters = {};
  pass(1, 0);
  EXPECT_EQ(lines, 2);
  pass(1, 1);
  EXPECT_EQ(lines, 3);
}

}  // namespace
}  // namespace leasehold::monitor
