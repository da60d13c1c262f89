#pragma once

#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

#include "advice/evidence.h"
#include "model/clock.h"
#include "model/report.h"
#include "model/usage.h"

namespace leasehold::monitor {

// The state of a cache at one moment. Counts fall only when the statistics are reset.
struct Snapshot {
  struct Bytes {
    std::uint64_t limit = 0;
    std::uint64_t items = 0;
    std::uint64_t stale = 0;
    std::uint64_t index = 0;
    std::uint64_t leases = 0;
    std::uint64_t dead = 0;
  };

  Moment now;
  Counters counters;
  WaitHistogram waits;
  std::uint64_t queries_spared = 0;
  Bytes memory;
  std::uint64_t items = 0;
  std::uint64_t evictions = 0;
  std::uint64_t connections = 0;
};

// What is looked at only while somebody has the dashboard open.
struct Details {
  advice::Evidence evidence;
  Findings findings;
  Usage usage;
  std::vector<std::pair<std::string_view, std::uint64_t>> refused_commands;  // Of Redis.
};

// How much a count has grown, taking a fall for a reset.
[[nodiscard]] constexpr std::uint64_t growth(std::uint64_t before, std::uint64_t after) {
  return after >= before ? after - before : after;
}

}  // namespace leasehold::monitor
