// How a Dispatcher receives a large value straight into the cache's memory.

#include "protocol/memcached/upload.h"
#include "server/serving/dispatcher.h"

namespace leasehold::server {

void Dispatcher::begin_upload(Session& session, const memcached::Request& request) {
  session.pending = std::make_unique<PendingRequest>(request, PendingRequest::Stage::receiving);
  session.pending->upload =
      shared_.cache.begin_upload(request.number, memcached::trailer_bytes(request));
}

std::size_t Dispatcher::continue_upload(Session& session, std::string_view input,
                                        protocol::Output& output) {
  constexpr std::size_t kBytesPerTurn = std::size_t{1} << 20;
  PendingRequest& pending = *session.pending;
  memcached::Request& request = pending.request.get();
  store::Draft& draft = pending.upload->draft;
  pending.stage = PendingRequest::Stage::receiving;

  std::size_t consumed = 0;
  for (std::size_t read = 0; !draft.complete();) {
    if (draft.room().empty()) {
      const auto grown = shared_.cache.grow(session.caller, *pending.upload, context_);
      if (const auto* deferred = std::get_if<cache::Deferred>(&grown)) {
        wait(session, PendingRequest::Stage::deferred, deferred->retry_at);
        return consumed;
      }
      if (cache::holds<cache::NoMemory>(grown)) break;
    }
    if (consumed < input.size()) {
      consumed += draft.write(input.substr(consumed));
      continue;
    }
    if (read >= kBytesPerTurn) return consumed;
    const std::size_t bytes = loop_.read(session, draft.room());
    draft.advance(bytes);
    read += bytes;
    if (!draft.room().empty()) return consumed;
  }

  const Value value = draft.complete() ? draft.value() : Value{};
  if (draft.complete()) {
    memcached::complete_upload(request, value, draft.trailer());
  } else {
    memcached::fail_upload(request, memcached::Failure::no_memory);
    session.parser.skip(draft.bytes_missing());
  }
  answer_or_wait(session, execute_kept(session, false), output);
  return consumed;
}

}  // namespace leasehold::server
