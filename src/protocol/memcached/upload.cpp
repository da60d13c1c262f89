#include "protocol/memcached/upload.h"

#include "protocol/memcached/parsing.h"

namespace leasehold::memcached {
namespace {

std::string_view trailer_of(const Request& request) {
  return request.format.form == Form::binary ? "" : "\r\n";
}

}  // namespace

std::size_t trailer_bytes(const Request& request) { return trailer_of(request).size(); }

void complete_upload(Request& request, const Value& value, std::string_view trailer) {
  if (trailer != trailer_of(request)) return fail_upload(request, Failure::malformed);
  request.kind = Kind::command;
  request.command.staged = &value;
}

void fail_upload(Request& request, Failure why) {
  request.kind = Kind::command;
  request.command.failed = true;
  request.command.failure = why;
  if (request.format.form == Form::binary) {
    request.format.status = PacketStatus::out_of_memory;
  } else {
    request.format.canned = why == Failure::no_memory ? kOutOfMemory : kBadChunk;
  }
}

}  // namespace leasehold::memcached
