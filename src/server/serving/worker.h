#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>
#include <unordered_map>

#include "net/loop.h"
#include "net/mailbox.h"
#include "server/serving/dispatcher.h"
#include "server/serving/recurring_warning.h"
#include "server/serving/session.h"
#include "server/serving/shared_state.h"

namespace leasehold::server {

// A thread and the sessions that it serves. Its members may be called from any thread.
class Worker {
 public:
  // Its number, from 0, decides its part of the cache's background work.
  Worker(SharedState& shared, std::size_t number);

  // Returns once the thread serves. Throws std::system_error when the backend is refused.
  void start(const net::LoopOptions& options);
  // Has the thread answer its parked readers, close its sessions and end.
  void ask_to_stop();
  // After this it may be started again.
  void join();

  void adopt(std::unique_ptr<Session> session);
  void wake(cache::CallerId caller) { wakeups_.post(caller); }

  [[nodiscard]] std::size_t session_count() const { return session_count_; }
  [[nodiscard]] const WorkerCounters& counters() const { return counters_; }
  // The visitor may read a session's peer, its Redis profile, and what net::Connection allows any
  // thread.
  void visit_sessions(const std::function<void(const Session&)>& visitor) const;

 private:
  void run(net::Loop& loop);
  void read_mail(net::Loop& loop);
  void wake_all(net::Loop& loop);
  void end_session(Session& session, net::Loop& loop, Dispatcher& dispatcher);

  WorkerCounters counters_;
  SharedState& shared_;
  const std::size_t number_;
  RecurringWarning failed_handshake_{shared_};
  RecurringWarning stuck_client_{shared_};

  net::Doorbell doorbell_;
  net::Mailbox<std::unique_ptr<Session>> arrivals_;
  net::Mailbox<cache::CallerId> wakeups_;
  std::atomic<bool> stopping_{false};
  std::atomic<std::size_t> session_count_{0};  // With those in arrivals_.

  // Only the worker's thread changes sessions_, so it alone may read them without the lock.
  mutable std::mutex sessions_mutex_;
  std::unordered_map<cache::CallerId, std::unique_ptr<Session>> sessions_;

  std::thread thread_;
};

}  // namespace leasehold::server
