#pragma once

#include <cstdint>

#include "load/histogram.h"
#include "load/plan.h"

namespace leasehold::bench {

// Each key of a multiget counts as one operation.
struct Tally {
  std::uint64_t operations = 0;
  std::uint64_t hits = 0;
  std::uint64_t misses = 0;
  std::uint64_t repeats = 0;  // Reads made again because the key's fill was under way.
  std::uint64_t refused = 0;
  double seconds = 0;
  double server_cpu_seconds = 0;
  Histogram latency;
};

// Runs the plan against 127.0.0.1. Throws at the first wrong reply, closed connection or stall.
Tally generate(const Plan& plan);

}  // namespace leasehold::bench
