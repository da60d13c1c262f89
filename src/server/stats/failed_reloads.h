#pragma once

#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "advice/evidence.h"

namespace leasehold::server {

// Which files were rejected when they were last read. Thread-safe.
class FailedReloads {
 public:
  void note_failure(const std::string& what, const std::string& error) {
    const std::lock_guard lock{mutex_};
    errors_[what] = error;
  }
  void note_success(const std::string& what) {
    const std::lock_guard lock{mutex_};
    errors_.erase(what);
  }

  void add_to(std::vector<advice::Notice>& notices) const {
    const std::lock_guard lock{mutex_};
    for (const auto& [what, error] : errors_) {
      notices.push_back({"The " + what + " could not be reloaded", error,
                         "What was loaded before stays in force. Mend the file before the next "
                         "start, which would fail."});
    }
  }

 private:
  mutable std::mutex mutex_;
  std::map<std::string, std::string> errors_;
};

}  // namespace leasehold::server
