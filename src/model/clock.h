#pragma once

#include <chrono>
#include <cstdint>

namespace leasehold {

using Duration = std::chrono::milliseconds;

// Monotonic time since a Clock was made. Every deadline and expiry is an Instant, so a jump of the
// wall clock moves none of them.
struct Uptime {
  using duration = Duration;
};
using Instant = std::chrono::time_point<Uptime, Duration>;
inline constexpr Instant kNever = Instant::max();

// One reading of both clocks. Wall time only translates Unix times sent by or to clients.
struct Moment {
  Instant at;
  Duration unix_time{};

  [[nodiscard]] std::int64_t to_unix_seconds(Instant instant) const;

  Moment& operator+=(Duration elapsed) {
    at += elapsed;
    unix_time += elapsed;
    return *this;
  }
};

// The system's clocks. The engine never reads one: it is handed a Moment, which tests make up.
class Clock {
 public:
  Clock();
  [[nodiscard]] Moment now() const;

 private:
  // On a whole millisecond of the wall clock. The two then tick together, so a Unix time that
  // became an Instant reads back the same.
  std::chrono::steady_clock::time_point start_;
};

}  // namespace leasehold
