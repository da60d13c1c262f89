#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace leasehold {

// What one group of keys takes from the cache, and gets from it.
struct GroupUsage {
  std::string prefix;  // As in PrefixReport.
  std::uint64_t items = 0;
  std::uint64_t bytes = 0;
  std::uint64_t hits = 0;
  std::uint64_t misses = 0;
  std::uint64_t evictions = 0;
  std::uint64_t items_seen = 0;  // Where `items` is an estimate, the few that it was scaled from.
};

// The share of recent reads that would have missed with this many times the memory.
struct MissPrediction {
  double memory_factor = 1;
  double miss_ratio = 0;
};

struct Usage {
  std::vector<GroupUsage> groups;  // By prefix.
  // For a half, one, two and four times the memory. Empty until there is enough to go by.
  std::vector<MissPrediction> predictions;
};

}  // namespace leasehold
