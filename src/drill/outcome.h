#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "drill/workload.h"
#include "leasehold/options.h"

namespace leasehold::drill {

// The stale set, played once.
struct Story {
  client::Strategy strategy{};
  std::vector<std::string> steps;
  std::string ending;
  bool stale = false;
};

// One strategy under the workload.
struct Measurement {
  client::Strategy strategy{};
  std::uint64_t reads = 0;
  std::uint64_t invalidations = 0;
  std::uint64_t stale_reads = 0;
  std::uint64_t keys_left_stale = 0;
  std::uint64_t fallbacks = 0;
  std::uint64_t stalled_fillers = 0;
  std::uint64_t killed_fillers = 0;
  std::uint64_t cache_errors = 0;
  std::string first_cache_error;
  bool machine_was_busy = false;  // More than 1% of the load began late for want of a processor.
  Micros p50{};
  Micros p99{};
  std::vector<Micros> queries;  // When each query of the source began, in order.

  [[nodiscard]] std::optional<double> queries_per_invalidation() const;
  [[nodiscard]] bool was_stale() const { return stale_reads + keys_left_stale > 0; }
  [[nodiscard]] bool herded() const { return queries_per_invalidation().value_or(0) >= 2; }
};

struct Omission {
  client::Strategy strategy{};
  std::string reason;
};

struct Outcome {
  Workload workload;
  std::string cache;  // Both fit to be shown: they hold no password.
  std::string source;
  std::vector<Story> stories;
  std::vector<Measurement> measurements;
  std::vector<Omission> omissions;

  [[nodiscard]] const Measurement* find(client::Strategy strategy) const;

  // Queries a second in the busiest second, wherever it begins; in a shorter run, over all of it.
  [[nodiscard]] double peak(const Measurement& measurement) const;

  // Plain look-aside's peak over that of leases, when both ran and queried the source.
  [[nodiscard]] std::optional<double> peak_ratio() const;

  // Queries a second in each step(), from the start of the run to its last query.
  [[nodiscard]] std::vector<double> load(const Measurement& measurement) const;
  [[nodiscard]] Duration step() const;

  // Whether leases let a stale value through.
  [[nodiscard]] bool promise_broken() const;
};

// The smallest sample that `percent` of them do not exceed. Reorders them.
[[nodiscard]] Micros percentile(std::vector<Micros>& samples, std::size_t percent);

}  // namespace leasehold::drill
