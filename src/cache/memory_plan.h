#pragma once

#include <algorithm>
#include <cstddef>

namespace leasehold::cache {

// How the memory limit is divided, in bytes. docs/limits.md turns these into capacities.
struct MemoryPlan {
  MemoryPlan(std::size_t limit, bool evict)
      : leases(std::min(limit / 16, (std::size_t{4} << 20) + limit / 128) * 3 / 8),
        observed_misses(leases),
        watermarks(limit / 64),
        records(evict ? limit / 4 : limit / 32),
        set_aside(leases + observed_misses + watermarks + (evict ? 0 : records)),
        transfers(limit / 2) {}

  // The parts of `records`.
  [[nodiscard]] std::size_t key_records() const { return records / 16 * 13; }
  [[nodiscard]] std::size_t prefix_records() const { return records / 16; }
  [[nodiscard]] std::size_t older_misses() const { return records / 16 * 2; }

  std::size_t leases;
  std::size_t observed_misses;
  std::size_t watermarks;
  // Floors, embargoes and an enforcing guard's records. Where items may be evicted, this is taken
  // from them only as it is needed.
  std::size_t records;
  std::size_t set_aside;  // What items never get.
  std::size_t transfers;  // Large values that connections are receiving or sending.
};

}  // namespace leasehold::cache
