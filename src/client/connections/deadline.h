#pragma once

#include <algorithm>
#include <chrono>

#include "leasehold/options.h"

namespace leasehold::client {

using Instant = std::chrono::steady_clock::time_point;

inline Instant now() { return std::chrono::steady_clock::now(); }

// Longer spans, such as Milliseconds::max(), would overflow the clock.
inline constexpr Milliseconds kLongestWait = std::chrono::hours{24};

inline Instant deadline_in(Milliseconds span) { return now() + std::min(span, kLongestWait); }

inline Milliseconds time_until(Instant deadline) {
  return std::max(std::chrono::ceil<Milliseconds>(deadline - now()), Milliseconds{0});
}

}  // namespace leasehold::client
