#pragma once

#include <algorithm>
#include <chrono>
#include <optional>

#include "follow/postgres/position.h"
#include "follow/timing.h"

namespace leasehold::follow::postgres {

// An upper bound on what is acknowledged, recorded in advance, so that a slot found beyond it must
// have been moved by others. Each record is DDL in the application's database, so it runs
// ahead by about two minutes' WAL, and changes about once a minute.
class Ceiling {
 public:
  [[nodiscard]] Lsn above(Lsn position, Steady::time_point now) {
    if (base_) {
      const auto minutes = static_cast<Lsn>((now - set_at_) / std::chrono::minutes{1});
      const bool may_shrink = minutes > 0 && margin_ > kSmallestMargin;
      if (position <= *base_ + margin_ && !may_shrink) return *base_ + margin_;
      const Lsn wanted = minutes == 0 ? 4 * margin_ : 2 * (position - *base_) / minutes;
      margin_ = std::clamp(wanted, kSmallestMargin, kLargestMargin);
    }
    base_ = position;
    set_at_ = now;
    return position + margin_;
  }

 private:
  static constexpr Lsn kSmallestMargin = Lsn{64} << 10;
  static constexpr Lsn kLargestMargin = Lsn{16} << 30;

  std::optional<Lsn> base_;
  Lsn margin_ = kSmallestMargin;
  Steady::time_point set_at_;
};

}  // namespace leasehold::follow::postgres
