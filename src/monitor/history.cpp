#include "monitor/history.h"

#include <algorithm>
#include <numeric>

namespace leasehold::monitor {
namespace {

std::uint64_t all_stale_sets_let_in(const Snapshot& snapshot) {
  const std::uint64_t seen = snapshot.counters[Counter::guard_stale_sets];
  return seen - std::min(seen, snapshot.counters[Counter::guard_stale_sets_stopped]);
}

void summarize_waits(const WaitHistogram& before, const WaitHistogram& after, Interval& interval) {
  auto buckets = after.buckets;
  std::ranges::transform(before.buckets, after.buckets, buckets.begin(), growth);
  const std::uint64_t waits = std::reduce(buckets.begin(), buckets.end());
  if (waits == 0) return;
  interval.mean_wait = static_cast<double>(growth(before.total.count(), after.total.count())) /
                       static_cast<double>(waits);
  std::uint64_t covered = 0;
  for (std::size_t bucket = 0; const std::int64_t bound : WaitHistogram::kUpperBoundsMs) {
    interval.p99_wait = static_cast<double>(bound);
    covered += buckets.at(bucket++);
    if (covered * 100 >= waits * 99) return;
  }
}

Interval interval_between(const Snapshot& before, const Snapshot& after) {
  const double seconds = std::chrono::duration<double>{after.now.at - before.now.at}.count();
  const auto per_second = [&](std::uint64_t from, std::uint64_t to) {
    return static_cast<double>(growth(from, to)) / seconds;
  };
  const auto rate = [&](Counter counter) {
    return per_second(before.counters[counter], after.counters[counter]);
  };
  Interval interval{
      .ended = after.now.at,
      .hits = rate(Counter::get_hits),
      .misses = rate(Counter::get_misses),
      .lease_hits = rate(Counter::lease_hits),
      .lease_grants = rate(Counter::lease_grants),
      .lease_waits = rate(Counter::lease_waits),
      .lease_stale = rate(Counter::lease_stale),
      .queries_spared = per_second(before.queries_spared, after.queries_spared),
      .herd_misses = rate(Counter::guard_herd_misses),
      .fills_refused = rate(Counter::fills_refused),
      .stale_sets_stopped = rate(Counter::guard_stale_sets_stopped),
      .refused_by_guard =
          rate(Counter::guard_stale_sets_stopped) + rate(Counter::guard_presumed_stale_sets),
      .stale_sets_let_in = per_second(all_stale_sets_let_in(before), all_stale_sets_let_in(after)),
      .possibly_stale = rate(Counter::guard_possible_stale_sets),
      .short_lived = rate(Counter::guard_short_lived),
      .evictions = per_second(before.evictions, after.evictions)};
  summarize_waits(before.waits, after.waits, interval);
  return interval;
}

}  // namespace

void History::add(const Snapshot& snapshot) {
  if (previous_) {
    if (snapshot.now.at <= previous_->now.at) return;
    intervals_.push_back(interval_between(*previous_, snapshot));
    if (intervals_.size() > kMaxIntervals) intervals_.pop_front();
  }
  previous_ = snapshot;
}

}  // namespace leasehold::monitor
