#pragma once

#include <deque>
#include <stop_token>
#include <string>
#include <vector>

#include "follow/feed.h"
#include "follow/postgres/feed_state.h"
#include "follow/postgres/gaps.h"
#include "follow/postgres/primary.h"
#include "follow/postgres/receipts.h"
#include "follow/postgres/record_keeper.h"
#include "follow/postgres/stream.h"
#include "follow/postgres/translator.h"

namespace leasehold::follow::postgres {

// The feed, for as long as one pair of connections lasts. A transaction is streamed, waits until it
// is visible, is yielded, and is acknowledged once it is delivered. Every call may throw
// source::Error; whatever was unacknowledged is then streamed to the next session.
class Session {
 public:
  // Checks the source, makes the publication and the slot, and starts the stream.
  // The references must outlive this.
  Session(const Settings& settings, const Log& log, FeedState& feed_state,
          const std::stop_token& stop);

  [[nodiscard]] std::vector<Event> read(Steady::time_point deadline);
  void acknowledge(const DeliveryState& delivery, bool is_last);

  // How far the stream has come, and whether the source is known to be further.
  [[nodiscard]] Lsn streamed() const { return translator_.position(); }
  [[nodiscard]] bool is_behind() const { return flushed_ > streamed(); }

 private:
  struct InFlight {
    Position event;
    Lsn resume;
  };

  void watch_catalogue();
  void watch_slot();
  void open_gaps(const Debts& debts);
  bool receive();
  void yield_visible(std::vector<Event>& events);
  void yield_gaps(std::vector<Event>& events);
  [[nodiscard]] Lsn delivered_position(const DeliveryState& delivery);
  void update_status(Lsn position, bool is_held_back);
  [[nodiscard]] bool has_room() const;

  const Settings& settings_;
  const Log& log_;
  FeedState& feed_state_;
  Primary primary_;
  Stream stream_;
  Translator translator_;
  Receipts receipts_;
  Gaps gaps_;
  RecordKeeper keeper_;

  std::vector<Transaction> invisible_;  // In the order of their commits.
  std::deque<InFlight> in_flight_;
  std::set<RelationId> unfollowed_;  // Their changes may still be in the stream.
  std::vector<std::string> faults_;
  Lsn flushed_ = 0;

  Backoff visibility_pause_{std::chrono::microseconds{100}, std::chrono::milliseconds{10}};
  Steady::time_point next_catalogue_{};
  Steady::time_point next_slot_check_{};
  Steady::time_point next_gap_check_{};
  Steady::time_point last_heard_ = Steady::now();
  Steady::duration silence_{};
};

}  // namespace leasehold::follow::postgres
