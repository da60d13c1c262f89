#pragma once

#include <algorithm>
#include <chrono>

#include "follow/timing.h"
#include "postgres/position.h"

namespace leasehold::follow::postgres {

// A position that is recorded before anything beyond the last is acknowledged, so that a slot found
// beyond it was moved by others. Each record is DDL in the application's database, so it runs
// ahead by about a minute's WAL.
class Ceiling {
 public:
  [[nodiscard]] Lsn above(Lsn position, Steady::time_point now) {
    if (position <= ceiling_) return ceiling_;
    if (ceiling_ != 0) {
      const bool lasted = now - raised_ >= std::chrono::minutes{1};
      margin_ = std::clamp(lasted ? margin_ / 2 : margin_ * 4, kSmallestMargin, kLargestMargin);
    }
    raised_ = now;
    return ceiling_ = position + margin_;
  }

 private:
  static constexpr Lsn kSmallestMargin = Lsn{64} << 10;
  static constexpr Lsn kLargestMargin = Lsn{4} << 30;

  Lsn ceiling_ = 0;
  Lsn margin_ = kSmallestMargin;
  Steady::time_point raised_;
};

}  // namespace leasehold::follow::postgres
