#include "net/budget.h"

#include <gtest/gtest.h>

#include <array>
#include <string>

namespace leasehold::net {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kKiB = 1024;

struct Budgets : testing::Test {
  // Does what a loop does with an admitted request.
  Account* admit(std::size_t bytes, Time now) {
    Account* account = budget.admit_next(now);
    if (account != nullptr) budget.set_heap_bytes(*account, bytes, now);
    return account;
  }

  Budget budget{{.soft_bytes = 100 * kKiB, .hard_bytes = 300 * kKiB, .pinned_bytes = 100 * kKiB}};
  Account ana, ben, cleo;
};

TEST_F(Budgets, AStalledHolderIsLeftAloneWhileThereIsRoom) {
  budget.set_heap_bytes(ana, 90 * kKiB, 0s);
  EXPECT_EQ(budget.victim(1h), nullptr);
}

TEST_F(Budgets, ALongRequestWaitsForRoomAndAShorterOnePassesIt) {
  budget.enqueue(ana, 60 * kKiB, 0s);
  budget.enqueue(ben, 60 * kKiB, 0s);
  budget.enqueue(cleo, 30 * kKiB, 0s);
  EXPECT_EQ(admit(60 * kKiB, 0s), &ana);
  EXPECT_EQ(admit(30 * kKiB, 0s), &cleo);
  EXPECT_EQ(admit(60 * kKiB, 0s), nullptr);

  budget.withdraw(ana);
  budget.set_heap_bytes(ana, 0, 1ms);
  EXPECT_EQ(admit(60 * kKiB, 1ms), &ben);
}

TEST_F(Budgets, ARequestLongerThanTheBudgetIsAdmittedAlone) {
  budget.enqueue(ana, 200 * kKiB, 0s);
  budget.enqueue(ben, 200 * kKiB, 0s);
  EXPECT_EQ(admit(200 * kKiB, 0s), &ana);
  EXPECT_EQ(admit(200 * kKiB, 0s), nullptr);
}

TEST_F(Budgets, OnlyRealProgressKeepsAHolderWhoIsInTheWay) {
  budget.set_heap_bytes(ana, 200 * kKiB, 0s);
  Budget::note_moved(ana, Budget::kProgressBytes, 900ms);
  EXPECT_EQ(budget.victim(1899ms), nullptr);
  Budget::note_moved(ana, 1, 1899ms);
  EXPECT_EQ(budget.victim(1900ms), &ana);
}

TEST_F(Budgets, AnOldQueueHasLittlePatienceAndNeverBlamesThoseInIt) {
  budget.set_heap_bytes(ben, 8 * kKiB, 0s);
  budget.enqueue(ana, 90 * kKiB, 0s);
  budget.enqueue(ben, 90 * kKiB, 0s);
  ASSERT_EQ(admit(90 * kKiB, 2s), &ana);
  EXPECT_EQ(budget.victim(2099ms), nullptr);
  EXPECT_EQ(budget.victim(2100ms), &ana);
}

TEST_F(Budgets, BeyondTheHardLimitTheOldestLargeHolderGoesAtOnce) {
  budget.set_heap_bytes(cleo, 100, 0s);
  budget.set_heap_bytes(ana, 150 * kKiB, 0s);
  budget.set_heap_bytes(ben, 160 * kKiB, 5ms);
  EXPECT_EQ(budget.victim(5ms), &ana);
  budget.set_heap_bytes(ana, 0, 5ms);
  EXPECT_EQ(budget.victim(5ms), nullptr);
}

TEST_F(Budgets, AValueThatManyPinCountsOnce) {
  const std::string hot(80 * kKiB, 'h');
  const std::string other(80 * kKiB, 'o');
  const std::array hot_pieces{Piece{hot}};
  const std::array other_pieces{Piece{other}};
  budget.pin(ana, hot_pieces, 0s);
  budget.pin(ben, hot_pieces, 1ms);
  EXPECT_EQ(budget.victim(2s), nullptr);

  budget.pin(cleo, other_pieces, 2s);
  EXPECT_EQ(budget.victim(2s), &ana);
  budget.unpin(ana, hot_pieces, 2s);
  EXPECT_EQ(budget.held_bytes(), 160 * kKiB);
  budget.unpin(ben, hot_pieces, 2s);
  EXPECT_EQ(budget.held_bytes(), 80 * kKiB);
}

}  // namespace
}  // namespace leasehold::net
