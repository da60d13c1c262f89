#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "model/clock.h"

namespace leasehold::lease {

// Whether a group's recent misses were filled, from a sample of them. All shards share one for each
// group, since each alone would learn too slowly. Thread-safe, though a sample may be lost.
class FillHistory {
 public:
  // True if it took the miss as a sample. Only then need it be told of the fill.
  [[nodiscard]] bool note_miss(std::uint64_t hash, Instant now);
  void note_fill(std::uint64_t hash);
  // Nine in ten. A miss after `overdue_at` that has no fill yet counts neither way.
  [[nodiscard]] bool mostly_filled(Instant overdue_at) const;

 private:
  struct Sample {
    std::uint64_t at_ms : 40;
    std::uint64_t fingerprint : 22;
    std::uint64_t taken : 1;
    std::uint64_t filled : 1;
  };

  std::array<std::atomic<Sample>, 32> samples_{};
  std::atomic<std::uint64_t> samples_taken_ = 0;
};

}  // namespace leasehold::lease
