#pragma once

#include <cstdint>

#include "model/clock.h"

namespace leasehold {

// Chooses which events to account for, where accounting for all would slow the cache: every one
// while they are few, and a random few of the rest. Not thread-safe.
class Sampler {
 public:
  static constexpr std::uint32_t kExactEachSecond = 1024;

  Sampler() = default;
  // Beyond the exact ones, it takes about two in that many.
  explicit Sampler(std::uint32_t longest_gap) : longest_gap_(longest_gap) {}

  // Zero for an event to pass over. Otherwise how many it stands for, so that sums are unbiased.
  [[nodiscard]] std::uint32_t weigh(Instant now) {
    if (--countdown_ != 0) [[likely]] {
      return 0;
    }
    return take(now);
  }

 private:
  [[gnu::noinline]] std::uint32_t take(Instant now) {
    const std::uint32_t weight = gap_;
    if (now >= second_ends_) {
      second_ends_ = now + std::chrono::seconds{1};
      taken_ = 0;
    }
    random_ = random_ * 1664525 + 1013904223;
    countdown_ = gap_ = ++taken_ < kExactEachSecond ? 1 : 1 + (random_ >> 16) % longest_gap_;
    return weight;
  }

  std::uint32_t countdown_ = 1;
  std::uint32_t gap_ = 1;
  std::uint32_t longest_gap_ = 128;
  std::uint32_t taken_ = 0;
  std::uint32_t random_ = 0;
  Instant second_ends_;
};

}  // namespace leasehold
