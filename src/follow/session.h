#pragma once

#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "follow/ledger.h"
#include "follow/outbox.h"
#include "follow/primary.h"
#include "follow/stream.h"
#include "follow/translator.h"

namespace leasehold::follow {

// What outlasts a connection to the source.
struct Memory {
  Progress progress;
  LagMeter lag;
  std::optional<Lsn> acknowledged;  // Set once streaming has begun.
};

// Follows the source for as long as one pair of connections lasts. A transaction is streamed,
// waits until it is visible, is invalidated, and only then acknowledged. Every call may throw
// source::Error; whatever was unacknowledged is then streamed to the next session.
class Session {
 public:
  // Checks the source, makes the publication and the slot, and starts the stream.
  // The references must outlive this.
  Session(const Settings& settings, const Log& log, Memory& memory, const std::stop_token& stop);

  // Does the work that is due, or waits a moment for some. Returns whether Progress is fresh.
  bool step();

  // Tells the source how far the cache has come.
  void acknowledge();

 private:
  Lsn prepare(const std::stop_token& stop);
  void watch_catalogue();
  bool receive();
  void invalidate_visible();
  [[nodiscard]] Lsn delivered() const;
  [[nodiscard]] bool has_room() const;

  const Settings& settings_;
  const Log& log_;
  Memory& memory_;
  Outbox outbox_;
  Primary primary_;
  Stream stream_;
  Ledger ledger_;
  Translator translator_;

  std::vector<Transaction> invisible_;  // In the order of their commits.
  std::vector<std::string> faults_;
  Backoff visibility_pause_{std::chrono::microseconds{100}, std::chrono::milliseconds{10}};
  Steady::time_point next_acknowledgement_{};
  Steady::time_point next_catalogue_{};
};

}  // namespace leasehold::follow
