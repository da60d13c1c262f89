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

// Delivers one server's queue from a thread of its own, so that no other waits for it. It asks the
// server each second who it is, and gives a new one every prefix. Thread-safe.
class Courier {
 public:
  // The references must outlive this.
  Courier(const Settings& settings, const Log& log, client::Client server);
  Courier(const Courier&) = delete;
  Courier& operator=(const Courier&) = delete;
  ~Courier();

  void post(Batch batch);

  // Whether more can be posted without keys soon giving way to prefixes. Empty while it is failing.
  [[nodiscard]] std::optional<bool> has_room() const;

  // Adds this server's part, as number `index`. What has been queued since before `overdue` is
  // written off, up to `latest`.
  void settle(Settlement& settlement, std::size_t index, Position latest,
              Steady::time_point overdue);

  [[nodiscard]] ServerStatus status(Steady::time_point now) const;

 private:
  void run();
  [[nodiscard]] bool await_work();
  void ask_who_answers();
  void deliver();
  void send(const Batch& batch);
  void succeeded();
  void failed(const std::string& cause);
  [[nodiscard]] std::size_t comfortable_keys() const;

  const Settings& settings_;
  const Log& log_;
  const std::string address_;

  // The thread's own.
  client::Client server_;
  std::uint64_t restarts_ = 0;
  Backoff backoff_{std::chrono::milliseconds{50}, std::chrono::seconds{1}};
  Steady::time_point next_question_{};

  mutable std::mutex mutex_;  // Guards the next four.
  Queue queue_;
  ServerStatus status_;
  std::uint64_t highest_version_ = 0;
  bool stopping_ = false;

  std::condition_variable posted_;
  std::jthread thread_;
};

}  // namespace leasehold::follow
