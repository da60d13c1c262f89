#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <deque>

#include "lease/miss_tracer.h"
#include "lease/traffic_table.h"
#include "model/sampler.h"
#include "model/traffic.h"

namespace leasehold::cache {

// What one shard has learnt of its clients. cache/tracing.h feeds it.
struct TrafficWatch {
  static constexpr std::size_t kTracedKeys = 8192;  // In all shards together.
  static constexpr std::size_t kFewestTracedKeys = 256;
  static constexpr std::size_t kMostLeftovers = 64;

  struct DoubtfulValue {
    Leftover leftover;
    std::uint64_t hash = 0;
    std::uint64_t sequence = 0;
  };

  explicit TrafficWatch(std::size_t shards)
      : tracer(std::max(kTracedKeys / shards, kFewestTracedKeys)) {}

  void reset() {
    table = {};
    doubtful_values.clear();
  }

  Sampler blind_writes;
  Sampler first_fills{32};
  lease::MissTracer tracer;
  lease::TrafficTable table;
  std::deque<DoubtfulValue> doubtful_values;  // Oldest first.
};

}  // namespace leasehold::cache
