// How a Dispatcher receives a large value straight into the cache's memory.

#include "protocol/memcached/upload.h"
#include "server/serving/dispatcher.h"

namespace leasehold::server {

void Dispatcher::begin_upload(Session& session, const protocol::Request& request) {
  session.unfinished = std::make_unique<Unfinished>(request, Unfinished::Stage::receiving);
  session.unfinished->upload =
      commons_.cache.begin_upload(request.number, protocol::trailer_bytes(request));
}

std::size_t Dispatcher::continue_upload(Session& session, std::string_view input,
                                        protocol::Output& output) {
  constexpr std::size_t kBytesPerTurn = std::size_t{1} << 20;
  Unfinished& unfinished = *session.unfinished;
  protocol::Request& request = unfinished.request.get();
  store::Draft& draft = unfinished.upload->draft;
  unfinished.stage = Unfinished::Stage::receiving;

  std::size_t consumed = 0;
  for (std::size_t read = 0; !draft.complete();) {
    if (draft.room().empty()) {
      const Result result = commons_.cache.grow(session.caller, *unfinished.upload, context_);
      if (result.status == Status::deferred) {
        wait(session, result);
        return consumed;
      }
      if (result.status != Status::ok) break;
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
    protocol::complete_upload(request, value, draft.trailer());
  } else {
    protocol::fail_upload(request, Failure::no_memory);
    session.parser.skip(draft.bytes_missing());
  }
  finish(session, execute_kept(session, false), output);
  return consumed;
}

}  // namespace leasehold::server
