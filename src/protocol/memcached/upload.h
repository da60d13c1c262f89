#pragma once

#include <cstddef>
#include <string_view>

#include "model/value.h"
#include "protocol/memcached/request.h"

// A request of Kind::upload: its value is the next `number` bytes of the stream, and a trailer
// follows that. The server receives both itself, and then turns the request into a command.
namespace leasehold::memcached {

[[nodiscard]] std::size_t trailer_bytes(const Request& request);

// The value must outlive the command's execution.
void complete_upload(Request& request, const Value& value, std::string_view trailer);
// The command stores nothing, and is answered with the reason.
void fail_upload(Request& request, Failure why);

}  // namespace leasehold::memcached
