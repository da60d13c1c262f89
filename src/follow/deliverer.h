#pragma once

#include <condition_variable>
#include <cstddef>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <thread>

#include "follow/progress.h"
#include "follow/queue.h"
#include "follow/settings.h"
#include "leasehold/client.h"

namespace leasehold::follow {

// Delivers one server's queue from a thread of its own, so that no other waits for it. It checks
// each second for a restart, and then invalidates every prefix. Thread-safe.
class Deliverer {
 public:
  // The references must outlive this.
  Deliverer(const Settings& settings, const Log& log, client::Client server);
  Deliverer(const Deliverer&) = delete;
  Deliverer& operator=(const Deliverer&) = delete;
  ~Deliverer();

  void post(Batch batch);

  // Whether the queue is short enough for more keys. Empty while the server is failing.
  [[nodiscard]] std::optional<bool> has_room() const;

  // Adds the state of this server, number `index`. What has been queued since before `overdue` is
  // written off, up to `latest`.
  void report_delivery(DeliveryState& delivery, std::size_t index, Position latest,
                       Steady::time_point overdue);

  [[nodiscard]] ServerStatus status(Steady::time_point now) const;

 private:
  void run();
  [[nodiscard]] bool await_work();
  void check_identity();
  void deliver();
  void send(const Batch& batch);
  void succeeded();
  void failed(const std::string& cause);
  [[nodiscard]] std::size_t backpressure_keys() const;

  const Settings& settings_;
  const Log& log_;
  const std::string address_;

  // The thread's own.
  client::Client server_;
  std::uint64_t restarts_ = 0;
  Backoff backoff_{std::chrono::milliseconds{50}, std::chrono::seconds{1}};
  Steady::time_point next_identity_check_{};

  mutable std::mutex mutex_;  // Guards the next four.
  Queue queue_;
  ServerStatus status_;
  std::uint64_t highest_version_ = 0;
  bool stopping_ = false;

  std::condition_variable posted_;
  std::jthread thread_;
};

}  // namespace leasehold::follow
