#include "server/serving/dispatcher.h"

#include <memory>
#include <optional>
#include <string>

#include "protocol/memcached/upload.h"

namespace leasehold::server {

using memcached::Failure;
using memcached::Request;
using memcached::Result;
using protocol::Output;

void Dispatcher::wait(Session& session, const Result& unanswered) {
  using enum PendingRequest::Stage;
  wait(session, unanswered.status == memcached::Status::parked ? parked : deferred,
       unanswered.resume_at);
}

void Dispatcher::wait(Session& session, const redis::Progress& unfinished) {
  using Stage = PendingRequest::Stage;
  using State = redis::Progress::State;
  if (!session.pending) session.pending = std::make_unique<PendingRequest>();
  const State state = unfinished.state;
  if (state == State::parked) return wait(session, Stage::parked, unfinished.resume_at);
  if (state == State::deferred) return wait(session, Stage::deferred, unfinished.resume_at);
  session.pending->needed = unfinished.needed;
  session.pending->stage = state == State::listing   ? Stage::listing
                           : state == State::reading ? Stage::reading
                                                     : Stage::receiving;
}

void Dispatcher::wait(Session& session, PendingRequest::Stage stage, Instant resume_at) {
  session.pending->stage = stage;
  session.pending->resume_at = resume_at;
  waiting_.emplace(resume_at, &session);
}

Session* Dispatcher::take_due() {
  if (next_resume() > context_.now.at) return nullptr;
  return waiting_.extract(waiting_.begin()).value().second;
}

bool Dispatcher::resume(Session& session, std::string_view& input, bool may_park, Output& output) {
  PendingRequest& pending = *session.pending;
  waiting_.erase({pending.resume_at, &session});
  if (pending.stage == PendingRequest::Stage::deferred && session.peer_has_hung_up()) {
    session.caller.note_hang_up();
  }
  if (session.redis) {
    const redis::Progress progress = session.redis->resume(
        input, reader_of(session), {context_, counters_.redis, output, may_park});
    progress.finished() ? session.pending.reset() : wait(session, progress);
    return progress.state != redis::Progress::State::closing;
  }
  if (pending.upload) {
    continue_upload(session, input, output);
  } else if (pending.stage == PendingRequest::Stage::listing) {
    continue_listing(session, output);
  } else {
    answer_or_wait(session, execute_kept(session, may_park), output);
  }
  return true;
}

Result Dispatcher::execute_kept(Session& session, bool may_park) {
  const memcached::Command& command = session.pending->request->get().command;
  return execute(session, command, shared_.cache.key(command.key), may_park);
}

void Dispatcher::answer_or_wait(Session& session, const Result& result, Output& output) {
  if (!result.answered()) return wait(session, result);
  memcached::write_result(session.pending->request->get(), result, context_.now, output);
  session.pending.reset();
}

void Dispatcher::disconnect(Session& session) {
  cache::Cache& cache = shared_.cache;
  if (session.pending) {
    waiting_.erase({session.pending->resume_at, &session});
    if (session.pending->upload) {
      memcached::fail_upload(session.pending->request->get(), Failure::malformed);
      std::ignore = execute_kept(session, false);
    }
  } else if (Request request;
             !session.redis && session.parser.cut_short(session.input(), request)) {
    const Key key = cache.key(request.command.key);
    std::ignore = execute(session, request.command, key, false);
  }
  cache.disconnect(session.caller, context_);
}

void Dispatcher::wake(const Moment& now) {
  context_.now = now;
  const Instant last_awake = std::exchange(awake_at_, now.at);
  const std::optional<Duration> stall = shared_.cache.flush_if_stalled(last_awake, context_);
  if (stall && shared_.hooks.warn) {
    shared_.hooks.warn("warning: stalled for " + std::to_string(stall->count()) +
                       " ms, so every key was flushed (--flush-after-stall)");
  }
}

Instant Dispatcher::maintain() {
  if (shared_.hooks.warn)
    shared_.warning_log.check(shared_.cache, context_.now.at, shared_.hooks.warn);
  return shared_.cache.maintain(maintainer_, context_);
}

void Dispatcher::announce() {
  if (!context_.wakeups.empty()) shared_.wake(context_.wakeups);
  context_.wakeups.clear();
  if (shared_.hooks.incident) {
    for (const Incident& incident : context_.incidents) shared_.hooks.incident(incident);
  }
  context_.incidents.clear();
}

}  // namespace leasehold::server
