#pragma once

#include <cstdint>
#include <string>

#include "monitor/metrics.h"

namespace leasehold::follow {

struct Progress {
  std::string trouble = "starting";  // Why changes may not be reaching the cache. Empty when well.
  double lag_seconds = 0;
  std::uint64_t lag_bytes = 0;  // WAL between the source and the acknowledged position.
  std::uint64_t transactions = 0;
  std::uint64_t rows = 0;
  std::uint64_t keys = 0;       // Invalidations that a server acknowledged.
  std::uint64_t prefixes = 0;   // Likewise, counted on each server.
  std::uint64_t invisible = 0;  // Transactions that are streamed but not yet visible.
  std::uint64_t gaps = 0;
  std::uint64_t source_failures = 0;
  std::uint64_t cache_failures = 0;
};

void write_metrics(const Progress& progress, monitor::Metrics& metrics);

}  // namespace leasehold::follow
