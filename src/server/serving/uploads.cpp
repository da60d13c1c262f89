// How a Dispatcher receives a large value straight into the cache's memory.

#include "protocol/memcached/upload.h"
#include "server/serving/dispatcher.h"

namespace leasehold::server {

void Dispatcher::begin_upload(Session& session, const memcached::Request& request) {
  session.pending = std::make_unique<PendingRequest>(request, PendingRequest::Stage::receiving);
  session.pending->upload =
      shared_.cache.begin_upload(request.number, memcached::trailer_bytes(request));
}

void Dispatcher::continue_upload(Session& session, std::string_view& input,
                                 protocol::Output& output) {
  PendingRequest& pending = *session.pending;
  memcached::Request& request = pending.request->get();
  const store::Draft& draft = pending.upload->draft;
  pending.stage = PendingRequest::Stage::receiving;
  const auto answer =
      shared_.cache.receive(session.caller, *pending.upload, input, reader_of(session), context_);
  if (const auto* deferred = std::get_if<cache::Deferred>(&answer)) {
    return wait(session, PendingRequest::Stage::deferred, deferred->retry_at);
  }
  if (cache::holds<cache::Done>(answer) && !draft.complete()) return;

  const Value value = draft.complete() ? draft.value() : Value{};
  if (draft.complete()) {
    memcached::complete_upload(request, value, draft.trailer());
  } else {
    memcached::fail_upload(request, memcached::Failure::no_memory);
    session.parser.skip(draft.bytes_missing());
  }
  answer_or_wait(session, execute_kept(session, false), output);
}

}  // namespace leasehold::server
