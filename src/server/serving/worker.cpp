#include "server/serving/worker.h"

#include <algorithm>
#include <future>
#include <optional>

#include "server/serving/pipeline.h"

namespace leasehold::server {
namespace {

constexpr std::size_t kMaxPendingWakeups = 16384;
constexpr Duration kLastRepliesTimeout{1000};
constexpr Duration kApproximateInterval{1000};

}  // namespace

Worker::Worker(SharedState& shared, std::size_t number)
    : counters_(shared.redis.commands),
      shared_(shared),
      number_(number),
      arrivals_(doorbell_, shared.settings.max_connections),
      wakeups_(doorbell_, kMaxPendingWakeups) {}

void Worker::start(const net::LoopOptions& options) {
  std::promise<void> started;
  std::future<void> outcome = started.get_future();
  thread_ = std::thread([this, options, started = std::move(started)]() mutable {
    std::optional<net::Loop> loop;  // A ring belongs to the thread that makes it.
    try {
      loop.emplace(options, doorbell_, counters_.loop);
    } catch (const std::system_error&) {
      return started.set_exception(std::current_exception());
    }
    pthread_setname_np(pthread_self(), "worker");
    started.set_value();
    run(*loop);
  });
  try {
    outcome.get();
  } catch (const std::system_error&) {
    thread_.join();
    throw;
  }
}

void Worker::ask_to_stop() {
  stopping_ = true;
  doorbell_.ring();
}

void Worker::join() {
  if (thread_.joinable()) thread_.join();
  stopping_ = false;
}

void Worker::adopt(std::unique_ptr<Session> session) {
  ++session_count_;
  arrivals_.post(std::move(session));
}

void Worker::visit_sessions(const std::function<void(const Session&)>& visitor) const {
  const std::scoped_lock lock(sessions_mutex_);
  for (const auto& [id, session] : sessions_) visitor(*session);
}

void Worker::run(net::Loop& loop) {
  Dispatcher dispatcher(shared_, loop, counters_, {number_, shared_.settings.threads});
  Pipeline pipeline(shared_.cache, dispatcher, loop, counters_);
  Instant maintain_at;
  Instant approximate_at;
  Instant give_up_at = kNever;  // Set when stopping.
  Moment now;

  while (give_up_at == kNever || (now.at < give_up_at && !sessions_.empty())) {
    loop.wait(std::min({maintain_at, approximate_at, dispatcher.next_resume(), give_up_at})
                  .time_since_epoch());
    pipeline.forget_replies();
    now = shared_.clock.now();
    dispatcher.wake(now);
    loop.set_time(now.at.time_since_epoch());
    loop.set_application_short(shared_.cache.transfers_wait() || shared_.redis.memory.has_queue());

    if (loop.rung()) {
      const bool stop = stopping_ && give_up_at == kNever;  // Read first: no arrival follows it.
      read_mail(loop);
      if (stop) {
        give_up_at = now.at + kLastRepliesTimeout;
        pipeline.wind_down();
        wake_all(loop);
      }
    }
    while (Session* due = dispatcher.take_due()) loop.wake(*due);
    if (now.at >= maintain_at) maintain_at = dispatcher.maintain();
    if (now.at >= approximate_at) {
      approximate_at = now.at + kApproximateInterval;
      if (shared_.cache.misses_are_crowded()) {
        for (const auto& [id, session] : sessions_) dispatcher.approximate_old_misses(*session);
      }
    }

    for (net::Connection* connection : loop.begin_round()) {
      auto& session = static_cast<Session&>(*connection);
      if (session.closed()) {
        end_session(session, loop, dispatcher);
      } else if (loop.begin_turn(session)) {
        pipeline.serve(session);
      } else {
        dispatcher.withdraw(session);
      }
    }
    pipeline.finish_round();
  }
  loop.flush();
  while (!sessions_.empty()) end_session(*sessions_.begin()->second, loop, dispatcher);
}

void Worker::read_mail(net::Loop& loop) {
  for (std::unique_ptr<Session>& session : arrivals_.take().messages) {
    loop.add(*session);
    const cache::CallerId id = session->peer.id;
    const std::scoped_lock lock(sessions_mutex_);
    sessions_.emplace(id, std::move(session));
  }
  const auto [callers, overflowed] = wakeups_.take();
  if (overflowed) return wake_all(loop);  // A needless wake-up is harmless; a lost one is not.
  for (const cache::CallerId caller : callers) {
    const auto found = sessions_.find(caller);
    if (found != sessions_.end() && found->second->pending) loop.wake(*found->second);
  }
}

void Worker::wake_all(net::Loop& loop) {
  for (const auto& [id, session] : sessions_) loop.wake(*session);
}

void Worker::end_session(Session& session, net::Loop& loop, Dispatcher& dispatcher) {
  if (const char* failure = session.handshake_failure()) {
    counters_.handshake_errors.add();
    failed_handshake_.raise("TLS handshake with " + session.peer.address + " failed: " + failure);
  } else if (session.evicted() && session.read_ahead()) {
    stuck_client_.raise("closed " + session.peer.address +
                        ": it sent a longer pipeline than could be kept, and read no reply; send "
                        "it in batches, or raise -m");
  } else if (session.evicted()) {
    stuck_client_.raise("closed " + session.peer.address +
                        ": it stopped sending a request or reading its replies, and others "
                        "needed the memory");
  }
  // A reader on a worker that has yet to stop would load a value that it could not fill.
  if (stopping_) session.caller.forget_leases();
  dispatcher.disconnect(session);
  loop.remove(session);
  --session_count_;  // Before the peer sees the close, so that it can connect again at once.
  const cache::CallerId id = session.peer.id;
  const std::scoped_lock lock(sessions_mutex_);
  sessions_.erase(id);
}

}  // namespace leasehold::server
