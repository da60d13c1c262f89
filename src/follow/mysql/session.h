#pragma once

#include <memory>
#include <string>
#include <vector>

#include "follow/mysql/feed_state.h"
#include "follow/mysql/stream.h"
#include "follow/mysql/visibility.h"
#include "follow/settings.h"

namespace leasehold::follow::mysql {

// The feed, for as long as one pair of connections lasts. A transaction is streamed, waits until it
// is visible, and is yielded. Every call may throw source::Error; the next session then goes on
// from the state's trail.
class Session {
 public:
  // The references must outlive this.
  Session(const Settings& settings, const Log& log, FeedState& state);

  [[nodiscard]] std::vector<Event> read(Steady::time_point deadline);
  void update_status(const DeliveryState& delivery);

  // After a switchover, the source's name may come to mean the new primary.
  [[nodiscard]] bool should_reconnect() const;

 private:
  void watch_server();
  [[nodiscard]] bool must_read_catalogue() const;
  void read_catalogue();
  void retry_locked_tables();
  [[nodiscard]] std::vector<std::string> faults() const;
  void announce();
  bool receive();
  void count_unlogged(Unlogged cause, const std::string& what);
  [[nodiscard]] std::vector<Event> take_due();
  [[nodiscard]] const LogPosition& yielded_to() const;

  const Settings& settings_;
  const Log& log_;
  FeedState& state_;
  Primary primary_;
  ServerReport server_;
  std::unique_ptr<Stream> stream_;
  Trail& trail_;
  Visibility visibility_;

  const Steady::time_point began_ = Steady::now();
  Steady::time_point next_watch_{};
};

}  // namespace leasehold::follow::mysql
