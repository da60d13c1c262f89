#include "net/budget.h"

#include <gtest/gtest.h>

#include <string>
#include <utility>

namespace leasehold::net {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kKiB = 1024;

struct Budgets : testing::Test {
  // Does what a loop does with an admitted request.
  Account* admit(std::size_t bytes, Time now) {
    Account* account = budget.admit_next(now);
    if (account != nullptr) budget.set_holdings(*account, {.input_bytes = bytes}, now);
    return account;
  }

  Budget budget{100 * kKiB};
  Account ana, ben, cleo;
};

TEST_F(Budgets, ALongRequestWaitsForRoomAndAShorterOnePassesIt) {
  budget.enqueue(ana, 60 * kKiB);
  budget.enqueue(ben, 60 * kKiB);
  budget.enqueue(cleo, 30 * kKiB);
  EXPECT_EQ(admit(60 * kKiB, 0s), &ana);
  EXPECT_EQ(admit(30 * kKiB, 0s), &cleo);
  EXPECT_EQ(admit(60 * kKiB, 0s), nullptr);

  budget.withdraw(ana);
  budget.set_holdings(ana, {}, 1ms);
  EXPECT_EQ(admit(60 * kKiB, 1ms), &ben);
}

TEST_F(Budgets, ARequestLongerThanTheBudgetIsAdmittedAlone) {
  budget.enqueue(ana, 200 * kKiB);
  budget.enqueue(ben, 200 * kKiB);
  EXPECT_EQ(admit(200 * kKiB, 0s), &ana);
  EXPECT_EQ(admit(200 * kKiB, 0s), nullptr);
}

TEST_F(Budgets, AnyByteIsProgress) {
  budget.set_holdings(ana, {.reply_bytes = 200 * kKiB}, 1h);
  EXPECT_FALSE(Budget::has_stalled(ana, 1h + 1999ms));
  Budget::note_moved(ana, 1h + 1999ms);
  EXPECT_FALSE(Budget::has_stalled(ana, 1h + 3998ms));
  EXPECT_TRUE(Budget::has_stalled(ana, 1h + 3999ms));
}

TEST_F(Budgets, TimeSpentHeldBackIsNoStall) {
  budget.set_holdings(ana, {.borrows = true, .held_back = true}, 0s);
  EXPECT_FALSE(Budget::has_stalled(ana, 1h));
  budget.set_holdings(ana, {.borrows = true}, 1h);
  EXPECT_FALSE(Budget::has_stalled(ana, 1h + 1999ms));
  EXPECT_TRUE(Budget::has_stalled(ana, 1h + 2s));
}

TEST_F(Budgets, AHolderIsInTheWayOnlyWhileOthersNeedItsKindOfMemory) {
  Account dev;
  budget.set_holdings(ana, {.input_bytes = 90 * kKiB}, 0s);
  budget.set_holdings(ben, {.reply_bytes = 90 * kKiB}, 0s);
  budget.set_holdings(cleo, {.input_bytes = 100, .borrows = true}, 0s);
  const auto in_the_way = [&](bool application_is_short) {
    std::string names;
    for (const auto& [name, account] : {std::pair{'a', &ana}, {'b', &ben}, {'c', &cleo}}) {
      if (budget.is_in_the_way(*account, application_is_short)) names += name;
    }
    return names;
  };
  EXPECT_EQ(in_the_way(false), "");
  EXPECT_EQ(in_the_way(true), "c");
  budget.enqueue(dev, 20 * kKiB);
  EXPECT_EQ(in_the_way(false), "a");
  budget.withdraw(dev);
  budget.set_holdings(dev, {.reply_bytes = 20 * kKiB}, 0s);
  EXPECT_EQ(in_the_way(false), "b");
}

}  // namespace
}  // namespace leasehold::net
