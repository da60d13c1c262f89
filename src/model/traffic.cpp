#include "model/traffic.h"

#include <algorithm>
#include <functional>
#include <numeric>

namespace leasehold {

void LoadTimes::add(Duration time, std::uint64_t count) {
  const auto* const bound = std::ranges::lower_bound(kUpperBoundsMs, time.count());
  if (bound != kUpperBoundsMs.end()) buckets[bound - kUpperBoundsMs.begin()] += count;
}

Duration LoadTimes::within(double share) const {
  const auto all = static_cast<double>(std::reduce(buckets.begin(), buckets.end()));
  double covered = 0;
  for (std::size_t bucket = 0; all > 0 && bucket < buckets.size(); ++bucket) {
    covered += static_cast<double>(buckets[bucket]);
    if (covered >= share * all) return Duration{kUpperBoundsMs[bucket]};
  }
  return {};
}

Duration LoadTimes::safely_above(double share) const {
  const auto* const next = std::ranges::upper_bound(kUpperBoundsMs, within(share).count());
  return Duration{next == kUpperBoundsMs.end() ? kUpperBoundsMs.back() : *next};
}

Episode& Episode::operator+=(const Episode& other) {
  if (count == 0 || (other.is_present() && !is_present())) return *this = other;
  if (other.count == 0 || is_present() != other.is_present()) return *this;
  count += other.count;
  if (other.age < age) {
    age = other.age;
    superseded = other.superseded;
  }
  return *this;
}

Traffic& Traffic::operator+=(const Traffic& other) {
  for (const auto& [name, count] : kTrafficCounts) this->*count += other.*count;
  key_bits |= other.key_bits;
  std::ranges::transform(loads.buckets, other.loads.buckets, loads.buckets.begin(), std::plus{});
  for (std::size_t trouble = 0; trouble < episodes.size(); ++trouble) {
    episodes[trouble] += other.episodes[trouble];
  }
  return *this;
}

}  // namespace leasehold
