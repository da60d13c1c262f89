#pragma once

#include <cstddef>

#include "cache/shard_locks.h"
#include "cache/usage_counts.h"

namespace leasehold::cache {

// A census is exact up to this many items, stale copies included,
inline constexpr std::size_t kCensusItems = 16'384;
// and for large values, which it counts apart, up to this many.
inline constexpr std::size_t kCensusLargeItems = 4096;

// The items and bytes of each group that it meets, listed or not. Beyond the bounds above it scales
// a sample, the same each time, to the stores' totals. It holds one lock at a time, for a few
// hundred items.
[[nodiscard]] UsageByGroup take_census(Shards shards, const Policies& policies);

}  // namespace leasehold::cache
