#pragma once

#include <cstddef>
#include <set>
#include <string_view>
#include <utility>

#include "cache/cache.h"
#include "monitor/shortages.h"
#include "net/loop.h"
#include "protocol/memcached/reply.h"
#include "protocol/memcached/request.h"
#include "protocol/output.h"
#include "server/serving/session.h"
#include "server/serving/shared_state.h"

namespace leasehold::server {

// Carries out one worker's requests and writes their answers.
class Dispatcher {
 public:
  Dispatcher(Commons& commons, net::Loop& loop, WorkerCounters& counters)
      : commons_(commons), loop_(loop), counters_(counters) {}

  void set_time(const Moment& now) { context_.now = now; }

  // Answers, or sets Session::unfinished. `key` is only read for a command.
  void execute(Session& session, const protocol::Request& request, Key key, bool may_park,
               protocol::Output& output) {
    if (request.kind != protocol::Kind::command) return administer(session, request, output);
    const Result result =
        commons_.cache.execute(session.caller, request.command, key, may_park, context_);
    if (!result.answered()) [[unlikely]] {
      session.unfinished = std::make_unique<Unfinished>(request, Unfinished::Stage::parked);
      return wait(session, result);
    }
    protocol::write_result(request, result, context_.now, output);
  }

  // Goes on with Session::unfinished, and clears it once the answer is complete. Returns how much
  // of the input it took.
  [[nodiscard]] std::size_t resume(Session& session, std::string_view input, bool may_park,
                                   protocol::Output& output);
  // A deferred session that cannot take its answer now must not keep others waiting behind it.
  void withdraw(Session& session) { commons_.cache.withdraw(session.caller, context_); }
  void give_way(Session& session) { commons_.cache.give_way(session.caller, context_); }
  // Ends all that the session had begun.
  void disconnect(Session& session);

  // Runs the cache's background work, logs its shortages, and returns when to call again.
  [[nodiscard]] Instant maintain();
  // Passes on the wake-ups and incidents that the calls above have caused.
  void announce();

  [[nodiscard]] Instant next_resume() const {
    return waiting_.empty() ? kNever : waiting_.begin()->first;
  }
  // A waiting session whose time has come, each only once; or null.
  [[nodiscard]] Session* take_due();

 private:
  void wait(Session& session, const Result& unanswered);
  [[nodiscard]] Result execute_kept(Session& session, bool may_park);
  // Answers Session::unfinished, or lets it wait on.
  void finish(Session& session, const Result& result, protocol::Output& output);
  void administer(Session& session, const protocol::Request& request, protocol::Output& output);
  void report_stats(const protocol::Request& request, protocol::Output& output) const;
  void limit_memory(const protocol::Request& request, protocol::Output& output);
  void refresh_certificates(const protocol::Request& request, protocol::Output& output) const;
  void begin_listing(Session& session, const protocol::Request& request, protocol::Output& output);
  void continue_listing(Session& session, protocol::Output& output);
  // uploads.cpp
  void begin_upload(Session& session, const protocol::Request& request);
  [[nodiscard]] std::size_t continue_upload(Session& session, std::string_view input,
                                            protocol::Output& output);

  Commons& commons_;
  net::Loop& loop_;
  WorkerCounters& counters_;
  cache::Context context_;
  monitor::Shortages shortages_;
  Instant look_for_shortages_at_;
  std::set<std::pair<Instant, Session*>> waiting_;  // By Unfinished::resume_at.
};

}  // namespace leasehold::server
