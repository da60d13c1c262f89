#include "model/clock.h"

#include <algorithm>

namespace leasehold {

Instant Moment::expiry(std::int32_t exptime) const {
  constexpr std::chrono::seconds kLongestRelative = std::chrono::days{30};
  const std::chrono::seconds seconds{exptime};
  if (exptime == 0) return kNever;
  const Duration remaining = seconds > kLongestRelative ? seconds - unix_time : seconds;
  return at + std::max(remaining, Duration::zero());
}

std::int64_t Moment::to_unix_seconds(Instant instant) const {
  return std::chrono::floor<std::chrono::seconds>(unix_time + (instant - at)).count();
}

Moment Clock::now() const {
  using std::chrono::floor;
  return {Instant{floor<Duration>(std::chrono::steady_clock::now() - start_)},
          floor<Duration>(std::chrono::system_clock::now().time_since_epoch())};
}

}  // namespace leasehold
