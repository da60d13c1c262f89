#pragma once

#include <string_view>

#include "base/key_spelling.h"
#include "protocol/memcached/packet.h"
#include "protocol/memcached/reply.h"
#include "protocol/memcached/request.h"
#include "protocol/memcached/result.h"
#include "protocol/reply_writer.h"

// What the writers of the three protocols share.
namespace leasehold::memcached {

using protocol::ReplyWriter;

void write_text_result(const Request& request, const Result& result, const Moment& now,
                       Output& output);
void write_meta_result(const Request& request, const Result& result, Output& output);
void write_binary_result(const Request& request, const Result& result, Output& output);

// A packet with no extras. An error with neither key nor value carries its usual text.
void write_packet(const Request& request, PacketStatus status, std::string_view key,
                  std::string_view value, Output& output);

}  // namespace leasehold::memcached
