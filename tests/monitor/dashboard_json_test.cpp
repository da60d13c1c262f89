#include "monitor/dashboard_json.h"

#include <gmock/gmock.h>

namespace leasehold::monitor {
namespace {

using testing::HasSubstr;

TEST(DashboardJson, StoppedLeavesOutFillsThatWereOnlyPresumedStale) {
  History history;
  Snapshot snapshot;
  history.add(snapshot);
  snapshot.now.at += std::chrono::seconds{2};
  snapshot.counters[Counter::guard_stale_sets] = 8;
  snapshot.counters[Counter::guard_stale_sets_stopped] = 6;
  snapshot.counters[Counter::guard_presumed_stale_sets] = 20;
  history.add(snapshot);

  const std::string json = dashboard_json("cache", snapshot, history, {});
  EXPECT_THAT(json, HasSubstr(R"("stopped":[3])"));
  EXPECT_THAT(json, HasSubstr(R"("refusedByGuard":[13])"));
  EXPECT_THAT(json, HasSubstr(R"("letIn":[1])"));
}

}  // namespace
}  // namespace leasehold::monitor
