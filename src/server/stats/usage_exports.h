#pragma once

#include "model/usage.h"
#include "monitor/metrics.h"
#include "server/stats/stats.h"

namespace leasehold::server {

// The usage as anyone outside may see it. All that shows it gets it here.
[[nodiscard]] Usage usage_to_show(const Observed& observed);

// `stats groups` and `stats memory`.
[[nodiscard]] StatPairs group_stats(const Usage& usage);
[[nodiscard]] StatPairs memory_stats(const Usage& usage);

void export_usage(monitor::Metrics& metrics, const Usage& usage);

}  // namespace leasehold::server
