#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <unordered_map>

#include "model/clock.h"
#include "model/report.h"

namespace leasehold::cache {

// Keys whose values were flushed or expired and left no stale copy, so that a read can still count
// as get_flushed or get_expired. It keeps only a few, for a minute: memcached too stops counting
// such reads once it has reclaimed the item.
class VanishedKeys {
 public:
  static constexpr std::size_t kMost = 512;

  void add(std::uint64_t hash, Counter why, Instant now) {
    if (keys_.size() == kMost) return;
    keys_[hash] = why;
    until_ = now + std::chrono::minutes{1};
  }

  [[nodiscard]] std::optional<Counter> take(std::uint64_t hash) {
    if (keys_.empty()) return std::nullopt;
    const auto found = keys_.extract(hash);
    return found ? std::optional{found.mapped()} : std::nullopt;
  }

  void expire(Instant now) {
    if (!keys_.empty() && now >= until_) clear();
  }
  void clear() { keys_.clear(); }

 private:
  std::unordered_map<std::uint64_t, Counter> keys_;
  Instant until_;
};

}  // namespace leasehold::cache
