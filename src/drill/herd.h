#pragma once

#include <functional>

#include "drill/caches.h"
#include "drill/outcome.h"
#include "drill/table.h"
#include "drill/workload.h"

namespace leasehold::drill {

// Told how much of the run has passed and how many queries it has made. May throw to end it.
using Watcher = std::function<void(Micros elapsed, std::size_t queries)>;

// Offers the workload to one strategy, on keys that are cached when it begins.
[[nodiscard]] Measurement run_herd(const Workload& workload, const CacheTarget& target,
                                   Table& table, const Watcher& watch);

}  // namespace leasehold::drill
