#pragma once

#include "model/usage.h"
#include "monitor/metrics.h"
#include "server/stats/stats.h"

namespace leasehold::server {

// With -X it names only the policy's rules, since a shape may hold a person's name.
[[nodiscard]] Usage usage_to_export(const Observed& observed);

// `stats groups` and `stats memory`.
[[nodiscard]] StatPairs group_stats(const Usage& usage);
[[nodiscard]] StatPairs memory_stats(const Usage& usage);

void export_usage(monitor::Metrics& metrics, const Usage& usage);

}  // namespace leasehold::server
