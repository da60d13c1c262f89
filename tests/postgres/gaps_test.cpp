#include "follow/postgres/gaps.h"

#include <gtest/gtest.h>

#include "follow/postgres/ceiling.h"
#include "follow/postgres/receipts.h"

namespace leasehold::follow::postgres {
namespace {

using namespace std::chrono_literals;

TEST(Gaps, AreInvalidatedAtOnceAndAgainWhenOpenTransactionsHaveEnded) {
  Gaps gaps;
  const Debts debts{{0, 1}, {2, 1}};
  gaps.open(debts, 50);
  EXPECT_EQ(gaps.take_due(Snapshot("40:51:40"), Position{1}), debts);
  EXPECT_EQ(gaps.take_due(Snapshot("40:60:40"), Position{2}), Debts{});
  gaps.close_delivered({});
  EXPECT_EQ(gaps.debts(), debts);

  gaps.open({{0, 0}}, 70);
  EXPECT_EQ(gaps.take_due(Snapshot("40:71:40"), Position{3}), (Debts{{0, 0}}));
  EXPECT_EQ(gaps.take_due(Snapshot("60:71:60"), Position{4}), debts);
  gaps.close_delivered({.waiting = Position{4}});
  EXPECT_EQ(gaps.debts().size(), 3);
  gaps.close_delivered({.waiting = Position{5}});
  EXPECT_EQ(gaps.debts(), (Debts{{0, 0}}));
}

class Reviewing : public testing::Test {
 protected:
  // What a new follower finds, after one that was in step but for `debts`.
  Debts after_restart(const std::function<void()>& change, const Debts& debts = {}) {
    Receipts former(settings, history, {});
    EXPECT_EQ(former.review(shapes, now).size(), 2 * settings.cache.servers.size());
    const Record record = Record::parse(Record{former.all_but(debts)}.text());
    change();
    return Receipts(settings, history, record).review(shapes, now);
  }

  Settings settings{.cache = {.servers = {"a", "b"}},
                    .rules = {Rule::parse("users=user:{id}"), Rule::parse("orders=order:{id}")}};
  History history{"7", 1, "noon"};
  std::vector<Shape> shapes{{"users", "5"}, {"orders", "5"}};
  Steady::time_point now;
};

TEST_F(Reviewing, OnlyThePairsConcernedFallOutOfStep) {
  EXPECT_EQ(after_restart([] {}), Debts{});
  EXPECT_EQ(after_restart([] {}, {{1, 0}}), (Debts{{1, 0}}));
  EXPECT_EQ(after_restart([&] { shapes[1].tables += "!"; }), (Debts{{0, 1}, {1, 1}}));
  EXPECT_EQ(after_restart([&] { settings.cache.servers = {"c", "a"}; }), (Debts{{0, 0}, {0, 1}}));
  EXPECT_EQ(after_restart([&] { history.last_crash = "night"; }).size(), 4);
  EXPECT_EQ(after_restart([&] { ++history.timeline; }).size(), 4);
  EXPECT_EQ(after_restart([&] { settings.placement = Placement::ketama; }).size(), 4);
  EXPECT_EQ(after_restart([&] { settings.cache.servers = {"a", "b"}; }).size(), 4);
}

TEST_F(Reviewing, ADebtOfOneOfTwoEqualRulesIsKept) {
  settings.rules[1] = settings.rules[0];
  shapes[1] = shapes[0];
  EXPECT_EQ(after_restart([] {}, {{1, 0}}), (Debts{{1, 0}, {1, 1}}));
}

TEST_F(Reviewing, UnseenWritesAreAGapEveryFiveSeconds) {
  Receipts receipts(settings, history, {});
  (void)receipts.review(shapes, now);
  shapes[0].unseen_writes = "1";
  EXPECT_EQ(receipts.review(shapes, now + 4s), Debts{});
  EXPECT_EQ(receipts.review(shapes, now + 5s), (Debts{{0, 0}, {1, 0}}));
  EXPECT_EQ(receipts.review(shapes, now + 20s), Debts{});
}

TEST(Records, AreReadAsWrittenAndAnyOtherCommentIsEmpty) {
  const Record record{{"12", "34"}, 2, 0x100000028};
  EXPECT_EQ(record.text(), "Kept by leasehold follow. In step: 12 34 timeline=2 until=1/28");
  EXPECT_EQ(Record::parse(record.text()), record);
  EXPECT_EQ(Record::parse("Kept by leasehold follow. In step: 12"), (Record{{"12"}}));
  EXPECT_EQ(Record::parse("Kept by leasehold follow. In step: 12 it's"), Record{});
  EXPECT_EQ(Record::parse("12"), Record{});
}

TEST(Ceilings, ChangeRarelyAndComeDownAfterABurst) {
  constexpr Lsn kPerSecond = 10 << 20;
  Ceiling ceiling;
  Steady::time_point now;
  Lsn position = 0;
  std::set<Lsn> recorded;
  for (int second = 0; second < 3600; ++second) {
    const Lsn above = ceiling.above(position += kPerSecond, now += 1s);
    ASSERT_GE(above, position);
    recorded.insert(above);
  }
  EXPECT_LE(recorded.size(), 70);
  (void)ceiling.above(position, now += 1min);
  EXPECT_EQ(ceiling.above(position, now += 1min), position + 65536);
  EXPECT_EQ(ceiling.above(position + 100, now += 1h), position + 65536);
}

}  // namespace
}  // namespace leasehold::follow::postgres
