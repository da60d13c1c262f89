#pragma once

#include <deque>
#include <vector>

#include "follow/deliverer.h"

namespace leasehold::follow {

// Hands each event to the servers that it concerns. For one thread.
class Outbox {
 public:
  // The arguments must outlive this.
  Outbox(const Settings& settings, const Log& log);

  void post(const Event& event, Steady::time_point now);

  // False while every server that answers is far behind. A slow one then makes the feed wait,
  // but never another server.
  [[nodiscard]] bool has_room() const;

  // Writes off each server that has held the source's log for too long, or too much of it.
  [[nodiscard]] DeliveryState review_delivery(Steady::time_point now, std::uint64_t held_bytes);

  [[nodiscard]] std::vector<ServerStatus> status(Steady::time_point now) const;

 private:
  [[nodiscard]] std::vector<Outdated> divide(const Changes& changes) const;
  [[nodiscard]] std::vector<Outdated> divide(const Gap& gap) const;

  const Settings& settings_;
  client::Client fleet_;  // Only places keys.
  std::deque<Deliverer> deliverers_;
  Position latest_{};
};

}  // namespace leasehold::follow
