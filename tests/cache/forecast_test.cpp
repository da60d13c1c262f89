#include <cmath>
#include <functional>
#include <random>
#include <tuple>

#include "direct.h"

namespace leasehold::cache {
namespace {

constexpr std::size_t kForecastBytes = std::size_t{4} << 20;

// A cache and the application in front of it, which makes a thousand reads a second.
class Application {
 public:
  explicit Application(double memory_factor = 1, bool evict = true)
      : cache({.memory_bytes = static_cast<std::size_t>(memory_factor * kForecastBytes),
               .max_item_bytes = 1 << 17,
               .threads = 1,
               .evict = evict},
              {}, kStart) {}

  // The lower numbers are the likelier.
  int popular(int keys) {
    return static_cast<int>(keys * std::pow(static_cast<double>(dice_()) / 0x1p32, 3));
  }
  static std::string row(int number) { return "row:" + std::to_string(number) + ":"; }

  bool get(const std::string& key) {
    client.context.now += 1ms;
    if (++reads_ % 100 == 0) std::ignore = cache.maintain(maintainer_, client.context);
    const bool hit = holds<Hit>(client.ask(cache.key(key), Get{}));
    misses_ += hit ? 0 : 1;
    return hit;
  }
  void set(const std::string& key, std::size_t bytes, std::optional<Duration> ttl = {}) {
    client.put(cache.key(key), std::string(bytes, 'v'),
               ttl ? client.context.now.at + *ttl : kNever);
  }
  void load(const std::string& key, std::size_t bytes = 1000, std::optional<Duration> ttl = {}) {
    if (!get(key)) set(key, bytes, ttl);
  }
  void load_rows(int reads, int keys = 20'000) {
    for (int read = 0; read < reads; ++read) load(row(popular(keys)));
  }

  [[nodiscard]] double miss_ratio() const { return static_cast<double>(misses_) / reads_; }
  [[nodiscard]] std::vector<MissPrediction> predictions() const {
    return cache.usage().predictions;
  }

  Cache cache;
  Direct client{cache};

 private:
  std::mt19937 dice_{1};
  Maintainer maintainer_;
  int reads_ = 0;
  int misses_ = 0;
};

// For less than a minute, so that the prediction is about all of it.
void expect_right_predictions(const std::function<void(Application&, int)>& step) {
  const auto run = [&](Application& application) {
    for (int number = 0; number < 40'000; ++number) step(application, number);
  };
  Application today;
  run(today);
  ASSERT_EQ(today.predictions().size(), 4);
  for (const auto [factor, predicted] : today.predictions()) {
    if (factor == 1) {
      EXPECT_DOUBLE_EQ(predicted, today.miss_ratio());
      continue;
    }
    Application other{factor};
    run(other);
    const double tolerance = factor <= 2 ? 0.02 : 0.03;
    EXPECT_NEAR(predicted, other.miss_ratio(), tolerance) << factor << " times the memory";
  }
}

}  // namespace

TEST(Forecast, IsRightForLookAsideReadsOfMixedSizes) {
  expect_right_predictions([](Application& application, int) {
    const int number = application.popular(10'000);
    const std::size_t bytes = number % 100 == 99 ? 40'000 : number % 2 == 0 ? 300 : 2000;
    application.load(Application::row(number), bytes);
  });
}

TEST(Forecast, KnowsThatMemoryCuresNoExpiryDeleteOrFlush) {
  expect_right_predictions([](Application& application, int step) {
    const int number = application.popular(10'000);
    const auto ttl = number % 2 == 0 ? std::optional<Duration>{5s} : std::nullopt;
    application.load(Application::row(number), 2000, ttl);
    const std::string changed = Application::row(application.popular(10'000));
    if (step % 8 == 0)
      std::ignore = application.client.ask(application.cache.key(changed), Remove{});
    if (step == 20'000) application.cache.flush({}, application.client.context);
  });
}

TEST(Forecast, KnowsThatMemoryCuresNoPrefixInvalidation) {
  expect_right_predictions([](Application& application, int step) {
    application.load(Application::row(application.popular(10'000)), 2000);
    if (step % 500 != 0) return;
    const std::string prefix = "row:" + std::to_string(1 + step / 500 % 9);
    std::ignore = application.client.ask(application.cache.key(prefix), RemovePrefix{});
  });
}

TEST(Forecast, IsRightForSessionsThatAreWrittenAndReadOnce) {
  expect_right_predictions([](Application& application, int step) {
    application.set("session:" + std::to_string(step), 300);
    const int age = step * 7919 % 20'000;
    application.get("session:" + std::to_string(std::max(step - age, 0)));
  });
}

TEST(Forecast, SaysNothingUntilItHasEnoughToGoBy) {
  Application application;
  application.load_rows(9000);
  EXPECT_TRUE(application.predictions().empty());
  application.load_rows(2000);
  EXPECT_FALSE(application.predictions().empty());

  application.cache.reset_stats();
  EXPECT_TRUE(application.predictions().empty());
  application.load_rows(11'000);
  EXPECT_FALSE(application.predictions().empty());
}

TEST(Forecast, StartsAgainWhenTheLimitChanges) {
  Application application{2};
  application.load_rows(20'000, 4000);
  const auto gain_of_doubling = [&] {
    return application.predictions().at(1).miss_ratio - application.predictions().at(2).miss_ratio;
  };
  EXPECT_EQ(gain_of_doubling(), 0);

  ASSERT_TRUE(application.cache.set_memory_limit(kForecastBytes / 2));
  application.load_rows(11'000, 4000);
  EXPECT_TRUE(application.predictions().empty());  // It has yet to learn what the cache holds.
  application.cache.reset_stats();
  application.load_rows(11'000, 4000);
  EXPECT_GT(gain_of_doubling(), 0.1);
}

TEST(Forecast, SaysNothingOfACacheThatNeverEvicts) {
  Application application{1, false};
  application.load_rows(11'000, 1000);
  EXPECT_TRUE(application.predictions().empty());
}

TEST(Forecast, FollowsRecentTraffic) {
  Application application;
  application.load_rows(20'000);
  EXPECT_GT(application.predictions().at(0).miss_ratio, 0.5);
  for (int minute = 0; minute < 10; ++minute) {
    application.load_rows(15'000, 200);
    application.client.context.now += 45s;
  }
  EXPECT_LT(application.predictions().at(0).miss_ratio, 0.03);
}

}  // namespace leasehold::cache
