#pragma once

#include <atomic>
#include <cstddef>

namespace leasehold::net {

// Some clients send a whole pipeline before they read a reply. Unless their requests are taken and
// kept meanwhile, each side waits for the other. This counts that memory, for all loops. It must
// outlive them.
class ReadAheadBudget {
 public:
  explicit ReadAheadBudget(std::size_t limit_bytes) : limit_(limit_bytes) {}

  [[nodiscard]] bool has_room() const { return held_bytes() < limit_; }
  [[nodiscard]] std::size_t held_bytes() const { return held_.load(std::memory_order_relaxed); }
  [[nodiscard]] std::size_t limit_bytes() const { return limit_; }
  void exchange(std::size_t old_bytes, std::size_t new_bytes) {
    held_.fetch_add(new_bytes - old_bytes, std::memory_order_relaxed);
  }

 private:
  const std::size_t limit_;
  std::atomic<std::size_t> held_ = 0;
};

}  // namespace leasehold::net
