#pragma once

#include <cstddef>
#include <set>
#include <string_view>
#include <utility>

#include "cache/cache.h"
#include "net/loop.h"
#include "protocol/memcached/execute.h"
#include "protocol/memcached/reply.h"
#include "protocol/memcached/request.h"
#include "protocol/output.h"
#include "server/serving/session.h"
#include "server/serving/shared_state.h"

namespace leasehold::server {

// Carries out one worker's requests and writes their answers.
class Dispatcher {
 public:
  Dispatcher(SharedState& shared, net::Loop& loop, WorkerCounters& counters,
             cache::Maintainer maintainer)
      : shared_(shared), loop_(loop), counters_(counters), maintainer_(maintainer) {}

  // Begins a round, whose requests were all received before this time.
  void wake(const Moment& now);

  // Answers, or sets Session::pending. `key` is only read for a command.
  void execute(Session& session, const memcached::Request& request, const Key& key, bool may_park,
               protocol::Output& output) {
    if (request.kind != memcached::Kind::command) return administer(session, request, output);
    const memcached::Result result = execute(session, request.command, key, may_park);
    if (!result.answered()) [[unlikely]] {
      session.pending = std::make_unique<PendingRequest>(request, PendingRequest::Stage::parked);
      return wait(session, result);
    }
    memcached::write_result(request, result, context_.now, output);
  }

  // The same on the Redis port. `key` is the request's likely key, or null. False if the
  // connection is to close.
  [[nodiscard]] bool execute(Session& session, const redis::Request& request, const Key* key,
                             bool may_park, protocol::Output& output) {
    const redis::Progress progress =
        session.redis->execute(request, key, {context_, counters_.redis, output, may_park});
    if (!progress.finished()) [[unlikely]] {
      wait(session, progress);
    }
    return progress.state != redis::Progress::State::closing;
  }

  // Goes on with Session::pending, and clears it once the answer is complete. Shortens the
  // input by what it takes. False if the connection is to close.
  [[nodiscard]] bool resume(Session& session, std::string_view& input, bool may_park,
                            protocol::Output& output);
  // A deferred session that cannot take its answer now must not keep others waiting behind it.
  void withdraw(Session& session) {
    shared_.cache.withdraw(session.caller, context_);
    if (session.redis) session.redis->stop_waiting();
  }
  void approximate_old_misses(Session& session) {
    shared_.cache.approximate_old_misses(session.caller, context_);
  }
  // Ends all that the session had begun.
  void disconnect(Session& session);

  // Does this worker's part of the background work, and returns when to call again.
  [[nodiscard]] Instant maintain();
  // Passes on the wake-ups and incidents that the calls above have caused.
  void announce();

  [[nodiscard]] Instant next_resume() const {
    return waiting_.empty() ? kNever : waiting_.begin()->first;
  }
  // A waiting session whose time has come, each only once; or null.
  [[nodiscard]] Session* take_due();

 private:
  [[nodiscard]] memcached::Result execute(Session& session, const memcached::Command& command,
                                          const Key& key, bool may_park) {
    return memcached::execute({shared_.cache, session.caller, context_, command, key, may_park});
  }
  void wait(Session& session, const memcached::Result& unanswered);
  void wait(Session& session, const redis::Progress& unfinished);
  void wait(Session& session, PendingRequest::Stage stage, Instant resume_at);
  [[nodiscard]] memcached::Result execute_kept(Session& session, bool may_park);
  // Answers Session::pending, or lets it wait on.
  void answer_or_wait(Session& session, const memcached::Result& result, protocol::Output& output);
  [[nodiscard]] cache::Upload::Read reader_of(Session& session) {
    return [this, &session](std::span<const std::span<char>> room) {
      return loop_.read(session, room);
    };
  }
  // administration.cpp: memcached's commands that name no key.
  void administer(Session& session, const memcached::Request& request, protocol::Output& output);
  void report_stats(const memcached::Request& request, protocol::Output& output) const;
  void limit_memory(const memcached::Request& request, protocol::Output& output);
  void refresh_certificates(const memcached::Request& request, protocol::Output& output) const;
  void begin_listing(Session& session, const memcached::Request& request, protocol::Output& output);
  void continue_listing(Session& session, protocol::Output& output);
  // uploads.cpp: memcached's large values.
  void begin_upload(Session& session, const memcached::Request& request);
  void continue_upload(Session& session, std::string_view& input, protocol::Output& output);

  SharedState& shared_;
  net::Loop& loop_;
  WorkerCounters& counters_;
  cache::Maintainer maintainer_;
  cache::Context context_;
  Instant awake_at_ = shared_.clock.now().at;
  std::set<std::pair<Instant, Session*>> waiting_;  // By PendingRequest::resume_at.
};

}  // namespace leasehold::server
