#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

namespace leasehold::follow::mysql {

// Says how much MariaDB's visible position proves. A group of commits sets it as it becomes
// visible, but so do a new file and a checkpoint event, which do not wait for the commits before
// them. Positions are ranks. Performs no I/O.
class CommitGroups {
 public:
  // Transactions of one group share an id, and one without is a group by itself. The server works
  // on two groups at most, so as a third begins, the first is being made visible.
  void begin(std::optional<std::uint64_t> group) {
    if (group && group == group_) return;
    group_ = group;
    settle(previous_end_);
    previous_end_ = latest_end_;
  }

  void commit(std::uint64_t end) { latest_end_ = end; }

  // Every commit before this position has ended.
  void settle(std::uint64_t position) { settled_ = std::max(settled_, position); }

  // What is certainly visible, given a position that was asked for after all the calls above.
  [[nodiscard]] std::uint64_t proven_by(std::uint64_t visible) const {
    return visible == latest_end_ || visible == previous_end_ ? visible
                                                              : std::min(visible, settled_);
  }

 private:
  std::optional<std::uint64_t> group_;
  std::uint64_t latest_end_ = 0;
  std::uint64_t previous_end_ = 0;  // Of the group before the latest.
  std::uint64_t settled_ = 0;
};

}  // namespace leasehold::follow::mysql
