#pragma once

#include <algorithm>
#include <map>
#include <mutex>
#include <span>
#include <string_view>
#include <thread>

#include "leasehold/values.h"

namespace leasehold::client {

// Which loaders each thread is inside, so that a nested read does not wait for its own thread.
// Thread-safe.
class RunningLoads {
  using Map = std::multimap<std::thread::id, std::span<const Load>>;

 public:
  // Marks the calling thread as loading, for its lifetime.
  class Scope {
   public:
    Scope(RunningLoads& all, std::span<const Load> loads) : all_{all} {
      const std::lock_guard lock{all_.mutex_};
      entry_ = all_.loads_.emplace(std::this_thread::get_id(), loads);
    }
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope() {
      const std::lock_guard lock{all_.mutex_};
      all_.loads_.erase(entry_);
    }

   private:
    RunningLoads& all_;
    Map::iterator entry_;
  };

  // Both ask about the calling thread.
  [[nodiscard]] bool is_loading(std::string_view key) {
    return any([&](const Load& load) { return load.key == key; });
  }
  [[nodiscard]] bool is_falling_back() {
    return any([](const Load& load) { return load.fallback; });
  }

 private:
  template <class Predicate>
  bool any(Predicate matches) {
    const std::lock_guard lock{mutex_};
    const auto [first, last] = loads_.equal_range(std::this_thread::get_id());
    return std::any_of(
        first, last, [&](const auto& entry) { return std::ranges::any_of(entry.second, matches); });
  }

  std::mutex mutex_;
  Map loads_;
};

}  // namespace leasehold::client
