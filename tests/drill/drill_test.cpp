#include <gmock/gmock.h>

#include <algorithm>

#include "drill/chart.h"
#include "drill/open_loop.h"
#include "drill/outcome.h"
#include "drill/ranking.h"
#include "drill/render.h"
#include "drill/summary.h"
#include "drill/workload.h"

namespace leasehold::drill {
namespace {

using namespace std::chrono_literals;
using client::Strategy;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

TEST(Schedule, OffersEachKeyItsShareOfTheDefaultLoad) {
  const std::vector<Arrival> reads = read_schedule({});
  const std::vector<Arrival> writes = write_schedule({});
  for (int key = 0; key < 4; ++key) {
    EXPECT_EQ(std::ranges::count(reads, key, &Arrival::key), 5000);
    EXPECT_EQ(std::ranges::count(writes, key, &Arrival::key), 50);
  }
  EXPECT_EQ(writes[5].due - writes[1].due, 100ms);
  EXPECT_TRUE(write_schedule({.write_every = 0ms}).empty());
}

TEST(Schedule, RandomArrivalsKeepTheRateAndRepeat) {
  const std::vector<Arrival> reads = read_schedule({.random_arrivals = true});
  EXPECT_NEAR(static_cast<double>(reads.size()), 20'000, 600);
  EXPECT_TRUE(std::ranges::is_sorted(reads, {}, &Arrival::due));
  EXPECT_NE(reads[2].due - reads[1].due, reads[1].due - reads[0].due);
  EXPECT_EQ(reads.back().due, read_schedule({.random_arrivals = true}).back().due);
}

TEST(OpenLoop, AnArrivalDoesNotWaitForTheOneBeforeIt) {
  std::atomic<bool> second_began = false;
  OpenLoop loop;
  loop.add({{0ms, 0}, {5ms, 1}}, 2, [&](const Arrival& arrival) {
    EXPECT_GE(loop.now(), arrival.due);
    if (arrival.key == 1) second_began = true;
    second_began.notify_all();
    second_began.wait(false);
  });
  loop.run([] {});
  EXPECT_TRUE(second_began);
}

TEST(OpenLoop, AFailureAbandonsTheRest) {
  OpenLoop loop;
  loop.add({{0ms, 0}, {1h, 1}}, 2, [](const Arrival& arrival) {
    EXPECT_EQ(arrival.key, 0);
    throw std::range_error("the source is down");
  });
  EXPECT_THROW(loop.run([] {}), std::range_error);
}

TEST(Outcome, ThePeakIsTheBusiestSecondWhereverItBegins) {
  const Measurement measured{.queries = {100ms, 900ms, 950ms, 1100ms, 1899ms, 1900ms}};
  EXPECT_EQ(Outcome{}.peak(measured), 4);
  EXPECT_EQ(Outcome{}.peak({}), 0);
  EXPECT_EQ(Outcome{.workload = {.duration = 500ms}}.peak({.queries = {1ms, 2ms}}), 4);
}

TEST(Outcome, LoadRunsToTheLastQuery) {
  const Outcome outcome{.workload = {.duration = 200ms}};
  EXPECT_THAT(outcome.load({.queries = {1ms, 99ms, 310ms}}), ElementsAre(20, 0, 0, 10));
}

TEST(Outcome, PercentilesAreSamples) {
  std::vector<Micros> samples;
  for (int sample = 200; sample > 0; --sample) samples.emplace_back(sample);
  EXPECT_EQ(percentile(samples, 50), 100us);
  EXPECT_EQ(percentile(samples, 99), 198us);
}

TEST(Outcome, OnlyStaleDataUnderLeasesBreaksThePromise) {
  const auto broken = [](const Measurement& measured) {
    return Outcome{.measurements = {measured}}.promise_broken();
  };
  EXPECT_FALSE(broken({.strategy = Strategy::plain, .stale_reads = 1}));
  EXPECT_FALSE(broken({.strategy = Strategy::leases}));
  EXPECT_TRUE(broken({.strategy = Strategy::leases, .stale_reads = 1}));
  EXPECT_TRUE(broken({.strategy = Strategy::leases, .keys_left_stale = 1}));
}

Measurement run_of(Strategy strategy, std::size_t queries, Micros p99) {
  return {.strategy = strategy, .p99 = p99, .queries = std::vector<Micros>(queries)};
}

TEST(Ranking, AFaultRulesOutTheCheapest) {
  for (const auto fault :
       {&Measurement::stale_reads, &Measurement::keys_left_stale, &Measurement::cache_errors}) {
    Outcome outcome{
        .measurements = {run_of(Strategy::leases, 1, 1ms), run_of(Strategy::plain, 100, 50ms)}};
    outcome.measurements[0].*fault = 1;
    EXPECT_THAT(best_strategies(outcome), ElementsAre(Strategy::plain));
    outcome.measurements[1].*fault = 1;
    EXPECT_THAT(best_strategies(outcome), IsEmpty());
  }
}

TEST(Ranking, QueriesComeBeforeLatencyAndCloseFiguresTie) {
  const auto best = [](Micros p99, std::size_t rival_queries, Micros rival_p99) {
    return best_strategies({.measurements = {run_of(Strategy::leases, 100, p99),
                                             run_of(Strategy::plain, rival_queries, rival_p99)}});
  };
  EXPECT_THAT(best(50ms, 111, 1ms), ElementsAre(Strategy::leases));
  EXPECT_THAT(best(50ms, 110, 1ms), ElementsAre(Strategy::plain));
  EXPECT_THAT(best(50ms, 110, 55ms), ElementsAre(Strategy::leases, Strategy::plain));
  EXPECT_THAT(best(50ms, 100, 56ms), ElementsAre(Strategy::leases));
  EXPECT_THAT(best(100us, 100, 1100us), ElementsAre(Strategy::leases, Strategy::plain));
}

TEST(Chart, OnlyASharedScaleMakesRoomForOtherStrategies) {
  const Outcome outcome{
      .measurements = {run_of(Strategy::leases, 5, 1ms), run_of(Strategy::plain, 400, 1ms)}};
  const std::vector<Curve> leases{{&outcome.measurements[0], "accent"}};
  EXPECT_THAT(load_chart(outcome, leases, Scale::shared), HasSubstr(">4,000<"));
  EXPECT_THAT(load_chart(outcome, leases, Scale::own),
              AllOf(HasSubstr(">50<"), Not(HasSubstr(">4,000<"))));
}

TEST(Render, GroupsThousands) {
  EXPECT_EQ(grouped(999), "999");
  EXPECT_EQ(grouped(1234567.4), "1,234,567");
}

TEST(Render, SaysWhichRunsABusyMachineDisturbed) {
  const Outcome outcome{.measurements = {{.strategy = Strategy::plain, .machine_was_busy = true},
                                         {.strategy = Strategy::leases}}};
  EXPECT_THAT(caveats(outcome),
              ElementsAre(HasSubstr("too busy to keep time during plain. Any row may be off")));
}

TEST(Render, OtherPeoplesTextStaysText) {
  const Outcome outcome{.cache = "<i>cache",
                        .source = "<i>source\xff",
                        .measurements = {{.cache_errors = 1, .first_cache_error = "<i>error"}},
                        .omissions = {{Strategy::redis_token, "<i>reason"}}};
  EXPECT_THAT(render_html(outcome),
              AllOf(Not(HasSubstr("<i>")), HasSubstr("&#62;cache"), HasSubstr("&#62;source"),
                    HasSubstr("&#62;error"), HasSubstr("&#62;reason")));
  EXPECT_THAT(render_json(outcome), HasSubstr("\"<i>source\uFFFD\""));
}

}  // namespace
}  // namespace leasehold::drill
