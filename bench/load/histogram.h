#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <vector>

namespace leasehold::bench {

// Counts durations in buckets less than 1% wide.
class Histogram {
 public:
  void add(std::uint64_t nanoseconds) {
    const auto shift = static_cast<unsigned>(std::bit_width(nanoseconds >> precision));
    ++counts_[(std::size_t{shift} << precision) + (nanoseconds >> shift)];
    ++total_;
    longest_ = std::max(longest_, nanoseconds);
  }

  // The duration that this share of all were within, rounded up. A share of 1 gives the longest.
  [[nodiscard]] double microseconds(double share) const {
    std::size_t bucket = 0;
    std::uint64_t seen = counts_[0];
    while (static_cast<double>(seen) < share * static_cast<double>(total_)) {
      seen += counts_[++bucket];
    }
    const std::uint64_t end = (bucket % (1U << precision) + 1) << (bucket >> precision);
    return static_cast<double>(std::min(end, longest_)) / 1e3;
  }

 private:
  static constexpr unsigned precision = 8;
  std::vector<std::uint64_t> counts_ = std::vector<std::uint64_t>(64U << precision);
  std::uint64_t total_ = 0;
  std::uint64_t longest_ = 0;
};

}  // namespace leasehold::bench
