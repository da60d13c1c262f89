#pragma once

#include "monitor/metrics.h"
#include "server/stats/stat_writer.h"

// With -X these name only the policy's rules, since a shape may hold a person's name.
namespace leasehold::server {

// `stats groups` and `stats memory`.
void write_group_stats(const Observed& observed, StatWriter& stat);
void write_memory_stats(const Observed& observed, StatWriter& stat);

void export_usage(monitor::Metrics& metrics, const Observed& observed);

}  // namespace leasehold::server
