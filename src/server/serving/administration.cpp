// How a Dispatcher carries out memcached's commands that name no key.

#include <algorithm>
#include <limits>
#include <stdexcept>
#include <vector>

#include "protocol/memcached/expiry.h"
#include "server/serving/dispatcher.h"

namespace leasehold::server {

using memcached::Kind;
using memcached::Request;
using protocol::Output;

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
      shared_.reset_stats();
      break;
    case Kind::cachedump:
    case Kind::metadump:
    case Kind::mgdump:
    case Kind::sample:
      return begin_listing(session, request, output);
    case Kind::flush:
      if (!shared_.settings.flush_enabled) {
        return memcached::write_failure(request, "CLIENT_ERROR flush_all not allowed", output);
      }
      shared_.cache.flush(memcached::flush_time_of(*request.command.exptime, context_.now),
                          context_, &session.caller);
      break;
    case Kind::verbosity:
      shared_.verbosity = static_cast<unsigned>(std::min<std::uint64_t>(request.number, 2));
      break;
    case Kind::memory_limit:
      return limit_memory(request, output);
    case Kind::refresh_certs:
      return refresh_certificates(request, output);
  }
  memcached::write_done(request, output);
}

void Dispatcher::report_stats(const Request& request, Output& output) const {
  const auto pairs = shared_.hooks.stats ? shared_.hooks.stats(request.argument) : std::nullopt;
  if (!pairs) return memcached::write_failure(request, "ERROR", output);
  for (const auto& [name, value] : *pairs) memcached::write_stat(request, name, value, output);
  memcached::write_end(request, output);
}

void Dispatcher::limit_memory(const Request& request, Output& output) {
  constexpr unsigned kMebibyteBits = 20;
  if (request.number < 8) {
    memcached::write_failure(request, "MEMLIMIT_TOO_SMALL cannot set maxbytes to less than 8m",
                             output);
  } else if (request.number > std::numeric_limits<std::size_t>::max() >> kMebibyteBits ||
             !shared_.cache.set_memory_limit(request.number << kMebibyteBits)) {
    memcached::write_failure(request, "MEMLIMIT_ADJUST_FAILED out of bounds or unable to adjust",
                             output);
  } else {
    memcached::write_done(request, output);
  }
}

void Dispatcher::refresh_certificates(const Request& request, Output& output) const {
  try {
    shared_.reload_tls();
    memcached::write_done(request, output);
  } catch (const std::runtime_error& error) {
    memcached::write_failure(request, std::string("SERVER_ERROR ") + error.what(), output);
  }
}

void Dispatcher::begin_listing(Session& session, const Request& request, Output& output) {
  if (!shared_.settings.dump_enabled) {
    const char* const refusal = request.kind == Kind::cachedump
                                    ? "CLIENT_ERROR stats cachedump not allowed"
                                : request.kind == Kind::mgdump ? "ERROR key dump not allowed"
                                                               : "ERROR metadump not allowed";
    return memcached::write_failure(request, refusal, output);
  }
  if (request.kind == Kind::mgdump) memcached::write_done(request, output);
  if (request.kind != Kind::sample) {
    session.pending = std::make_unique<PendingRequest>(request, PendingRequest::Stage::listing);
    return;
  }
  const Key prefix{.text = request.argument};
  for (const ListedItem& item : shared_.cache.sample(request.number, prefix, context_)) {
    memcached::write_item(request, item, output);
  }
  memcached::write_end(request, output);
}

void Dispatcher::continue_listing(Session& session, Output& output) {
  PendingRequest& listing = *session.pending;
  const Request& request = listing.request->get();
  std::vector<ListedItem> items;
  bool more = shared_.cache.list(listing.cursor, items, context_);
  for (const ListedItem& item : items) {
    memcached::write_item(request, item, output);
    if (request.kind == Kind::cachedump && ++listing.listed == request.number) {
      more = false;
      break;
    }
  }
  if (more) return;
  memcached::write_end(request, output);
  session.pending.reset();
}

}  // namespace leasehold::server
