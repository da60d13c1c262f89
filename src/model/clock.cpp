#include "model/clock.h"

namespace leasehold {

std::int64_t Moment::to_unix_seconds(Instant instant) const {
  return std::chrono::floor<std::chrono::seconds>(unix_time + (instant - at)).count();
}

Moment Clock::now() const {
  using std::chrono::floor;
  return {Instant{floor<Duration>(std::chrono::steady_clock::now() - start_)},
          floor<Duration>(std::chrono::system_clock::now().time_since_epoch())};
}

}  // namespace leasehold
