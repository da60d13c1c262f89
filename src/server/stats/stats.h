#pragma once

#include <optional>
#include <string_view>

#include "cache/cache.h"
#include "model/clock.h"
#include "server/config/options.h"
#include "server/serving/server.h"
#include "server/stats/failed_reloads.h"

namespace leasehold::server {

// A running server, as `stats`, /metrics and the dashboard look at it.
struct Observed {
  const Options& options;
  const cache::Cache& cache;
  const Server& server;
  const Clock& clock;
  const FailedReloads& failed_reloads;
};

// The answer to `stats <group>`, or nothing for an unknown group. Thread-safe.
[[nodiscard]] std::optional<StatPairs> stats_group(const Observed& observed,
                                                   std::string_view group);

}  // namespace leasehold::server
