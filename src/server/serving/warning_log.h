#pragma once

#include <chrono>
#include <functional>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "cache/cache.h"
#include "model/clock.h"
#include "monitor/policy_warnings.h"
#include "monitor/shortages.h"

namespace leasehold::server {

// Warns when the cache has run short of memory, or a rule misses its keys. Thread-safe.
class WarningLog {
 public:
  // The first thread to come each second does the work.
  void check(const cache::Cache& cache, Instant now,
             const std::function<void(std::string_view)>& warn) {
    const std::unique_lock lock{mutex_, std::try_to_lock};
    if (!lock || now < due_) return;
    due_ = now + std::chrono::seconds{1};
    for (const std::string& line : shortages_.add(cache.stats().counters, now)) warn(line);
    const auto policies = cache.policies();
    if (policies->rules().size() == 1) return;
    for (const std::string& line : missed_prefixes_.check(policies, cache.findings().prefixes)) {
      warn(line);
    }
  }

  [[nodiscard]] std::vector<advice::Notice> shortages() const {
    const std::lock_guard lock{mutex_};
    return shortages_.current();
  }

 private:
  alignas(64) mutable std::mutex mutex_;  // Guards the rest.
  Instant due_;
  monitor::Shortages shortages_;
  monitor::MissedPrefixes missed_prefixes_;
};

}  // namespace leasehold::server
