#include "server/serving/dispatcher.h"

#include <algorithm>
#include <limits>
#include <stdexcept>
#include <vector>

#include "protocol/memcached/upload.h"

namespace leasehold::server {

using protocol::Kind;
using protocol::Output;
using protocol::Request;

void Dispatcher::wait(Session& session, const Result& unanswered) {
  using enum Unfinished::Stage;
  session.unfinished->stage = unanswered.status == Status::parked ? parked : deferred;
  session.unfinished->resume_at = unanswered.resume_at;
  waiting_.emplace(unanswered.resume_at, &session);
}

Session* Dispatcher::take_due() {
  if (next_resume() > context_.now.at) return nullptr;
  return waiting_.extract(waiting_.begin()).value().second;
}

std::size_t Dispatcher::resume(Session& session, std::string_view input, bool may_park,
                               Output& output) {
  Unfinished& unfinished = *session.unfinished;
  waiting_.erase({unfinished.resume_at, &session});
  if (unfinished.stage == Unfinished::Stage::deferred && session.peer_has_hung_up()) {
    session.caller.note_hang_up();
  }
  if (unfinished.upload) return continue_upload(session, input, output);
  if (unfinished.stage == Unfinished::Stage::listing) {
    continue_listing(session, output);
  } else if (unfinished.stage == Unfinished::Stage::parked) {
    const Command& command = unfinished.request.get().command;
    finish(session, commons_.cache.resume(session.caller, command, may_park, context_), output);
  } else {
    finish(session, execute_kept(session, may_park), output);
  }
  return 0;
}

Result Dispatcher::execute_kept(Session& session, bool may_park) {
  cache::Cache& cache = commons_.cache;
  const Command& command = session.unfinished->request.get().command;
  return cache.execute(session.caller, command, cache.key(command.key), may_park, context_);
}

void Dispatcher::finish(Session& session, const Result& result, Output& output) {
  if (!result.answered()) return wait(session, result);
  protocol::write_result(session.unfinished->request.get(), result, context_.now, output);
  session.unfinished.reset();
}

void Dispatcher::disconnect(Session& session) {
  cache::Cache& cache = commons_.cache;
  if (session.unfinished) {
    waiting_.erase({session.unfinished->resume_at, &session});
    if (session.unfinished->upload) {
      protocol::fail_upload(session.unfinished->request.get(), Failure::malformed);
      std::ignore = execute_kept(session, false);
    }
  } else if (Request request; session.parser.cut_short(session.input(), request)) {
    const Key key = cache.key(request.command.key);
    std::ignore = cache.execute(session.caller, request.command, key, false, context_);
  }
  cache.disconnect(session.caller, context_);
}

Instant Dispatcher::maintain() {
  const Instant now = context_.now.at;
  if (now >= look_for_shortages_at_ && commons_.hooks.warn) {
    look_for_shortages_at_ = now + std::chrono::seconds{1};
    for (const std::string& line : shortages_.add(commons_.cache.stats().counters, now)) {
      commons_.hooks.warn(line);
    }
  }
  return commons_.cache.maintain(context_);
}

void Dispatcher::announce() {
  if (!context_.wakeups.empty()) commons_.wake(context_.wakeups);
  context_.wakeups.clear();
  if (commons_.hooks.incident) {
    for (const Incident& incident : context_.incidents) commons_.hooks.incident(incident);
  }
  context_.incidents.clear();
}

void Dispatcher::administer(Session& session, const Request& request, Output& output) {
  switch (request.kind) {
    case Kind::command:
    case Kind::canned:
      break;
    case Kind::upload:
      return begin_upload(session, request);
    case Kind::login_refused:
      counters_.refused_logins.add();
      [[fallthrough]];
    case Kind::login_accepted:
      counters_.logins.add();
      break;
    case Kind::stats:
      return report_stats(request, output);
    case Kind::reset_stats:
      commons_.reset_stats();
      break;
    case Kind::cachedump:
    case Kind::metadump:
    case Kind::mgdump:
    case Kind::sample:
      return begin_listing(session, request, output);
    case Kind::flush:
      if (!commons_.settings.flush_enabled) {
        return protocol::write_failure(request, "CLIENT_ERROR flush_all not allowed", output);
      }
      commons_.cache.flush(*request.command.exptime, context_, &session.caller);
      break;
    case Kind::verbosity:
      commons_.verbosity = static_cast<unsigned>(std::min<std::uint64_t>(request.number, 2));
      break;
    case Kind::memory_limit:
      return limit_memory(request, output);
    case Kind::refresh_certs:
      return refresh_certificates(request, output);
  }
  protocol::write_done(request, output);
}

void Dispatcher::report_stats(const Request& request, Output& output) const {
  const auto pairs = commons_.hooks.stats ? commons_.hooks.stats(request.argument) : std::nullopt;
  if (!pairs) return protocol::write_failure(request, "ERROR", output);
  for (const auto& [name, value] : *pairs) protocol::write_stat(request, name, value, output);
  protocol::write_end(request, output);
}

void Dispatcher::limit_memory(const Request& request, Output& output) {
  constexpr unsigned kMebibyteBits = 20;
  if (request.number < 8) {
    protocol::write_failure(request, "MEMLIMIT_TOO_SMALL cannot set maxbytes to less than 8m",
                            output);
  } else if (request.number > std::numeric_limits<std::size_t>::max() >> kMebibyteBits ||
             !commons_.cache.set_memory_limit(request.number << kMebibyteBits)) {
    protocol::write_failure(request, "MEMLIMIT_ADJUST_FAILED out of bounds or unable to adjust",
                            output);
  } else {
    protocol::write_done(request, output);
  }
}

void Dispatcher::refresh_certificates(const Request& request, Output& output) const {
  try {
    commons_.reload_tls();
    protocol::write_done(request, output);
  } catch (const std::runtime_error& error) {
    protocol::write_failure(request, std::string("SERVER_ERROR ") + error.what(), output);
  }
}

void Dispatcher::begin_listing(Session& session, const Request& request, Output& output) {
  if (!commons_.settings.dump_enabled) {
    const char* const refusal = request.kind == Kind::cachedump
                                    ? "CLIENT_ERROR stats cachedump not allowed"
                                : request.kind == Kind::mgdump ? "ERROR key dump not allowed"
                                                               : "ERROR metadump not allowed";
    return protocol::write_failure(request, refusal, output);
  }
  if (request.kind == Kind::mgdump) protocol::write_done(request, output);
  if (request.kind != Kind::sample) {
    session.unfinished = std::make_unique<Unfinished>(request, Unfinished::Stage::listing);
    return;
  }
  for (const ListedItem& item : commons_.cache.sample(request.number, request.argument, context_)) {
    protocol::write_item(request, item, output);
  }
  protocol::write_end(request, output);
}

void Dispatcher::continue_listing(Session& session, Output& output) {
  Unfinished& listing = *session.unfinished;
  const Request& request = listing.request.get();
  std::vector<ListedItem> items;
  bool more = commons_.cache.list(listing.cursor, items, context_);
  for (const ListedItem& item : items) {
    protocol::write_item(request, item, output);
    if (request.kind == Kind::cachedump && ++listing.listed == request.number) {
      more = false;
      break;
    }
  }
  if (more) return;
  protocol::write_end(request, output);
  session.unfinished.reset();
}

}  // namespace leasehold::server
