#pragma once

#include <set>
#include <utility>

#include "cache/cache.h"
#include "protocol/output.h"
#include "protocol/reply.h"
#include "protocol/request.h"
#include "server/commons.h"
#include "server/session.h"

namespace leasehold::server {

// Carries out one worker's requests and writes their answers.
class Dispatcher {
 public:
  Dispatcher(Commons& commons, WorkerCounters& counters) : commons_(commons), counters_(counters) {}

  void set_time(const Moment& now) { context_.now = now; }

  // Answers, or sets Session::unfinished. `key` is only read for a command.
  void execute(Session& session, const protocol::Request& request, Key key, bool may_park,
               protocol::Output& output) {
    if (request.kind != protocol::Kind::command) return administer(session, request, output);
    const Result result =
        commons_.cache.execute(session.caller, request.command, key, may_park, context_);
    if (result.status == Status::parked) [[unlikely]] {
      session.unfinished = std::make_unique<Unfinished>(request);
      return park(session, result.resume_at);
    }
    protocol::write_result(request, result, context_.now, output);
  }

  // Goes on with Session::unfinished, and clears it once the answer is complete.
  void resume(Session& session, bool may_park, protocol::Output& output);
  // Ends all that the session had begun.
  void disconnect(Session& session);

  // Runs the cache's background work, and returns when to call again.
  [[nodiscard]] Instant maintain() { return commons_.cache.maintain(context_); }
  // Passes on the wake-ups and incidents that the calls above have caused.
  void announce();

  [[nodiscard]] Instant next_resume() const {
    return parked_.empty() ? kNever : parked_.begin()->first;
  }
  // A parked session whose time has come, each only once; or null.
  [[nodiscard]] Session* take_due();

 private:
  void park(Session& session, Instant resume_at);
  void administer(Session& session, const protocol::Request& request, protocol::Output& output);
  void report_stats(const protocol::Request& request, protocol::Output& output) const;
  void limit_memory(const protocol::Request& request, protocol::Output& output);
  void refresh_certificates(const protocol::Request& request, protocol::Output& output) const;
  void begin_listing(Session& session, const protocol::Request& request, protocol::Output& output);
  void continue_listing(Session& session, protocol::Output& output);

  Commons& commons_;
  WorkerCounters& counters_;
  cache::Context context_;
  std::set<std::pair<Instant, Session*>> parked_;  // By Unfinished::resume_at.
};

}  // namespace leasehold::server
