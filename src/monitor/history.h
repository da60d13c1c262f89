#pragma once

#include <cstddef>
#include <deque>
#include <optional>

#include "monitor/snapshot.h"

namespace leasehold::monitor {

// What happened between two snapshots: rates per second, and waits in milliseconds.
struct Interval {
  Instant ended;
  double hits = 0;
  double misses = 0;
  double lease_hits = 0;
  double lease_grants = 0;
  double lease_waits = 0;
  double lease_stale = 0;
  double queries_spared = 0;
  double herd_misses = 0;
  double fills_refused = 0;
  double stale_sets_stopped = 0;
  double refused_by_guard = 0;  // Those, and the fills that were only presumed stale.
  double stale_sets_let_in = 0;
  double possibly_stale = 0;
  double short_lived = 0;
  double mean_wait = 0;
  double p99_wait = 0;  // The upper bound of its bucket.
  double evictions = 0;
};

// The latest intervals, so that a page shows what happened before it was opened.
class History {
 public:
  static constexpr std::size_t kMaxIntervals = 300;

  void add(const Snapshot& snapshot);
  [[nodiscard]] const std::deque<Interval>& intervals() const { return intervals_; }

 private:
  std::optional<Snapshot> previous_;
  std::deque<Interval> intervals_;  // Oldest first.
};

}  // namespace leasehold::monitor
