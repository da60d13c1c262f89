#include "model/clock.h"

namespace leasehold {

std::int64_t Moment::to_unix_seconds(Instant instant) const {
  return std::chrono::floor<std::chrono::seconds>(unix_time + (instant - at)).count();
}

Clock::Clock()
    : start_(std::chrono::steady_clock::now() -
             std::chrono::system_clock::now().time_since_epoch() % Duration{1}) {}

Moment Clock::now() const {
  const auto uptime = std::chrono::steady_clock::now() - start_;
  const auto wall = std::chrono::system_clock::now().time_since_epoch();
  const auto whole = std::chrono::floor<Duration>(uptime);
  return {Instant{whole}, whole + std::chrono::round<Duration>(wall - uptime)};
}

}  // namespace leasehold
