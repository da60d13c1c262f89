#pragma once

#include <optional>
#include <string>
#include <vector>

#include "follow/outdated.h"
#include "follow/progress.h"
#include "follow/settings.h"
#include "follow/timing.h"
#include "leasehold/client.h"

namespace leasehold::follow {

// Holds invalidations until their server acknowledges them. Each server has a queue of its own,
// so a dead one does not keep the others stale, and an overlong queue shrinks to prefixes.
class Outbox {
 public:
  // The arguments must outlive this.
  Outbox(const Settings& settings, const Log& log, Progress& progress);

  // `resume` is where a new stream must start if this is never delivered.
  void post(const Outdated& outdated, Lsn resume, Lsn version);

  // Tries each server that has something queued, unless it is being backed off from.
  void deliver();

  // The earliest `resume` of anything undelivered.
  [[nodiscard]] std::optional<Lsn> resume() const;

  // The failure of a server that is still owed something, or nothing.
  [[nodiscard]] std::string trouble() const;

 private:
  struct Queue {
    std::string address;
    client::Client server;
    Outdated outdated;
    Lsn resume = 0;
    Lsn version = 0;
    std::string failure;
    Backoff backoff{std::chrono::milliseconds{50}, std::chrono::seconds{5}};
    Steady::time_point next_try{};

    // Call before adding to what it returns.
    Outdated& extend(Lsn from, Lsn to);
  };

  Queue& queue_for(const std::string& key);
  void send(Queue& queue);

  const Settings& settings_;
  const Log& log_;
  Progress& progress_;
  client::Client ring_;  // Only places keys.
  std::vector<Queue> queues_;
};

}  // namespace leasehold::follow
