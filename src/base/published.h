#pragma once

#include <atomic>

namespace leasehold {

// A value that one thread writes and any thread may read, at the cost of a plain variable.
template <typename T>
class Published {
 public:
  Published() = default;
  explicit Published(T value) : value_(value) {}

  [[nodiscard]] T get() const { return value_.load(std::memory_order_relaxed); }
  void set(T value) { value_.store(value, std::memory_order_relaxed); }
  void add(T amount = 1) { set(get() + amount); }

 private:
  std::atomic<T> value_{};
};

}  // namespace leasehold
