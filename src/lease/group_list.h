#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "lease/fill_history.h"
#include "model/policy.h"
#include "model/report.h"

namespace leasehold::lease {

// The groups that are reported under their own names. All the cache's shards share a list, so
// a group is either counted whole or not named. Thread-safe; its lock is taken after a shard's.
class GroupList {
 public:
  // Of shapes: those of rules are always listed.
  static constexpr std::size_t kFirstCome = 64;
  static constexpr std::size_t kMostKept = 96;
  static constexpr std::size_t kMostListed = 128;

  enum class Claim : std::uint8_t { seen, busy, rule };
  struct Activity {
    std::string_view name;
    std::uint64_t events = 0;    // Since it was listed.
    std::uint64_t standing = 0;  // Counts as that many new events each time.
    std::uint64_t merit = 0;     // Decides between equally quiet groups.
  };

  // Lists the group if there is room for such a claim. Null if it is not listed.
  [[nodiscard]] std::shared_ptr<FillHistory> join(std::string_view name, Claim claim);

  [[nodiscard]] bool is_crowded() const { return shapes_ > kMostKept; }
  // Drops the shapes that did least since the last call, and returns their names.
  [[nodiscard]] std::vector<std::string> drop_quietest(std::span<const Activity> activities,
                                                       const Policies& policies);
  // The same, by their findings.
  [[nodiscard]] std::vector<std::string> drop_quietest(std::span<const PrefixReport> reports,
                                                       const Policies& policies);
  void clear();

 private:
  struct Group {
    std::shared_ptr<FillHistory> fills = std::make_shared<FillHistory>();
    std::uint64_t earlier_events = 0;
  };

  [[nodiscard]] std::atomic<bool>& hint_for(std::string_view name) {
    return hints_[std::hash<std::string_view>{}(name) % hints_.size()];
  }

  // These two spare most unlisted groups the lock.
  std::atomic<std::size_t> shapes_ = 0;
  std::array<std::atomic<bool>, 4096> hints_{};  // Set for every listed shape.

  std::mutex mutex_;  // Guards the next, and changes to the others.
  std::map<std::string, Group, std::less<>> groups_;
};

}  // namespace leasehold::lease
