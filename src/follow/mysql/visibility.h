#pragma once

#include <cstddef>

#include "follow/mysql/feed_state.h"

namespace leasehold::follow::mysql {

// Asks the source which of a trail's transactions are visible, and makes their keys due.
class Visibility {
 public:
  // The references must outlive this.
  Visibility(Primary& primary, Trail& trail, std::size_t max_keys)
      : primary_(primary), trail_(trail), max_keys_(max_keys) {}

  void await(Transaction transaction);

  // Whether more of the log may be read.
  [[nodiscard]] bool has_room() const;

  // Asks only if it is time to. May throw source::Error.
  void check();

  // While transactions are pending.
  [[nodiscard]] Steady::time_point next_check() const { return next_check_; }

 private:
  void watch_commits_before_start();
  void release_visible();
  [[nodiscard]] Pending::Released release(const GtidSet& executed);
  [[nodiscard]] Pending::Released release(const LogPosition& visible);

  Primary& primary_;
  Trail& trail_;
  std::size_t max_keys_;

  // However many commits there are, the source is asked no more often than this.
  Backoff pause_{std::chrono::milliseconds{2}, std::chrono::milliseconds{10}};
  Steady::time_point next_check_{};
  Steady::time_point next_recheck_{};
};

}  // namespace leasehold::follow::mysql
