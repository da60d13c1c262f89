// What was written lately is still there to be read.

#include <random>

#include "crowd.h"

namespace leasehold::fake {

// 16 MiB in eight shards, full of items that were each read once and are never wanted again.
class Recency : public testing::Test {
 protected:
  static constexpr int kCapacity = 14'000;

  Recency() {
    for (int number = 0; number < kCapacity + 2000; ++number) {
      set(Keys{"old:"}[number]);
      get(Keys{"old:"}[number]);
    }
  }

  void set(const std::string& key) { client.send({.op = Op::set, .key = key, .value = value}); }
  int get(const std::string& key) {
    client.send({.op = Op::get, .key = key});
    return client.last.status == Status::ok ? 1 : 0;
  }

  // The share of the reads that hit, each of a key that was set `delay` writes before.
  double read_once(const Keys& keys, int delay) {
    int hits = 0;
    for (int number = 0; number < keys.count + delay; ++number) {
      set(keys[number]);
      if (number >= delay) hits += get(keys[number - delay]);
    }
    return static_cast<double>(hits) / keys.count;
  }

  Crowd crowd{16};
  Actor client{crowd.server};
  std::string value = std::string(1000, 'v');
};

TEST_F(Recency, SessionsAreReadAndTheDeadLeave) {
  EXPECT_EQ(read_once({"token:", kCapacity}, kCapacity * 12 / 100), 1);
  EXPECT_EQ(crowd.kept({"old:", kCapacity + 2000}), 0);
  EXPECT_EQ(read_once({"session:", kCapacity}, kCapacity * 40 / 100), 1);
}

TEST_F(Recency, AnOverwriteIsAsNewAsAnInsert) {
  const Keys oldest{"old:", 6000};
  for (int number = 0; number < oldest.count; ++number) {
    if (number % 2 == 0) client.remove(oldest[number]);
    set(oldest[number]);
  }
  for (int number = 0; number < kCapacity / 2; ++number) set(Keys{"old:new"}[number]);
  EXPECT_EQ(crowd.kept(oldest), oldest.count);
}

TEST_F(Recency, ALargeValueJustWrittenIsNotTheNextToGo) {
  value.assign(1'000'000, 'v');
  EXPECT_EQ(read_once({"a:", 40}, 1), 1);
  EXPECT_EQ(read_once({"b:", 40}, 4), 1);
}

// A quarter of the reads are a key's first, and least-recently-used order would hit 72%.
TEST_F(Recency, AFeedDoesAboutAsWellAsByRecencyAlone) {
  std::mt19937 random;
  std::exponential_distribution<> age{4.0 / kCapacity};
  int hits = 0;
  for (int read = 0; read < 12 * kCapacity; ++read) {
    const std::string key = Keys{"post:"}[read / 4 - static_cast<int>(age(random))];
    const int hit = get(key);
    if (hit == 0) set(key);
    if (read >= 8 * kCapacity) hits += hit;
  }
  EXPECT_GT(hits, 0.70 * 4 * kCapacity);
}

TEST_F(Recency, AFloodOfWritesThatAreNeverReadStaysInItsOwnGroup) {
  for (int number = 0; number < 3 * kCapacity; ++number) set(Keys{"log:"}[number]);
  const Keys sessions{"session:", kCapacity / 4};
  for (int number = 0; number < sessions.count; ++number) set(sessions[number]);
  for (int number = 0; number < 2 * kCapacity; ++number) set(Keys{"log:x"}[number]);
  EXPECT_EQ(crowd.kept(sessions), sessions.count);
}

}  // namespace leasehold::fake
